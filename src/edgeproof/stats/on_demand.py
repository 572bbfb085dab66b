"""A list whose items are made when they are read, for more trials than memory holds."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, overload

Item = TypeVar("Item")
Key = TypeVar("Key")


class OnDemand(Sequence[Item]):
    """Each item is what `make` gives for its key. None is kept."""

    def __init__(self, make: Callable[[Key], Item], keys: Sequence[Key]) -> None:
        self._make: Callable[..., Item] = make
        self._keys: Sequence[object] = keys

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Item]:
        return map(self._make, self._keys)

    @overload
    def __getitem__(self, place: int) -> Item: ...

    @overload
    def __getitem__(self, place: slice) -> Sequence[Item]: ...

    def __getitem__(self, place: int | slice) -> Item | Sequence[Item]:
        if isinstance(place, slice):
            return OnDemand(self._make, self._keys[place])
        return self._make(self._keys[place])
