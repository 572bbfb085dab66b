"""A study for a terminal."""

from collections.abc import Sequence

from rich.console import Group, RenderableType

from edgeproof.report.data_warnings import data_warnings
from edgeproof.report.figures import (
    OVERVIEW,
    overview_legend,
    strategy_names,
    verdict_name,
    with_twins,
)
from edgeproof.report.sentences import study_remarks, verdict_sentence, worth_telling
from edgeproof.report.swaption_words import (
    RECOMMENDATION_COLUMNS,
    caution,
    ranking_legend,
    ranking_rows,
)
from edgeproof.report.terminal.console import table, text, verdict_text
from edgeproof.study.judge import best_first
from edgeproof.study.store.results import Recommendation, TrialResult

_MOST_TRIALS = 25
_MOST_TRADES = 10
_WIDE = 110
_VERY_WIDE = 160
"""A terminal needs these many characters to show the columns that matter less."""


def study_view(results: Sequence[TrialResult], width: int) -> RenderableType:
    """Show a table of the best trials, and the verdicts that are worth a sentence."""
    order = best_first(results)
    told = worth_telling(results, order)
    named = with_twins(results, [*order[:_MOST_TRIALS], *told])
    names = dict(zip(named, strategy_names([results[place] for place in named]), strict=True))
    shown = [name for name in OVERVIEW if width >= _WIDE or name not in ("Gross", "Won")]
    overview = table(
        ["Instrument", "Strategy"],
        ["Verdict", *shown],
        (
            [
                results[index].instrument,
                names[index],
                verdict_text(verdict_name(results[index])),
                *(OVERVIEW[name](results[index]) for name in shown),
            ]
            for index in order[:_MOST_TRIALS]
        ),
    )
    more = ""
    if len(order) > _MOST_TRIALS:
        more = f"These are the best {_MOST_TRIALS} of {len(order):,} trials. "
    parts = [text(f"\n{more}{overview_legend(results)}", "dim")]
    parts += [
        text(f"\n{names[index]} on {results[index].instrument}. ", "bold")
        + text(verdict_sentence(results[index]), "not bold")
        for index in told
    ]
    parts += [text(f"\n{line}") for line in study_remarks(results)]
    if len(told) < len(results):
        parts.append(text("\nThe report explains more of the verdicts.", "dim"))
    if warnings := data_warnings(results):
        parts.append(text("\n" + "\n".join(warnings), "yellow"))
    return Group(overview, *parts)


def ranking_view(lead: TrialResult, trades: Sequence[Recommendation], width: int) -> RenderableType:
    """Show the top trades of the leading swaption book, with any notes on them."""
    hidden = ["Note", "Vega, bp", "Theta, bp", "Correlation -0.02, bp"]
    if width < _VERY_WIDE:
        hidden.append("Main drivers")
    if width < _WIDE:
        hidden += ["Strike, %", "Value, bp"]
    shown = [name for name in RECOMMENDATION_COLUMNS if name not in hidden]
    best = trades[:_MOST_TRADES]
    noted: dict[str, list[str]] = {}
    for trade in trades:
        if trade.note:
            noted.setdefault(trade.note, []).append(trade.trade)
    return Group(
        text(f"The top {len(best)} of {len(trades)} trades on {str(lead.end)[:10]}", "bold"),
        table([], ["Rank", *shown], ranking_rows(best, shown)),
        text(f"\n{ranking_legend(best)}", "dim"),
        *(text(f"{', '.join(names)}. {note}", "yellow") for note, names in noted.items()),
        text(f"\n{caution(lead)}\n", "yellow"),
    )
