"""A run into a swaption study's folder: compute the books that are new or changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib import delayed
from threadpoolctl import threadpool_limits

from edgeproof.errors import InputError
from edgeproof.evaluation.samples import Samples
from edgeproof.market.units import DAY
from edgeproof.rates.spread_features import payoff_profile
from edgeproof.rates.spreads import CalendarSpread
from edgeproof.strategies.swaption_signals import BASELINES, Z_RULES, Signals, trade_signals
from edgeproof.study.computing import failure_text
from edgeproof.study.cores import worker_pool
from edgeproof.study.digests import digest, seed_of
from edgeproof.study.folder import Kept, StudyFolder
from edgeproof.study.progress import Progress
from edgeproof.study.run_log import RunLog, grouped
from edgeproof.study.swaptions.accounts import book_account, ranked
from edgeproof.study.swaptions.histories import EPOCH, Histories, load_histories
from edgeproof.study.swaptions.requests import Book, Inputs, books_of_entries
from edgeproof.study.wording import counted

_FITTED_TRADES_WORTH_WORKERS = 12
"""Workers take seconds to start, which is more than a few trades take."""
_PAYOFFS_SHOWN = 4


def update(
    folder: StudyFolder, books: Sequence[Book], jobs: int | None, progress: Progress, *, debug: bool
) -> RunLog:
    """Bring every book in the locked `folder`, old or asked for now, up to date."""
    folder.check_kind(swaptions=True)
    log = RunLog(folder, [book.id for book in books], "book")

    def refresh(group: list[Book]) -> None:
        stale = []
        for book in group:
            # The digests are taken before the data is read, in case it changes meanwhile.
            if log.must_compute(book.id, book.inputs.digests):
                stale.append(book)
            else:  # its data may have moved
                folder.keep(replace(log.kept[book.id], request=_entry(folder, book)))
        if not stale:
            return
        histories = load_histories(group[0].inputs, progress)
        stale = _servable(stale, histories, log)
        for book, found in _signals(stale, histories, jobs, progress, debug=debug):
            _keep(folder, book, log, histories, found)

    for group in grouped(books, lambda book: book.inputs):
        refresh(group)
    for olds in grouped(log.turn_to_earlier(), lambda old: digest(old.request | {"model": None})):
        try:
            refresh(_reopened(folder, olds, books[0].inputs))
        except InputError as error:  # an earlier book's trouble must not stop this run
            log.outdated.update(old.trial for old in olds)
            log.notices.append(f"Kept {counted(len(olds), 'book')} as last computed. {error}")
    log.finish()
    return log


def _reopened(folder: StudyFolder, olds: list[Kept], current: Inputs) -> list[Book]:
    """A folder is about one market, so its earlier books follow the data now given."""
    entries = [old.request for old in olds]
    if all(key in entries[0] for key in current.sources):
        paths = current.entry(folder)
        entries = [entry | {key: paths[key] for key in current.sources} for entry in entries]
    return [book for book in books_of_entries(entries, folder.path, {}) if book.named]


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
            seed=seed_of(book.inputs.settings.seed, book.model, name),
        )
        for book in books
        for name, rows in samples.items()
    ]
    fitted = len(samples) * sum(book.model not in BASELINES for book in books)
    alone = debug or (jobs is None and fitted < _FITTED_TRADES_WORTH_WORKERS)
    with worker_pool(1 if alone else jobs, len(tasks), ordered=True) as pool:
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
        return failure_text(error)


def _entry(folder: StudyFolder, book: Book) -> dict[str, Any]:
    return {"model": book.model} | book.inputs.entry(folder)


def _keep(
    folder: StudyFolder,
    book: Book,
    log: RunLog,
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
        number=log.numbers[book.id],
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
    log.keep(kept, tables)


def _payoffs(histories: Histories, ranking: list[dict[str, Any]]) -> dict[str, Any]:
    if (market := histories.market) is None:
        return {}
    best = [row["trade"] for row in ranking if row["value"] is not None][:_PAYOFFS_SHOWN]
    day = (histories.as_of - EPOCH).days
    profiles = (payoff_profile(market, CalendarSpread.parse(name), day) for name in best)
    return {name: one.to_dict(as_series=False) for name, one in zip(best, profiles, strict=True)}
