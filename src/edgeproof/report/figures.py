"""How each figure is written."""

from collections.abc import Callable, Collection, Sequence

from edgeproof.performance.bond_paper import BOND_PAPER
from edgeproof.stats.figures import Figure, figures_of
from edgeproof.strategies.registry import BOND_FORECASTERS
from edgeproof.strategies.specs import absolute_folder
from edgeproof.study.store.results import TrialResult

UNDEFINED = "\u2013"
_GROUPS = ("Return", "Risk", "Trading")
_MOST_TWINS_MARKED = 50
"""Trials that only their ids tell apart are marked with those, unless there are this many."""
_LEGENDS = {
    "yield": "Returns in bp are of yield: a position of +1, as in buy-and-hold, gains when the "
    "yield rises, so it is short the bond.",
    "vol": "A book deals every trade each week at the next day's quotes, sized by its signal and "
    "gross vega. Its profit is in basis points of normal vol, with a full book's gross vega as 1.",
}


def written(value: object, style: str) -> str:
    return UNDEFINED if value is None else format(value, style)


def moment(iso: str) -> str:
    """Write an ISO time to the second. A midnight in no known zone is just a date."""
    text = f"{iso[:10]} {iso[11:19]}"
    return f"{text} UTC" if iso.endswith("+00:00") else text.removesuffix(" 00:00:00")


def percent(value: float | None, sign: str = "+") -> str:
    """Write a percentage, with enough places that a small return does not read as zero."""
    return written(value, f"{sign},.{3 if value and abs(value) < 0.001 else 2}%")


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else written(value, ".3f")


def amount(result: TrialResult, value: float | None, sign: str = "+") -> str:
    """Write a return in the trial's own unit."""
    if value is not None and result.unit == "money":
        return f"{value:{sign},.2f}"
    if value is None or result.unit not in ("yield", "vol"):
        return percent(value, sign)
    if result.unit == "yield":
        return f"{1e4 * value:{sign},.1f} bp"
    return f"{1e4 * value:{sign},.2f} bp of vol"


def cost(pips: float | None, points: float | None) -> str:
    """Write a cost in pips if it has them, and otherwise in basis `points`."""
    if pips is not None:
        return f"{pips:,.2f} pips"
    return UNDEFINED if points is None else f"{points:,.2f} bp"


def _shown(result: TrialResult, key: str, figure: Figure) -> str:
    """Write one figure in its style, with any others that go beside it."""
    value = getattr(result, key)
    if figure.style == "cost":
        return cost(getattr(result, key.replace("_bp", "_pips")), value)
    if figure.style in ("return", "size"):
        pips = getattr(result, key.replace("_return", "_pips"), None) if "_return" in key else None
        text = amount(result, value, "+" if figure.style == "return" else "")
        return text if pips is None else f"{text} ({pips:+,.1f} pips)"
    text = p_value(value) if figure.style == "p" else written(value, figure.style)
    if key == "sharpe":
        return f"{text} ({result.sharpe_low:.2f} to {result.sharpe_high:.2f})"
    if key == "hit_rate":
        return f"{text} ({result.hits:,} of {(result.hits or 0) + (result.misses or 0):,})"
    return text


def is_bond_forecaster(result: TrialResult) -> bool:
    return (result.family or "").lower() in BOND_FORECASTERS


def figure_groups(result: TrialResult) -> dict[str, dict[str, str]]:
    """Write every figure that a trial has and that a report lists, by group and title."""
    groups: dict[str, dict[str, str]] = {name: {} for name in _GROUPS}
    for key, figure in figures_of(TrialResult).items():
        relevant = figure.group != BOND_PAPER or is_bond_forecaster(result)
        if figure.title and relevant and getattr(result, key) is not None:
            is_weekly = key == "days" and result.unit == "vol"
            title = "Weeks out of sample" if is_weekly else figure.title
            groups.setdefault(figure.group, {})[title] = _shown(result, key, figure)
    return {name: figures for name, figures in groups.items() if figures}


OVERVIEW: dict[str, Callable[[TrialResult], str]] = {
    "p": lambda result: p_value(result.p_value),
    "Trades": lambda result: written(result.trades, ","),
    "Won": lambda result: written(result.winning_rate, ".0%"),
    "Gross": lambda result: amount(result, result.gross_return).removesuffix(" of vol"),
    "Net": lambda result: amount(result, result.net_return).removesuffix(" of vol"),
    "Sharpe": lambda result: written(result.sharpe, ".2f"),
}


def verdict_name(result: TrialResult) -> str:
    return result.verdict or ("benchmark" if result.yardstick else "none")


def without_folder(spec: str) -> str:
    """Give a SPEC less its file's folder, if that is an absolute path."""
    return spec.removeprefix(absolute_folder(spec))


def with_twins(results: Sequence[TrialResult], places: Sequence[int]) -> list[int]:
    """Follow some places with those of the trials that their names must tell them from."""
    names = {(results[place].instrument, results[place].strategy) for place in places}
    twins = (
        place
        for place, result in enumerate(results)
        if (result.instrument, result.strategy) in names
    )
    return list(dict.fromkeys([*places, *twins]))


def strategy_names(results: Sequence[TrialResult], in_columns: Collection[str] = ()) -> list[str]:
    """Give each trial's SPEC, with the settings that tell it from others of its SPEC and data.

    Settings that a table shows `in_columns` are left out.
    """
    twins: dict[tuple[str, str], list[TrialResult]] = {}
    for result in results:
        twins.setdefault((result.instrument, result.strategy), []).append(result)
    differing = {name: _differing_settings(group) for name, group in twins.items()}
    names = []
    for result in results:
        name = result.instrument, result.strategy
        settings = result.settings
        keys = dict.fromkeys([*differing[name], *(settings.keys() & {"select"})])
        marks = [
            _setting(key, settings[key]) if key in settings else f"no {key} given"
            for key in keys
            if key not in in_columns or isinstance(settings.get(key), list)
        ]
        group = twins[name]
        if len(group) < _MOST_TWINS_MARKED and sum(twin.settings == settings for twin in group) > 1:
            marks.append(f"trial {result.trial[:6]}")
        names.append(result.strategy + (f" ({', '.join(marks)})" if marks else ""))
    return names


def _differing_settings(results: Sequence[TrialResult]) -> list[str]:
    if len(results) == 1:
        return []
    keys = dict.fromkeys(key for result in results for key in result.settings)
    return [key for key in keys if len({str(result.settings.get(key)) for result in results}) > 1]


def _setting(key: str, value: object) -> str:
    if isinstance(value, list):
        return f"{len(value)} {key}" if len(value) > 3 else f"{key} {'|'.join(map(str, value))}"
    return f"{key} {str(value).split('T00:00:00')[0]}"


def overview_legend(results: Sequence[TrialResult]) -> str:
    """Say what span the table of trials covers, and what its returns are in."""
    starts = {result.start[:10] for result in results if result.start}
    ends = {result.end[:10] for result in results if result.end}
    if not (starts and ends):
        return ""
    alike = len(starts) == len(ends) == 1
    currencies = sorted({result.currency or "" for result in results if result.unit != "vol"})
    money = f" in {currencies[0]}" if len(currencies) == 1 and currencies[0] else ""
    money = " in each trial's own currency" if len(currencies) > 1 else money
    words = (
        f"Out of sample {'from' if alike else 'on spans within'} {min(starts)} to {max(ends)}. "
        f"Returns are totals{money}, and Sharpe is yearly. Net and Sharpe are after costs."
    )
    if all(result.imported for result in results):
        words = (
            f"From {min(starts)} to {max(ends)}. Returns are totals{money}, and Sharpe is yearly."
        )
    units = {result.unit for result in results}
    return " ".join([words, *(legend for unit, legend in _LEGENDS.items() if unit in units)])
