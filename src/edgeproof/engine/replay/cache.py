"""What has been worked out from the data for one trial, and will serve the next."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Cache:
    """A cache that lives as long as the data that owns it, and is never sent to a worker."""

    def __init__(self) -> None:
        self._kept: dict[object, tuple[Sequence[object], Any]] = {}
        self._variants: dict[object, tuple[object, Any]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Cache, ()

    def get(self, key: object, make: Callable[[], T], sources: Sequence[object] = ()) -> T:
        """Give the value that is kept under `key`, after making it if there is none.

        `sources` are any other data that it is made from. It is made anew when they change.
        """
        kept = self._kept.get(key)
        if kept is None or [*map(id, kept[0])] != [*map(id, sources)]:
            del kept  # so that the old value and the new are never held at once
            self._kept.pop(key, None)
            kept = self._kept[key] = sources, make()
        return cast(T, kept[1])

    def latest(self, key: object, variant: object, make: Callable[[], T]) -> T:
        """Do as `get` for one of many variants, of which only the latest is kept."""
        kept = self._variants.get(key)
        if kept is None or kept[0] != variant:
            kept = self._variants[key] = variant, make()
        return cast(T, kept[1])
