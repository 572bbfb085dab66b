"""Where trials run: in this process, in others on this machine, or on a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from edgeproof.errors import InputError
from edgeproof.settings.progress import Progress, silent
from edgeproof.study.workers.backlog import Backlog, Finished
from edgeproof.study.workers.task import Task, TrialData, compute


@dataclass(frozen=True)
class Workers:
    """The user's choice of where trials run, and of how they hear of progress and errors."""

    jobs: int | None = None
    """How many processes to use. None means one for every core."""
    scheduler: str | None = None
    progress: Progress = silent
    debug: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("`jobs` must be at least 1.")

    def run(
        self, tasks: Sequence[Task], work: Iterable[tuple[Task, TrialData]], doing: str
    ) -> Iterator[Finished]:
        """Yield each batch as it ends. `work` gives the `tasks` with their data, read lazily."""
        if not tasks:
            return
        backlog = Backlog(work, len(tasks))

        def tell(running: Sequence[Task], share: float = 0.0) -> None:
            names = "; ".join(
                f"{task.trial.traits.label} on {task.trial.name}" for task in running[:2]
            )
            self.progress(f"{doing} {names}", backlog.done + share, len(tasks))

        if self.scheduler:
            from edgeproof.study.workers.cluster import on_cluster

            yield from on_cluster(self.scheduler, backlog, self.progress, tell)
            return
        all_traits = [task.trial.traits for task in tasks]
        slow = sum(traits.slow for traits in all_traits)

        def processes() -> int:
            worth = max(backlog.workers_worth(), slow)
            return worth if worth == 1 else min(worth, self.jobs or _cores())

        # A user's file is kept out of this process, as it may crash or hang.
        runs_apart = any(traits.timeout or traits.runs_a_file for traits in all_traits)
        while self.debug or (not runs_apart and processes() == 1):
            if (batch := backlog.take()) is None:
                return
            tell(batch.tasks[:1])
            outcomes = compute(*batch, lambda task, share: tell([task], share), debug=self.debug)
            yield backlog.finish(batch, outcomes)
        from edgeproof.study.workers.pool import in_processes

        yield from in_processes(backlog, processes, tell)


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())
