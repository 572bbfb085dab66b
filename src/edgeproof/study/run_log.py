"""What a run into a study folder reuses and recomputes, for trials and swaption books alike."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

import polars as pl

from edgeproof.errors import InputError
from edgeproof.study.folder import Kept, StudyFolder
from edgeproof.study.wording import counted

Item = TypeVar("Item")


class RunLog:
    """One run into a locked folder. `noun` is what its notices call a trial."""

    def __init__(self, folder: StudyFolder, asked: list[str], noun: str) -> None:
        self._folder, self._noun, self._asked = folder, noun, set(asked)
        self.asked = asked
        """The ids of the trials that it was asked for."""
        self.kept = folder.kept()
        """What the folder held before it."""
        self.numbers = {trial: at for at, trial in enumerate(dict.fromkeys([*self.kept, *asked]))}
        self.notices: list[str] = []
        self.outdated: set[str] = set()
        """The trials that are no longer current, and that this run could not recompute."""
        self._why_stale: dict[str, str] = {}
        self._recomputed: Counter[str] = Counter()
        rows = (folder.summary() or {}).get("trials", [])
        if lost := {row.get("book", row["trial"]) for row in rows} - self.numbers.keys():
            raise InputError(
                f"{folder.path} lists {counted(len(lost), noun)} missing from its trials folder. "
                f"Restore the record first, with: edgeproof run {folder.path / 'study.toml'}"
            )

    def must_compute(
        self,
        trial: str,
        inputs: dict[str, str],
        other_reason: Callable[[Kept], str | None] = lambda old: None,
    ) -> bool:
        """Whether a trial is new or stale. `other_reason` is tried only if it was asked for."""
        if (old := self.kept.get(trial)) is None:
            return True
        reason = None
        if inputs["data"] != old.inputs["data"]:
            reason = "the data changed"
        elif inputs["program"] != old.inputs["program"]:
            reason = "this is another version of edgeproof"
        elif not self._folder.is_whole(old):
            reason = "files were missing from the folder"
        elif trial in self._asked:
            failed = old.problem == "failed"
            reason = "the last attempt gave no result" if failed else other_reason(old)
        if reason:
            self._why_stale[trial] = reason
        return bool(reason)

    def keep(self, kept: Kept, tables: dict[str, pl.DataFrame] | None) -> None:
        """Put a trial that has just been computed in the folder."""
        self._folder.keep(kept, tables)
        self.outdated.discard(kept.trial)
        if kept.trial in self._why_stale:
            self._recomputed[self._why_stale[kept.trial]] += 1

    def turn_to_earlier(self) -> list[Kept]:
        """Once the trials asked for are done: the folder's others, which may be stale too."""
        if reused := (self.kept.keys() & self._asked) - self._why_stale.keys():
            self.notices.append(f"Reused {counted(len(reused), self._noun)}.")
        if earlier := [old for old in self.kept.values() if old.trial not in self._asked]:
            others = counted(len(earlier), self._noun)
            self.notices.append(f"Judged together with {others} already in the folder.")
        return earlier

    def finish(self) -> None:
        for reason, count in self._recomputed.items():
            self.notices.append(f"Recomputed {counted(count, self._noun)}: {reason}.")


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())
