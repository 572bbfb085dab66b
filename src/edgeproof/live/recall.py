"""The forecasts that a study holds, so that going live need not fit every window again."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from edgeproof.study.backtest.setup import BacktestSetup
from edgeproof.study.store.digests import program_digest
from edgeproof.study.store.packs import Packs
from edgeproof.study.store.records import TrialRecord
from edgeproof.validation.schedule import RecalledForecasts

OTHER_HARDWARE = (
    "Its last fit comes out otherwise here, as it may on other hardware. The study's forecasts "
    "stand up to its end, and later ones are from the fit that was made here."
)


class Recall:
    """Gives the forecasts of a trial, or of the members that it blends or selects from."""

    def __init__(self, packs: Packs, record: TrialRecord, records: Sequence[TrialRecord]) -> None:
        self._packs = packs
        self._record = record
        self._records = records
        self._given: list[RecalledForecasts] = []

    def __call__(self, setup: BacktestSetup, names: Sequence[str]) -> RecalledForecasts | None:
        record = self._record_of(setup)
        if record is None or "forecast" not in (table := self._packs.table(record, "decisions")):
            return None
        if "instrument" in table:
            table = table.filter(pl.col("instrument").is_in(names))
        times = table["time"].to_physical().to_numpy()
        order = np.argsort(times, kind="stable")
        order = order[times[order] < times.max(initial=0)]  # the last bar may have been revised
        self._given.append(RecalledForecasts(times[order], table["forecast"].to_numpy()[order]))
        return self._given[-1]

    def _record_of(self, setup: BacktestSetup) -> TrialRecord | None:
        made_together = self._record.inputs, self._record.start
        for record in (self._record, *self._records):
            is_its = record.key == setup.key or record.lineage == setup.lineage
            is_usable = record.has_result and (record.inputs, record.start) == made_together
            if is_its and is_usable and self._packs.is_whole(record):
                return record
        return None

    @property
    def fits_differ(self) -> bool:
        return any(recalled.differ for recalled in self._given)

    @property
    def only_hardware_may_differ(self) -> bool:
        """Whether all the code is what the study ran, which is known only of edgeproof's own."""
        record = self._record
        return record.inputs.program == program_digest() and not record.result.user_written
