"""A session of paper trading: what it has been fed, and which decisions it has handed over."""

import json
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from io import BufferedIOBase
from itertools import groupby
from select import select
from typing import TextIO

from edgeproof.errors import InputError
from edgeproof.live.feed.lines import whole_lines
from edgeproof.live.feed.options import FeedOptions
from edgeproof.live.feed.portfolio import PortfolioFeed, Rows
from edgeproof.live.feed.reader import is_dated
from edgeproof.live.journal import Journal, JournalEntry, in_batches
from edgeproof.live.paper import LiveTrial
from edgeproof.live.paper_leg import Decision
from edgeproof.market.zones import from_moment
from edgeproof.threads import on_one_thread

_TIME_LINE = re.compile(r"\s*at\s+(?=\d)", re.IGNORECASE)
"""The start of a line that tells the time, such as `at 2024-01-08 22:00`."""
_LINES_REMEMBERED = 100_000
_LINES_AT_ONCE = 6
"""So many lines fit in the least room that a pipe has once it can be written to."""


class PaperSession:
    """Feeds a live trial, and hands over each of its decisions once, even across restarts."""

    def __init__(
        self,
        trial: LiveTrial,
        journal: Journal | None,
        complain: Callable[[str], None],
        reading: FeedOptions,
    ) -> None:
        self._trial = trial
        self._journal: Journal | None = None
        self._complain: Callable[[str], None] = lambda _: None  # not of what is being replayed
        self._feed = PortfolioFeed(
            trial.histories, lambda message: self._complain(message), reading
        )
        self._made = 0
        self._owed: list[Decision] = []
        self._recent_lines = deque[str](maxlen=_LINES_REMEMBERED)
        self._repeats = Counter[str]()
        if journal:
            self._resume(journal, complain)
        self._complain = complain

    def _resume(self, journal: Journal, complain: Callable[[str], None]) -> None:
        given = giving = 0
        unsettled: deque[tuple[JournalEntry, int | None]] = deque()
        made = 0

        def settled() -> Iterator[JournalEntry]:
            """Give the inputs whose decisions have all been handed over."""
            nonlocal given, giving, made
            for entry, count in journal.entries():
                if entry[0] == "given":
                    given = entry[1]
                    giving = 0
                elif entry[0] == "giving":
                    giving = entry[1]
                else:
                    unsettled.append((entry, count))
                while unsettled and (count := unsettled[0][1]) is not None and count <= given:
                    made = count
                    yield unsettled.popleft()[0]

        for batch in in_batches(settled()):
            self._decide(batch)
        self._made = made
        for entry, _ in unsettled:
            self.take(entry)
        self._owed = [decision for decision in self._owed if decision.number > given]
        self._journal = journal
        self._repeats = Counter(self._recent_lines)
        if cut_short := [decision for decision in self._owed if decision.number <= giving]:
            complain(
                "The last run ended as it wrote these decisions, so they are not given again:\n"
                + "".join(map(_as_line, cut_short)).rstrip()
            )
            self.hand_over(len(cut_short))

    def take(self, entry: JournalEntry) -> None:
        """Act on some input, write it in the journal, and owe the decisions that it led to."""
        decisions = self._decide(entry)
        if self._journal:
            self._journal.add(entry, self._made + len(decisions))
        for decision in decisions:
            self._made += 1
            self._owed.append(replace(decision, number=self._made))

    def _decide(self, entry: JournalEntry) -> list[Decision]:
        rows: Rows = {}
        if entry[0] == "lines":
            self._recent_lines.extend(entry[1][-_LINES_REMEMBERED:])
            rows = self._feed.text(list(entry[1]))
        elif entry[0] == "row":
            rows = self._feed.quotes([entry[1]])
        elif entry[0] == "rows":
            rows = self._feed.quotes(entry[1])
        elif entry[0] == "finish":
            rows = self._feed.finish()
        elif entry[0] == "begin":
            self._feed.begin()
        self._trial.faults.note_skipped(self._feed.take_skipped_times())
        with on_one_thread():
            if entry[0] == "time":
                return self._trial.at(entry[1])
            return self._trial.feed(rows) if rows else []

    def hand_over(self, count: int | None = None) -> list[Decision]:
        """Give the first `count` of the decisions that are owed, or all of them."""
        was_owed = bool(self._owed)
        given = self._owed[:count]
        del self._owed[:count]
        if self._journal and was_owed:
            self._journal.add(("given", self._made - len(self._owed)))
        return given

    def follow(self, stream: BufferedIOBase) -> Iterator[Decision]:
        """Give each decision on a stream. It counts as given once the next is asked for."""
        for entry in self._entries(stream):
            self.take(entry)
            while self._owed:
                try:
                    yield self._owed[0]
                finally:
                    self.hand_over(1)

    def relay(self, stream: BufferedIOBase, out: TextIO) -> None:
        """Write each decision on a stream to `out`, as a line of JSON."""
        for entry in self._entries(stream):
            self.take(entry)
            for first in range(0, len(self._owed), _LINES_AT_ONCE):
                self._write(self._owed[first : first + _LINES_AT_ONCE], out, first)
            self.hand_over()

    def _write(self, decisions: list[Decision], out: TextIO, written: int) -> None:
        """Write some decisions. A reader may kill it on sight of one, so the journal comes first.

        Nothing between the two can wait: the text is ready, and a pipe has room for it.
        """
        text = "".join(map(_as_line, decisions))
        if self._journal:
            with suppress(OSError, ValueError):  # not a pipe that this system can ask about
                select([], [out], [])
            self._journal.add(("giving", decisions[-1].number))
        try:
            out.write(text)
            out.flush()
        except OSError:
            self.hand_over(written)
            raise

    def _entries(self, stream: BufferedIOBase) -> Iterator[JournalEntry]:
        yield "begin", 0
        for lines in whole_lines(stream, self._complain):
            if self._repeats:  # a feed that starts again may send some lines again
                rows = (place for place, line in enumerate(lines) if is_dated(line))
                first = next(rows, len(lines))
                lines[first:] = [line for line in lines[first:] if not self._is_repeat(line)]
            for tells_the_time, run in groupby(lines, lambda line: bool(_TIME_LINE.match(line))):
                if tells_the_time:
                    yield from self._times(run)
                else:
                    yield "lines", list(run)
        yield "finish", 0

    def _times(self, lines: Iterable[str]) -> Iterator[JournalEntry]:
        for line in lines:
            try:
                moment = datetime.fromisoformat(_TIME_LINE.sub("", line).strip())
                time = from_moment(moment, self._trial.zone)
            except (ValueError, InputError) as error:
                self._complain(f"Skipped the line {line.strip()[:60]!r}: {error}")
            else:
                yield "time", time

    def _is_repeat(self, line: str) -> bool:
        if repeated := self._repeats[line] > 0:
            self._repeats[line] -= 1
        return repeated


def _as_line(decision: Decision) -> str:
    return json.dumps(vars(decision), default=vars) + "\n"
