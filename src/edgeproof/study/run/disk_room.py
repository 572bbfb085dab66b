"""The limit on a study's size, which is met early in a run and not when the disk is full."""

from collections.abc import Sequence

from edgeproof.errors import InputError
from edgeproof.study.store.folder import StudyFolder
from edgeproof.study.store.return_tables import DAILY
from edgeproof.study.workers.task import Outcome

MOST_BYTES = 10**10
_FEWEST_TRIALS = 100
"""It goes by at least so many, as the first of a grid may trade far more than the rest."""
_PUBLISHED_BYTES_OF_A_DAY = 24
_PUBLISHED_BYTES_OF_A_RUN = 12


class DiskRoom:
    """Works out from a run's first trials how much all of them will take."""

    def __init__(self, folder: StudyFolder, trials: int) -> None:
        self._packs = folder.trials
        self._before = self._packs.bytes_written
        self._trials = trials
        self._done = 0
        self._published = 0

    def check(self, outcomes: Sequence[Outcome]) -> None:
        """Count some more trials that have been kept, and refuse to go on past the limit."""
        self._done += len(outcomes)
        sizes = {DAILY: _PUBLISHED_BYTES_OF_A_DAY, "decisions": _PUBLISHED_BYTES_OF_A_RUN}
        for outcome in outcomes:
            for name in sizes.keys() & outcome.tables.keys():
                self._published += sizes[name] * outcome.tables[name].length
        each = (self._packs.bytes_written - self._before + self._published) / self._done
        is_known = self._done >= max(_FEWEST_TRIALS, self._trials / 20)
        if is_known and self._done < self._trials and each * self._trials > MOST_BYTES:
            raise InputError(
                f"These {self._trials:,} trials would take about {each * self._trials / 1e9:.0f} "
                f"GB, and the limit for a study is {MOST_BYTES / 1e9:.0f}. About "
                f"{MOST_BYTES / each:,.0f} would fit. Use a coarser grid, or longer bars."
            )
