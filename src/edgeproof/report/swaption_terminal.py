"""A swaption study for a terminal."""

from rich.console import Group, RenderableType

from edgeproof.report.swaption_words import (
    BOOK_COLUMNS,
    BOOK_LEGEND,
    RECOMMENDATION_COLUMNS,
    book_sentence,
    caution,
    ranking_legend,
)
from edgeproof.report.terminal import table, text, verdict_text
from edgeproof.study.swaptions.results import SwaptionStudy

_MOST_TRADES = 10


def swaption_view(study: SwaptionStudy, width: int) -> RenderableType:
    hidden = ["Note", *["Main drivers"] * (width < 125), *["Strike, %"] * (width < 85)]
    shown = [name for name in RECOMMENDATION_COLUMNS if name not in hidden]
    best = study.recommendations.head(_MOST_TRADES).to_dicts()
    ranking = table(
        [], shown, ([RECOMMENDATION_COLUMNS[name](row) for name in shown] for row in best)
    )
    books = table(
        ["Model"],
        ["Verdict", *BOOK_COLUMNS],
        (
            [
                row["strategy"],
                verdict_text(row["verdict"] or "none"),
                *(show(row) for show in BOOK_COLUMNS.values()),
            ]
            for row in study.books
        ),
    )
    sentences = [
        text(f"\n{row['strategy']}. ", "bold") + text(book_sentence(row), "not bold")
        for row in study.books
        if row["strategy"] == study.lead_model or row["verdict"] in ("edge", "failed")
    ]
    noted = study.recommendations.drop_nulls("note").group_by("note", maintain_order=True)
    notes = [
        text(f"{', '.join(trades)}. {note}", "yellow") for note, trades in noted.agg("trade").rows()
    ]
    title = f"The top {len(best)} of {len(study.recommendations)} trades on {study.as_of}"
    return Group(
        text(title, "bold"),
        ranking,
        text(f"\n{ranking_legend(best)}", "dim"),
        *notes,
        text(f"\n{caution(study)}\n", "yellow"),
        books,
        text(f"\n{BOOK_LEGEND}", "dim"),
        *sentences,
    )
