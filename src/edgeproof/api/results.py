"""How a result shows itself at a prompt and in a notebook."""

import io
import webbrowser
from abc import ABC, abstractmethod
from pathlib import Path
from tempfile import NamedTemporaryFile

from rich.console import Console, RenderableType

_WIDTH = 110
"""How many characters wide a result is at a prompt and in a notebook."""


class Result(ABC):
    @property
    @abstractmethod
    def report(self) -> str:
        """The text of the HTML report."""

    @abstractmethod
    def view(self, width: int) -> RenderableType:
        """Give a summary for a terminal that is `width` characters wide."""

    def _view_in_python(self, width: int) -> RenderableType:
        return self.view(width)

    def __repr__(self) -> str:
        console = Console(width=_WIDTH, color_system=None, force_jupyter=False)
        with console.capture() as captured:
            console.print(self._view_in_python(console.width))
        return captured.get()

    def _repr_html_(self) -> str:
        """Show the terminal's summary, since the report with its charts is too large for a cell."""
        console = Console(width=_WIDTH, record=True, file=io.StringIO(), force_jupyter=False)
        console.print(self._view_in_python(console.width))
        return console.export_html(
            inline_styles=True, code_format="<pre style='line-height:1.25'>{code}</pre>"
        )

    def show(self) -> None:
        """Open the report in a browser."""
        with NamedTemporaryFile(
            "w", encoding="utf-8", prefix="edgeproof-", suffix=".html", delete=False
        ) as file:
            file.write(self.report)
        webbrowser.open(Path(file.name).as_uri())
