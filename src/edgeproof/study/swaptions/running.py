"""A run into a swaption study's folder: compute the books that are new or changed."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from edgeproof.errors import InputError
from edgeproof.evaluation.samples import Samples
from edgeproof.market.units import DAY
from edgeproof.rates.spread_features import payoff_profile
from edgeproof.rates.spreads import CalendarSpread
from edgeproof.strategies.swaption_signals import BASELINES, Z_RULES, Signals, trade_signals
from edgeproof.study.folder import Kept, StudyFolder
from edgeproof.study.progress import Progress
from edgeproof.study.runner import RunLog
from edgeproof.study.swaptions.accounts import book_account, ranked
from edgeproof.study.swaptions.histories import EPOCH, Histories, load_histories
from edgeproof.study.swaptions.requests import Book, Inputs, books_of_entries
from edgeproof.study.trials import digest

_FITTED_TRADES_WORTH_WORKERS = 12
"""Workers take seconds to start, which is more than a few trades take."""
_PAYOFFS_SHOWN = 4

Item = TypeVar("Item")


def update(
    folder: StudyFolder, books: Sequence[Book], jobs: int | None, progress: Progress, *, debug: bool
) -> RunLog:
    """Bring every book in the locked `folder`, old or asked for now, up to date."""
    folder.check_kind(swaptions=True)
    kept = folder.kept()
    log = RunLog([book.id for book in books])
    _check_nothing_is_lost(folder, {*kept, *log.asked})
    numbers = {book: number for number, book in enumerate(dict.fromkeys([*kept, *log.asked]))}
    reasons: Counter[str] = Counter()

    def refresh(group: list[Book]) -> None:
        inputs = group[0].inputs
        why = {book.id: _why_stale(folder, kept.get(book.id), book, log) for book in group}
        stale = [book for book in group if why[book.id]]
        for book in group:
            if not why[book.id]:  # its data may have moved
                folder.keep(replace(kept[book.id], request=_entry(folder, book)))
        if not stale:
            return
        histories = load_histories(inputs, progress)
        stale = _servable(stale, histories, log)
        for book, found in _signals(stale, histories, jobs, progress, debug=debug):
            _keep(folder, book, numbers[book.id], histories, found)
            reasons.update([str(why[book.id])] if book.id in kept else [])

    for group in _grouped(books, lambda book: book.inputs):
        refresh(group)
    if reused := sum(book in kept for book in log.asked) - reasons.total():
        log.notices.append(f"Reused {_books(reused)}.")
    earlier = [old for old in kept.values() if old.trial not in log.asked]
    if earlier:
        log.notices.append(f"Judged together with {_books(len(earlier))} already in the folder.")
    for olds in _grouped(earlier, lambda old: digest(old.request | {"model": None})):
        try:
            refresh(_reopened(folder, olds, books[0].inputs))
        except InputError as error:  # an earlier book's trouble must not stop this run
            log.outdated.update(old.trial for old in olds)
            log.notices.append(f"Kept {_books(len(olds))} as last computed. {error}")
    log.notices += [f"Recomputed {_books(count)}: {reason}." for reason, count in reasons.items()]
    return log


def _books(count: int) -> str:
    return f"{count:,} book{'s' * (count != 1)}"


def _grouped(items: Sequence[Item], key: Callable[[Item], Any]) -> list[list[Item]]:
    groups: dict[Any, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _check_nothing_is_lost(folder: StudyFolder, known: set[str]) -> None:
    listed = {row.get("book") for row in (folder.summary() or {}).get("trials", [])}
    if lost := listed - known:
        raise InputError(
            f"{folder.path} lists {_books(len(lost))} missing from its trials folder. "
            f"Restore the record first, with: edgeproof run {folder.path / 'study.toml'}"
        )


def _reopened(folder: StudyFolder, olds: list[Kept], current: Inputs) -> list[Book]:
    """A folder is about one market, so its earlier books follow the data now given."""
    entries = [old.request for old in olds]
    if all(key in entries[0] for key in current.sources):
        paths = current.entry(folder.path)
        entries = [entry | {key: paths[key] for key in current.sources} for entry in entries]
    return [book for book in books_of_entries(entries, folder.path, {}) if book.named]


def _why_stale(folder: StudyFolder, old: Kept | None, book: Book, log: RunLog) -> str | None:
    digests = book.inputs.digests  # before the data is read, in case it changes meanwhile
    if old is None:
        return "it is new"
    if digests["data"] != old.inputs["data"]:
        return "the data changed"
    if digests["program"] != old.inputs["program"]:
        return "this is another version of edgeproof"
    if not folder.is_whole(old):
        return "files were missing from the folder"
    return "the last attempt gave no result" if old.problem and book.id in log.asked else None


def _servable(books: list[Book], histories: Histories, log: RunLog) -> list[Book]:
    """Less the z-score rules whose feature a desk's table lacks."""
    lacking = [
        b for b in books if b.model in Z_RULES and Z_RULES[b.model] not in histories.features
    ]
    for book in lacking:
        message = f"{book.model} needs a column named {Z_RULES[book.model]} in the table"
        if book.named:
            raise InputError(f"{message}. Add it, or name another model.")
        log.outdated.add(book.id)
        log.notices.append(f"{message}, so it was not run.")
    return [book for book in books if book not in lacking]


def _signals(
    books: list[Book], histories: Histories, jobs: int | None, progress: Progress, *, debug: bool
) -> Iterator[tuple[Book, dict[str, Signals] | str]]:
    """Each book's signals by trade as it finishes, or its error."""
    samples = {name: one.samples(histories.features) for name, one in histories.trades.items()}
    tasks = [
        delayed(_signals_or_error)(
            book.model,
            rows,
            histories.features,
            debug=debug,
            start=(histories.start - EPOCH).days * DAY,
            holding=book.inputs.settings.holding,
            rows_per_year=histories.rows_per_year,
            seed=int(digest(book.inputs.settings.seed, book.model, name)[:15], 16),
        )
        for book in books
        for name, rows in samples.items()
    ]
    fitted = len(samples) * sum(book.model not in BASELINES for book in books)
    alone = debug or (jobs is None and fitted < _FITTED_TRADES_WORTH_WORKERS) or not tasks
    count = 1 if alone else min(jobs or cpu_count(), len(tasks))
    with Parallel(count, return_as="generator", max_nbytes=None) as pool:
        results = pool(tasks)
        for done, book in enumerate(books):
            found = {}
            for name in samples:
                found[name] = next(results)
                progress(f"Running {book.model}", done * len(samples) + len(found), len(tasks))
            errors = (f"{name}: {one}" for name, one in found.items() if isinstance(one, str))
            yield book, next(errors, found)
        next(results, None)  # lets the pool see that all its work was taken


def _signals_or_error(
    model: str, rows: Samples, features: list[str], *, debug: bool, **schedule: int
) -> Signals | str:
    try:
        with threadpool_limits(1):  # threads would round sums differently for each --jobs
            return trade_signals(model, rows, features, **schedule)
    except Exception as error:
        if debug:
            raise
        return f"{type(error).__name__}: {error}"


def _entry(folder: StudyFolder, book: Book) -> dict[str, Any]:
    return {"model": book.model} | book.inputs.entry(folder.path)


def _keep(
    folder: StudyFolder,
    book: Book,
    number: int,
    histories: Histories,
    signals: dict[str, Signals] | str,
) -> None:
    settings, entry = book.inputs.settings, _entry(folder, book)
    start, end = ((day - EPOCH).days for day in (histories.start, histories.as_of))
    figures: dict[str, Any] = {"holding_periods": (end - start) / settings.holding_days}
    details: dict[str, Any] = {
        "simulated": all(
            "simulated" in Path(path).name.lower()
            for key in book.inputs.sources
            for path in entry[key]
        ),
        "marked": histories.market is not None,
    }
    tables, error = None, None
    if isinstance(signals, str):
        error = signals
    else:
        account = book_account(histories, signals, settings.holding_days)
        ranking = ranked(book.model, histories, signals)
        tables, figures = account.tables, figures | account.figures
        details |= {
            "trades": account.trade_figures,
            "ranking": ranking,
            "t_statistics": {name: found.t_statistics for name, found in signals.items()},
            "payoffs": _payoffs(histories, ranking),
        }
    kept = Kept(
        trial=book.id,
        number=number,
        instrument="book",
        strategy=book.model,
        zone=None,
        request=entry,
        inputs=book.inputs.digests,
        start=start * DAY,
        span=[start * DAY, end * DAY],
        problem="failed" if error else None,
        error=error,
        figures=figures,
        details=details,
        set_aside=histories.notes,
        files=digest(book.inputs.digests, error)[:8],
    )
    folder.keep(kept, tables)


def _payoffs(histories: Histories, ranking: list[dict[str, Any]]) -> dict[str, Any]:
    if (market := histories.market) is None:
        return {}
    best = [row["trade"] for row in ranking if row["value"] is not None][:_PAYOFFS_SHOWN]
    day = (histories.as_of - EPOCH).days
    profiles = (payoff_profile(market, CalendarSpread.parse(name), day) for name in best)
    return {name: one.to_dict(as_series=False) for name, one in zip(best, profiles, strict=True)}
