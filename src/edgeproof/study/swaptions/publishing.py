"""Judging a folder's books together, and writing the files that users read."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import polars as pl

from edgeproof.evaluation.verdict import Evidence, Judgement, judge
from edgeproof.market.writing import write_table
from edgeproof.study.folder import Kept, StudyFolder
from edgeproof.study.publishing import part_id, summary_row, whole_trials, write_files
from edgeproof.study.run_log import RunLog
from edgeproof.study.swaptions.requests import SOURCES
from edgeproof.study.swaptions.results import SwaptionStudy

FEWEST_HOLDING_PERIODS = 3
NO_MARKS = "A verdict needs each package's weekly value, which a table of returns lacks."
_TEXT, _NUMBER = pl.String(), pl.Float64()
_RANKING = (
    {"trade": _TEXT, "side": _TEXT}
    | dict.fromkeys(["signal", "expected_return", "track_record", "value", "strike"], _NUMBER)
    | {"drivers": _TEXT, "note": _TEXT}
)
_SCORES = (
    {"model": _TEXT, "trade": _TEXT}
    | dict.fromkeys(["correlation", "mean_return", "deviation", "information_ratio"], _NUMBER)
    | dict.fromkeys(["paper_mean_return", "long_return", "short_return"], _NUMBER)
    | dict.fromkeys(["longs", "shorts"], pl.Int64())
)


def publish(folder: StudyFolder, log: RunLog) -> list[dict[str, Any]]:
    """The lead model's book comes first in every file, so a later reader knows which it is."""
    kept = sorted(whole_trials(folder), key=lambda book: book.trial != log.asked[0])
    marked = [book for book in kept if book.details["marked"] and not book.problem]
    tested = [b for b in marked if b.figures["holding_periods"] >= FEWEST_HOLDING_PERIODS]
    evidence = [Evidence(folder.daily(book), book.figures["trades"]) for book in tested]
    judgements = {book.trial: Judgement("too-little-data") for book in marked}
    judgements |= {book.trial: found for book, found in zip(tested, judge(evidence), strict=True)}
    books: list[dict[str, Any]] = []
    trades: list[dict[str, Any]] = []
    for book in kept:
        shared: dict[str, Any] = {"book": book.trial, "settings": _settings(book)}
        shared |= {"outdated": book.trial in log.outdated}
        why = {"no_verdict": None if book.details["marked"] else NO_MARKS}
        books.append(summary_row(book, judgements.get(book.trial)) | shared | why)
        for name, figures in book.details.get("trades", {}).items():
            part = replace(book, trial=part_id(book, name), instrument=name, figures=figures)
            trades.append(summary_row(part, None) | shared | {"set_aside": []})
    write_table([_recommendations(kept[0])], folder.path / "recommendations.csv")
    return write_files(folder, kept, [*books, *trades])


def published_study(folder: StudyFolder, rows: list[dict[str, Any]]) -> SwaptionStudy:
    """From the `rows` of summary.json. Only books with the lead's settings are scored by trade."""
    kept = folder.kept()
    books = [(row, kept[row["trial"]]) for row in rows if row["instrument"] == "book"]
    lead = books[0][1]
    peers = [book for _, book in books if _name(book, lead) == book.strategy and not book.problem]
    scores = [
        {"model": book.strategy, "trade": name} | figures
        for book in peers
        for name, figures in book.details["trades"].items()
    ]
    signals = [
        (book.strategy, name, by_trade[name])
        for book in peers
        for by_trade in [{row["trade"]: row["signal"] for row in book.details["ranking"]}]
        for name in book.details["trades"]
    ]
    t_values = (
        [
            (name, *pair)
            for name, found in book.details["t_statistics"].items()
            for pair in found.items()
        ]
        for book in peers
    )
    return SwaptionStudy(
        as_of=datetime.fromisoformat(books[0][0]["end"]).date(),
        notes=lead.set_aside,
        lead_model=lead.strategy,
        simulated=lead.details["simulated"],
        books=[row | {"strategy": _name(book, lead)} for row, book in books],
        weekly={
            _name(book, lead): folder.daily(book).select("date", "^(gross|net|hold)_return$")
            for _, book in books
            if book.details["marked"] and not book.problem
        },
        scores=pl.DataFrame(scores, _SCORES),
        recommendations=_recommendations(lead),
        signals=pl.DataFrame(
            signals, {"model": _TEXT, "trade": _TEXT, "signal": _NUMBER}, orient="row"
        ),
        t_statistics=pl.DataFrame(
            next(filter(None, t_values), []),
            {"trade": _TEXT, "feature": _TEXT, "t": _NUMBER},
            orient="row",
        ),
        payoffs={name: pl.DataFrame(one) for name, one in lead.details.get("payoffs", {}).items()},
    )


def _settings(book: Kept) -> dict[str, Any]:
    return {key: value for key, value in book.request.items() if key not in ("model", *SOURCES)}


def _name(book: Kept, lead: Kept) -> str:
    """The model, and whatever sets its book apart from the lead's."""
    own, leads = (_settings(b) | {"priced": b.details["marked"]} for b in (book, lead))
    apart = [key for key in leads | own if own.get(key) != leads.get(key)]
    words = (
        f"{len(own[k])} trades" if k == "trades" and k in own else f"{k}={own.get(k, 'default')}"
        for k in apart
    )
    return f"{book.strategy} ({', '.join(words)}; {book.trial[:4]})" if apart else book.strategy


def _recommendations(book: Kept) -> pl.DataFrame:
    ranking = pl.DataFrame(book.details.get("ranking", []), _RANKING)
    return ranking.with_row_index("rank", 1).with_columns(
        pl.col("rank").cast(pl.Int64),
        model=pl.lit(book.strategy),
        date=pl.lit(book.span[1]).cast(pl.Datetime("ns")).dt.date(),
    )
