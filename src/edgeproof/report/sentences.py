"""Each verdict in plain words."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from edgeproof.report.figures import amount, cost, p_value, without_folder
from edgeproof.settings.messages import counted
from edgeproof.stats.bootstrap import LEVEL
from edgeproof.stats.verdict import (
    FEWEST_ACTIVE_DAYS,
    FEWEST_BETS,
    FEWEST_DAYS,
    FEWEST_SLOW_BETS,
    LONG_IN_THE_MARKET,
)
from edgeproof.study.store.results import TrialResult

_MUCH_OF_A_PROFIT = 0.25
"""Gains on spikes are mentioned once they are this share of the profit."""
_MOST_GRIDS_TOLD = 3
_MOST_YEARS_TOLD = 99
"""The further history that would settle a trial is mentioned only if it is shorter than this."""
_DAILY_PERIODS = 100
"""Returns with more periods than this in a year are called daily."""
_NO_KNOWN_WARM_UP = 2**61
"""A user's own features may look back any way."""
_MOST_TOLD = {
    "edge": 8,
    "unproven": 4,
    "costs-eat-it": 4,
    "no-edge": 3,
    "failed": 10,
    "looks-ahead": 10,
}
"""How many trials of each verdict get a sentence of their own."""


def verdict_sentence(result: TrialResult) -> str:
    """Say what a trial's verdict is and why, with whatever else its reader should know."""
    text = (
        _sentence(result)
        + _beside_the_book(result)
        + users_word(result)
        + _of_its_looks(result)
        + holdout_sentence(result)
        + _of_a_blend(result)
        + _owed_to_spikes(result)
        + _order_within_bars(result)
        + _of_the_account(result)
        + _of_an_import(result)
    )
    if result.outdated:
        text += " This is from earlier data or an earlier edgeproof: run it again."
    return text


def users_word(result: TrialResult) -> str:
    if not result.ruled_out:
        return ""
    return f" You ruled out {', '.join(result.ruled_out)}, so the verdict takes your word for that."


def _beside_the_book(result: TrialResult) -> str:
    """Say how a trial stands beside the book that the user holds."""
    if result.against is None:
        return ""
    text = ""
    if result.against_sharpe_with is not None:
        text = (
            f" Its correlation with {result.against} is {result.against_correlation:.2f}. That "
            f"book's Sharpe ratio is {result.against_sharpe:.2f} alone, and "
            f"{result.against_sharpe_with:.2f} with this trial at equal risk."
        )
    if result.against_days != result.days:
        text += (
            f" The returns of {result.against} cover {result.against_days:,} of its "
            f"{counted(result.days or 0, 'day')}. Its gains on the rest earn it no credit."
        )
    return text


def holdout_sentence(result: TrialResult) -> str:
    """Say what a trial made in the hold-out, if that has been opened for it."""
    if not result.holdout_opened:
        return ""
    if result.holdout_days is None:
        return f" It looks ahead in the hold-out. {result.holdout_reason}"
    text = (
        f" In the hold-out, from {(result.sealed_from or '')[:10]}, it returned "
        f"{amount(result, result.holdout_return)} over {counted(result.holdout_days, 'day')}"
    )
    if result.holdout_verdict is None:
        return f"{text}."
    chance = "" if result.holdout_p is None else f" ({p_words(result.holdout_p)})"
    reason = f" {result.holdout_reason}" if result.holdout_reason else ""
    return f"{text}, and its verdict there is {result.holdout_verdict}{chance}.{reason}"


def _of_a_blend(result: TrialResult) -> str:
    table = result.correlations or {}
    pairs = [(table[a][b], a, b) for a, b in combinations(table, 2) if b in table[a]]
    if not pairs:
        return ""
    highest, *names = max(pairs)
    if len(pairs) == 1:
        return f" Its two strategies have a correlation of {highest:.2f}."
    return (
        f" The correlations of its strategies run from {min(pairs)[0]:.2f} to {highest:.2f}, "
        f"which is that of {' and '.join(map(without_folder, names))}."
    )


def _of_its_looks(result: TrialResult) -> str:
    if result.looks < 2 or result.p_value is None:
        return ""
    return f" This is look {result.looks:,} as its data has grown, and the test allows for that."


def _of_the_account(result: TrialResult) -> str:
    """Say what the size of the account does to a backtest, and whether its currencies are known."""
    text = ""
    if result.instruments and result.unit == "price" and not result.currency:
        text += " It adds up local returns: state each currency in `instruments` to convert them."
    if result.rounding_cost is not None:
        effect = "cost" if result.rounding_cost >= 0 else "happened to add"
        text += (
            f" With a capital of {result.capital:,.0f}, whole lots {effect} "
            f"{amount(result, abs(result.rounding_cost), '')}."
        )
    if result.impact_cost is not None:
        text += f" Market impact took {amount(result, result.impact_cost, '')}"
        capacity = float(f"{result.capacity or 0:.2g}")
        halving = f", and would halve the profit at a capital of {capacity:,.0f}"
        text += f"{halving}." if result.capacity else "."
    if result.max_margin is not None:
        text += f" Margin took up to {result.max_margin:.0%} of the capital"
        text += ", which is more than the account has." if result.max_margin > 1 else "."
    return text


def _of_an_import(result: TrialResult) -> str:
    said = ""
    if result.net_profit is not None:
        money = f"{result.net_profit:+,.2f} {result.currency or ''}".strip()
        base = f", on a capital of {result.capital:,.2f}" if result.capital else ""
        trades = counted(result.trades or 0, "closed trade")
        said = f" Its {trades} made {money} after all charges{base}."
    if result.open_trades:
        are = "is" if result.open_trades == 1 else "are"
        worth = "" if result.open_profit is None else f", at {result.open_profit:+,.2f}"
        said += f" {result.open_trades:,} more {are} still open{worth}."
    if "p_without_market" in (result.skipped_tests or ()) and not result.against:
        said += " It was not tested against buy-and-hold, as no market's returns were given."
    if result.imported and result.corrected_for:
        survives = f"about {result.survives_tries:,}" if result.survives_tries else "none"
        tries = "1 try" if result.corrected_for == 1 else f"{result.corrected_for:,} tries"
        said += f" The test allows for {tries}, and it would survive {survives}."
    return said


def study_remarks(results: Sequence[TrialResult]) -> list[str]:
    """List the remarks that hold for several trials at once."""
    lines = _of_overfitting(results) + _of_the_audit(results)
    if sealed := next((result.sealed_from for result in results if result.sealed_from), None):
        opened = sum(bool(result.holdout_opened) for result in results)
        but = f", but has been opened for {counted(opened, 'trial')}" if opened else ""
        lines.append(
            f"The data from {sealed[:10]} on is sealed{but}. "
            "To open it for a trial, run edgeproof confirm."
        )
    if any(result.imported for result in results):
        lines.append(
            "For results made elsewhere, edgeproof can't check for look-ahead, or whether the "
            "fills and costs could have been had. If more tries were made than it allows for, give "
            "their number with `tries`."
        )
    return lines


def _of_overfitting(results: Sequence[TrialResult]) -> list[str]:
    grids = {
        (None if result.imported else result.family, result.instrument): result.overfit_probability
        for result in results
        if result.overfit_probability is not None
    }
    told = [
        f"for {f'{without_folder(family)} on ' if family else ''}{instrument} is {chance:.0%}"
        for (family, instrument), chance in list(grids.items())[:_MOST_GRIDS_TOLD]
    ]
    meaning = "that often, the best try on half the days is below the median on the other half"
    sentence = f"The probability of backtest overfitting {', and '.join(told)}: {meaning}."
    return [sentence] if told else []


def _of_the_audit(results: Sequence[TrialResult]) -> list[str]:
    audited = Counter(result.audited for result in results)
    if not audited[False]:
        return []
    return [
        f"{audited[True]:,} of the {counted(audited[True] + audited[False], 'trial')} of your code "
        f"{'was' if audited[True] == 1 else 'were'} audited for look-ahead. No other can be an "
        "edge until it has been."
    ]


def _outcome(result: TrialResult, days: int) -> str:
    """Say what a trial returned and over how long, in words that follow "it"."""
    made = amount(result, result.net_return)
    if result.currency:
        made += f" in {result.currency}"
    if result.imported:
        costs = "as given"
    elif result.before_carry:
        costs = "after costs and before carry"
    else:
        costs = "after costs"
    if result.unit == "vol":
        return f"returned {made} {costs}, over {counted(days, 'week')}, at model prices"
    is_daily = not result.periods_per_year or result.periods_per_year > _DAILY_PERIODS
    return f"returned {made} {costs}, over {counted(days, 'trading day' if is_daily else 'period')}"


def _sentence(result: TrialResult) -> str:
    verdict = result.verdict
    if verdict == "failed":
        return f"It failed: {result.error}"
    if verdict == "looks-ahead":
        return f"It looks ahead, so it has no result. {result.error}"
    if result.no_verdict or result.days is None:
        return f"It has no verdict. {result.no_verdict or ''}".strip()
    outcome = _outcome(result, result.days)
    if verdict is None:
        return f"A benchmark, shown and not tested: it {outcome}."
    if verdict == "too-little-data":
        return f"Too little data to judge: {_why_so_few(result)}"
    tries = result.corrected_for or 1
    allowing = f", allowing for {tries:,} trials" if tries > 1 else ""
    if verdict == "edge":
        return (
            f"The edge is real on this data: it {outcome}, which luck is unlikely to explain "
            f"({p_words(result.p_value)}{allowing})."
        )
    if verdict == "unproven":
        reads = f" It reads {', '.join(result.unaudited_data)}." if result.unaudited_data else ""
        return (
            f"Unproven: it {outcome}, which luck is unlikely to explain ({p_words(result.p_value)}"
            f"{allowing}), but a holder may not have been paid it. {result.reason}{reads}"
        )
    if verdict == "costs-eat-it":
        text = (
            f"There is an edge before costs ({amount(result, result.gross_return)}, "
            f"{p_words(result.p_gross)}{allowing}), but costs eat it: it {outcome}."
        )
        if result.cost_bp is not None:
            earns = cost(result.break_even_cost_pips, result.break_even_cost_bp)
            costs = cost(result.cost_pips, result.cost_bp)
            text += f" A round trip earns {earns} and costs {costs}."
        return text
    return f"No edge was found: it {outcome}{_why_not(result, allowing)}.{_reach(result)}"


def _owed_to_spikes(result: TrialResult) -> str:
    """Say how much of a significant profit came from spikes, if that is much of it."""
    if result.verdict in ("edge", "unproven"):
        profit = result.net_return
        when = "after"
    elif result.verdict == "costs-eat-it":
        profit = result.gross_return
        when = "before"
    else:
        return ""
    gain = result.spike_return
    if not (profit and gain and gain >= _MUCH_OF_A_PROFIT * profit > 0):
        return ""
    return (
        f" {amount(result, gain)}, or {gain / profit:.0%} of the profit "
        f"{when} costs, came from dealing on spikes: jumps that reversed "
        "at once, at prices that may never have been on offer."
    )


def _order_within_bars(result: TrialResult) -> str:
    """Ask for finer data if the best case within bars gains over a deviation of the return."""
    net = result.net_return or 0.0
    best_case = result.hopeful_net_return
    years = (result.days or 0) / (result.periods_per_year or 1)
    deviation = (result.annual_volatility or 0.0) * years**0.5
    if result.verdict == "edge" or best_case is None or not best_case - net > deviation > 0:
        return ""
    return (
        f" In {counted(result.ambiguous_bars or 0, 'bar')} the order of the high and the low is "
        "unknown, and the worse is assumed. The better would give "
        f"{amount(result, best_case)}, so give finer data."
    )


def p_words(value: float | None) -> str:
    return "p < 0.001" if value is not None and value < 0.001 else f"p = {p_value(value)}"


def _why_so_few(result: TrialResult) -> str:
    """Say what a trial with too little data lacks, and what would give it more."""
    bets = result.bets if result.bets is not None else result.active_days or 0
    days = result.days or 0
    if result.holding_periods is not None:
        return (
            f"{counted(result.trades or 0, 'trade')} over {result.holding_periods:.1f} holding "
            f"periods, where a verdict needs 3 periods, {FEWEST_BETS} trades, and "
            f"{FEWEST_ACTIVE_DAYS} weeks in the market."
        )
    counts = (
        f"{counted(bets, 'independent bet')} in {counted(days, 'day')} out of sample, where a "
        f"verdict needs {FEWEST_BETS} bets and {FEWEST_DAYS} days."
    )
    if result.clock:
        counts += f" With {LONG_IN_THE_MARKET} days in the market, {FEWEST_SLOW_BETS} bets will do."
    if result.decisions == 0:
        bare = " A size with no unit is a price: add pip or bp." if result.bars is None else ""
        return (
            f"{counts} It decides at the end of {result.clock}, and none ended out of sample.{bare}"
        )
    if 2 * (result.undecided or 0) > (result.decisions or 0):
        if (result.warm_up or 0) > _NO_KNOWN_WARM_UP:
            return (
                f"{counts} It mostly had no fit, or no whole row of features. Check that no "
                "feature is always missing or infinite, or give more data or a later `start`."
            )
        needed = counted(result.warm_up or 0, "bar" if result.bars else "move")
        return (
            f"{counts} It mostly had too little history to learn from: it needs at least {needed} "
            "before a fit. Give more data, a later `start` or a shorter `refit`."
        )
    if bets >= FEWEST_BETS and days >= FEWEST_DAYS:
        return (
            f"it was in the market on only {result.active_days} days, and needs "
            f"{FEWEST_ACTIVE_DAYS}."
        )
    return f"{counts} Give more data" + (", or an earlier `start`." if result.clock else ".")


def _why_not(result: TrialResult, allowing: str) -> str:
    """Say which test a trial with no edge failed, as a clause that follows its outcome."""
    if result.p_mean is None:
        return ", and its daily returns do not vary, so they cannot be tested"
    if (result.net_return or 0) <= 0:
        return ""
    if result.p_mean > LEVEL:
        return f", which luck could explain ({p_words(result.p_value)}{allowing})"
    if (result.p_without_market or 0) > LEVEL:
        return f", but its exposure to buy-and-hold could explain that ({p_words(result.p_value)})"
    if (result.p_against or 0) > LEVEL:
        exposure = f"its exposure to {result.against}"
        return f", but {exposure} could explain that ({p_words(result.p_value)})"
    return f", but luck in its timing could explain that ({p_words(result.p_value)})"


def _reach(result: TrialResult) -> str:
    """Say how small an edge the data could have shown, and how much more would settle it."""
    sharpe = result.detectable_sharpe
    volatility = result.annual_volatility
    if sharpe is None or not volatility:
        return ""
    text = (
        f" This much data could have shown an edge from a Sharpe ratio of about {sharpe:.1f}, "
        f"or {amount(result, sharpe * volatility, '')} a year."
    )
    years = result.more_years_needed
    if years and years < _MOST_YEARS_TOLD:
        text += f" If it went on as it has, about {years:.2g} more years would settle it."
    return text


def worth_telling(results: Sequence[TrialResult], order: Sequence[int]) -> list[int]:
    """Keep from an `order` of places the best few of each verdict, and any opened hold-out."""
    told = []
    counts = Counter[str | None]()
    for index in order:
        verdict = results[index].verdict
        counts[verdict] += 1
        if counts[verdict] <= _MOST_TOLD.get(verdict or "", 2) or results[index].holdout_opened:
            told.append(index)
    return told
