"""The rates that `--carry` and `--curves` name, read once for all the trials that share them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from edgeproof.errors import InputError
from edgeproof.market.carry import Carry
from edgeproof.market.options import ReadOptions
from edgeproof.market.sources import read_series
from edgeproof.market.term_structures import Curves
from edgeproof.study.digests import digest_of
from edgeproof.study.settings import Settings


@dataclass(frozen=True, eq=False)
class NamedRates:
    """It travels with its trials, as a worker may lack the files."""

    carry: Carry | None
    curves: Curves | None
    digests: list[str | None]
    """Of the two files, taken before they were read, in case they changed meanwhile."""

    @classmethod
    def read(cls, settings: Settings) -> Self:
        given, file = settings.carry, settings.curves
        digests = [digest_of(one) if isinstance(one, Path) else None for one in (given, file)]
        carry = None
        if given:
            carry = Carry.read(given, settings) if isinstance(given, Path) else Carry.flat(given)
        return cls(carry, _read_curves(file) if file else None, digests)


def _read_curves(path: Path) -> Curves:
    curves, *others = read_series(path, ReadOptions())
    if others or not isinstance(curves, Curves) or len(curves.tenors) < 4:
        raise InputError(
            f"--curves: {path} needs a date and at least four tenors, as in date,3m,2y,5y,10y."
        )
    return curves
