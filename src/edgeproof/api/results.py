"""How a result shows itself at a prompt and in a notebook."""

import html
from abc import ABC, abstractmethod

from rich.console import Console, RenderableType


class Result(ABC):
    @property
    @abstractmethod
    def report(self) -> str:
        """The text of the HTML report."""

    @abstractmethod
    def view(self, width: int) -> RenderableType:
        """For a terminal."""

    def __repr__(self) -> str:
        console = Console(width=110, color_system=None, force_jupyter=False)
        with console.capture() as captured:
            console.print(self.view(console.width))
        return captured.get()

    def _repr_html_(self) -> str:
        return (
            '<iframe sandbox="allow-scripts" style="width:100%;height:720px;border:0" '
            f'srcdoc="{html.escape(self.report)}"></iframe>'
        )
