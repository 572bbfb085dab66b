"""Models of several related series, for forecasts, scenarios and gap filling."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from edgeproof.models.generative.paths import PathModel
from edgeproof.models.generative.protocol import Filler


class _Classes(Mapping[str, type[Any]]):
    """Imports a model's module, which has its name, only when its class is asked for."""

    def __init__(self, **class_names: str) -> None:
        self._class_names = class_names

    def __getitem__(self, name: str) -> type[Any]:
        class_name = self._class_names[name]
        found: type[Any] = getattr(import_module(f"{__name__}.{name}"), class_name)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._class_names)

    def __len__(self) -> int:
        return len(self._class_names)


# Simplest first, which is the order of preference among models within noise of each other.
MODELS = _Classes(naive="Naive", markov="Markov", var="VAR", qgen="QGen", lstm="StackedLSTM")
FILLERS = _Classes(
    linear="Linear", neighbours="Neighbours", markov="Markov", var="VAR", qgen="QGen"
)

__all__ = ["FILLERS", "MODELS", "Filler", "PathModel"]
