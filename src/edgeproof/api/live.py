"""From a study to the positions to hold now."""

import os
import sys
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from edgeproof.errors import InputError, unknown
from edgeproof.market.feeds import Feed
from edgeproof.market.quotes import Columns
from edgeproof.market.reading.sheets import LONGEST_LINE
from edgeproof.strategies.specs import parse_specs
from edgeproof.study.folder import Kept, StudyFolder
from edgeproof.study.live import Decision, LiveTrial
from edgeproof.study.progress import Progress, silent
from edgeproof.study.reopening import reopen, trials_in, why_unusable
from edgeproof.study.requests import listed
from edgeproof.study.signals import Signal, signals

_BYTES_AT_ONCE = 2**20


def signal(
    study: str | os.PathLike[str], data: Any = (), *, progress: Progress = silent
) -> list[Signal]:
    """For each trial in the study folder, the position to hold now, given any newer `data`."""
    return signals(StudyFolder(Path(study)), listed(data), progress)


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Paper:
    """One of a study's trials, carried on with live quotes. It sends no orders.

    Args:
        study: The study folder. Its data is the history.
        strategy: The trial's SPEC or id, or the very object that was given to `run`.
        instrument: Which one, if the strategy ran on several.
        complain: Told of each quote that is skipped.
    """

    def __init__(
        self,
        study: str | os.PathLike[str],
        strategy: Any,
        instrument: str | None = None,
        *,
        complain: Callable[[str], None] = _to_stderr,
        progress: Progress = silent,
    ) -> None:
        folder = StudyFolder(Path(study))
        kept, rows = trials_in(folder)
        chosen = _pick(kept, strategy, instrument)
        is_object = not isinstance(strategy, str)
        if (reason := why_unusable(chosen)) and (chosen.problem or not is_object):
            raise InputError(f"{chosen.strategy} on {chosen.instrument} cannot go live. {reason}")
        again = reopen(folder, chosen, {}, strategy=strategy if is_object else None)
        if again.batch.inputs(again.trial.settings)["data"] != chosen.inputs["data"]:
            complain(f"The data of {chosen.instrument} has changed since the study judged it.")
        self.trial: str = chosen.trial
        self.verdict: str | None = rows[chosen.trial]["verdict"]
        self._threads = ThreadpoolController()
        with self._threads.limit(limits=1):
            self._live = LiveTrial(again, progress)
        self._feed = Feed(again.trial.instrument, again.trial.settings, self._live.tail, complain)

    @property
    def position(self) -> float:
        """The position to hold now."""
        return self._live.position

    def quote(self, time: Any, **columns: Any) -> list[Decision]:
        """Take one row in plain columns, such as `bid` and `ask`. Gives any new decisions."""
        return self._decide(self._feed.row({"time": time, **columns}))

    def follow(self, stream: BufferedIOBase) -> Iterator[Decision]:
        """Read CSV, header first, until it ends. Whatever has arrived is decided on at once."""
        rest = b""
        while (chunk := stream.read1(_BYTES_AT_ONCE)) or rest:
            whole, _, rest = (rest + (chunk or b"\n")).rpartition(b"\n")
            rest = rest[:LONGEST_LINE]
            lines = whole.decode(errors="replace").split("\n") if whole else []
            while lines and not self._feed.lines:
                if (first := lines.pop(0)).strip():
                    self._feed.header(first)
            yield from self._decide(self._feed.text(lines) if lines else None)
        yield from self._decide(self._feed.finish())

    def _decide(self, piece: Columns | None) -> list[Decision]:
        if piece is None:
            return []
        with self._threads.limit(limits=1):
            return self._live.feed(piece)


def _pick(kept: list[Kept], strategy: Any, instrument: str | None) -> Kept:
    names = list(dict.fromkeys(one.instrument for one in kept))
    if instrument is not None and instrument not in names:
        raise unknown("instrument", instrument, names)
    kept = [one for one in kept if instrument in (None, one.instrument)]
    matches = [one for one in kept if one.trial == strategy]
    if not matches:
        try:
            wanted = {spec.identity for spec in parse_specs(strategy, Path.cwd())}
            matches = [one for one in kept if one.figures.get("identity") in wanted]
        except InputError:  # a user's file may be named from another folder
            matches = []
    matches = matches or [one for one in kept if one.strategy == strategy]
    if not matches:
        raise unknown("trial", str(strategy), dict.fromkeys(one.strategy for one in kept))
    if len(matches) > 1:
        listing = ", ".join(f"{one.trial} ({one.instrument})" for one in matches[:10])
        raise InputError(
            f"{len(matches)} trials run {strategy}. Pick one with --instrument, or give its id "
            f"from summary.json to -s: {listing}."
        )
    return matches[0]
