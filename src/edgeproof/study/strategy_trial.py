"""A trial that runs a strategy on the engine, as a backtest and a swaption book do."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar
from zlib import crc32

import numpy as np

from edgeproof.engine.loop import Engine
from edgeproof.engine.strategy import LearningStrategy
from edgeproof.engine.targets import Advance, Targets
from edgeproof.performance.doubts import daily_doubts
from edgeproof.performance.subjects import Provenance, Reruns
from edgeproof.stats.returns import Returns
from edgeproof.strategies.specs import Spec
from edgeproof.strategies.user.hidden_data.file_watch import Watch, watched
from edgeproof.study.store.results import AuditFigures
from edgeproof.study.trial import Trial, TrialOutput, TrialTraits
from edgeproof.validation.look_ahead import Audit, LookAhead, audit

Data = TypeVar("Data")
Postings = TypeVar("Postings")


@dataclass(frozen=True, eq=False)
class EngineRun(Generic[Data, Postings]):
    """An engine that has been fed all of a trial's data, with what it gave."""

    engine: Engine[Data, Postings]
    data: Data
    start: int
    targets: Targets
    postings: Postings


class Findings(NamedTuple):
    """What a user's code rests on that the audit can't cut."""

    wholly: Sequence[str] = ()
    """What could explain all of its profit."""
    partly: Sequence[str] = ()
    """What it was run again without."""
    reruns: Reruns | None = None


class StrategyTrial(Trial[Data], Generic[Data, Postings]):
    """One strategy, with its settings, on one portfolio."""

    @property
    @abstractmethod
    def spec(self) -> Spec: ...

    @abstractmethod
    def engine(self, data: Data, start: int) -> Engine[Data, Postings]:
        """Give a fresh engine."""

    @abstractmethod
    def output(self, run: EngineRun[Data, Postings]) -> TrialOutput:
        """Work out the figures and the tables of a finished run."""

    def experiments(
        self, run: EngineRun[Data, Postings], returns: Returns, watch: Watch
    ) -> Findings:
        """Find what a user's code rests on, by changing what it should not need."""
        return Findings()

    def compute(
        self, data: Data, advance: Advance | None = None, *, audits: bool
    ) -> TrialOutput | LookAhead:
        start = self.start(self.span(data))
        engine = self.engine(data, start)

        def audited() -> Audit | None:
            probes = engine.allocator.probes(data) if audits else []
            return audit(probes, start, advance) if probes else None

        with watched() as watch:
            report = audited()
            if report and report.finding:
                return report.finding
            targets, postings = engine.feed(data, final=True, advance=advance)
            report = report or audited()  # a selection has probes only once it has chosen
            if report and report.finding:
                return report.finding
        run = EngineRun(engine, data, start, targets, postings)
        output = self.output(run)
        settings_read, tables = self.files_and_tables(watch, start, targets)
        output = replace(output, decided=decisions_digest(targets), settings_read=settings_read)
        findings = Findings()
        if audits and self.traits.user_written and output.returns:
            findings = self.experiments(run, output.returns, watch)
        findings = findings._replace(wholly=[*tables, *findings.wholly])
        return _with_audit(output, report, findings, audits if self.traits.user_written else None)

    def still_decides(self, data: Data, decided: str, settings_read: str | None) -> bool:
        start = self.start(self.span(data))
        with watched() as watch:
            targets = self.engine(data, start).allocator.feed(data)
        files, _ = self.files_and_tables(watch, start, targets)
        return decisions_digest(targets) == decided and files == settings_read

    def files_and_tables(self, watch: Watch, start: int, targets: Targets) -> tuple[str, list[str]]:
        """Give a digest of the files that its code read, and the tables that no audit can cut."""
        watch.tables += self.spec.tables
        files, tables = watch.findings(start, max(map(len, targets.decisions.values())))
        return f"{files} and tables" if tables else files, tables


def traits_of(spec: Spec, timeout: int | None, *, selects: bool = False) -> TrialTraits:
    family = spec.family
    return TrialTraits(
        spec.label,
        spec.identity,
        spec.grid,
        user_written=family.user_written,
        runs_a_file=spec.folder is not None,
        source=spec.source if spec.from_python else 0,
        slow=family.slow,
        learns=selects or issubclass(family, LearningStrategy),
        selects=selects,
        timeout=timeout,
    )


def decisions_digest(targets: Targets) -> str:
    """Give a digest of the rows that want something new. The times between come from the data."""
    checksum = 0
    for decisions in targets.decisions.values():
        changed = decisions.changed
        columns = (changed[name] for name in sorted(changed.columns))
        for part in (decisions.changes, changed.times, decisions.times[-1:], *columns):
            checksum = crc32(np.ascontiguousarray(part).data, checksum)
        checksum = crc32(" ".join(sorted(changed.columns)).encode(), checksum)
    return f"{checksum:08x}{len(targets):08x}"


def _with_audit(
    output: TrialOutput, report: Audit | None, findings: Findings, audited: bool | None
) -> TrialOutput:
    """Add what the audit showed, and the doubts about whatever it could not cut."""
    remarks = list(output.details.assumptions)
    returns = output.returns
    unaudited = [*findings.wholly, *findings.partly]
    if report:
        altered = "altered" if report.needs_later_rows else "cut off or altered"
        remarks.append(f"No decision changed in {report.reruns} reruns on data {altered}.")
    if unaudited:
        remarks.append(f"Its code reads data that the audit can't cut: {', '.join(unaudited)}.")
    if returns is not None:
        doubts = [
            *daily_doubts(findings.reruns),
            *daily_doubts(Provenance(returns.gross, findings.wholly)),
        ]
        # Where all of the profit is in doubt, that takes the place of a part.
        returns = returns.with_doubts([*{doubt.name: doubt for doubt in doubts}.values()])
    figures = AuditFigures(
        audited=audited,
        unaudited_data=unaudited or None,
        needs_later_rows=(report and report.needs_later_rows) or None,
    )
    return replace(
        output,
        figures=[*output.figures, figures],
        returns=returns,
        details=replace(output.details, assumptions=remarks),
    )
