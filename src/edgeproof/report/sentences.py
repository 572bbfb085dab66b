"""Each verdict in plain words."""

from collections import Counter

from edgeproof.evaluation.verdict import FEWEST_ACTIVE_DAYS, FEWEST_DAYS, FEWEST_TRADES, LEVEL
from edgeproof.report.figures import Row, amount, best_first, cost, p_value
from edgeproof.study.wording import counted

_MUCH_OF_A_PROFIT = 0.25
_MOST_TOLD = {"edge": 8, "costs-eat-it": 4, "no-edge": 3}


def verdict_sentence(row: Row) -> str:
    outdated = " This is from earlier data or an earlier edgeproof: run it again."
    return _sentence(row) + _owed_to_spikes(row) + (outdated if row["outdated"] else "")


def _sentence(row: Row) -> str:
    verdict = row["verdict"]
    if verdict == "failed":
        return f"It failed: {row['error']}"
    if verdict == "looks-ahead":
        return f"It looks ahead, so it has no result. {row['error']}"
    costs = "after costs" + " and before carry" * row["before_carry"]
    result = (
        f"returned {amount(row, 'net_return')} {costs} in {counted(row['days'], 'trading day')}"
    )
    if verdict is None:
        return f"A yardstick, shown and not tested: it {result}."
    if verdict == "too-little-data":
        return (
            f"Too little data to judge: {counted(row['trades'], 'trade')} in "
            f"{counted(row['days'], 'day')} out of sample, where a verdict needs {FEWEST_TRADES} "
            f"trades and {FEWEST_DAYS} days.{_why_so_few(row)}"
        )
    tries = row["corrected_for"]
    allowing = f", allowing for {tries:,} trials" if tries > 1 else ""
    if verdict == "edge":
        return (
            f"The edge is real on this data: it {result}, which luck is unlikely to explain "
            f"({p_words(row['p_value'])}{allowing})."
        )
    if verdict == "costs-eat-it":
        return (
            f"There is an edge before costs ({amount(row, 'gross_return')}, "
            f"{p_words(row['p_gross'])}{allowing}), but costs eat it: it {result}. A round trip "
            f"earns {cost(row, 'break_even_cost')} and costs {cost(row, 'cost')}."
        )
    return f"No edge was found: it {result}{_why_not(row, allowing)}.{_reach(row)}"


def _owed_to_spikes(row: Row) -> str:
    profit = {"edge": "net_return", "costs-eat-it": "gross_return"}.get(row["verdict"])
    gain = row.get("spike_return")
    if not (profit and gain and gain >= _MUCH_OF_A_PROFIT * row[profit] > 0):
        return ""
    return (
        f" But {amount(row, 'spike_return')}, or {gain / row[profit]:.0%} of the profit "
        f"{'after' if profit == 'net_return' else 'before'} costs, came from dealing on spikes: "
        "jumps that reversed at once, at prices that may never have been on offer."
    )


def p_words(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {p_value(value)}"


def _why_so_few(row: Row) -> str:
    if not row["decisions"]:
        bare = " A size with no unit is a price: add pip or bp." * row["clock"][-1].isdigit()
        return f" It decides at the end of {row['clock']}, and none ended out of sample.{bare}"
    if 2 * row["undecided"] > row["decisions"]:
        needed = counted(row["warm_up"], "bar" if row.get("bars") else "move")
        return (
            f" It mostly had too little history to learn from: it needs at least {needed} before "
            "a fit. Give more data, a later --start or a shorter --refit."
        )
    if row["trades"] >= FEWEST_TRADES and row["days"] >= FEWEST_DAYS:
        return (
            f" It was in the market on only {row['active_days']} of those days, and needs "
            f"{FEWEST_ACTIVE_DAYS}."
        )
    return " Give more data, or an earlier --start."


def _why_not(row: Row, allowing: str) -> str:
    if row["p_mean"] is None:
        return ", and its daily returns do not vary, so they cannot be tested"
    if row["net_return"] <= 0:
        return ""
    if row["p_mean"] > LEVEL:
        return f", which luck could explain ({p_words(row['p_value'])}{allowing})"
    if row["p_without_market"] > LEVEL:
        return f", but its exposure to buy-and-hold could explain that ({p_words(row['p_value'])})"
    if row["p_timing"] > LEVEL:
        return f", but luck in its timing could explain that ({p_words(row['p_value'])})"
    return ", but that rests on gains across the rollover, which carry would offset; give --carry"


def _reach(row: Row) -> str:
    sharpe, volatility = row["detectable_sharpe"], row["annual_volatility"]
    if sharpe is None or not volatility:
        return ""
    yearly = amount(row | {"reach": sharpe * volatility}, "reach", "")
    return (
        f" This much data could have shown an edge from a Sharpe ratio of about {sharpe:.1f}, "
        f"or {yearly} a year."
    )


def set_aside_lines(rows: list[Row]) -> list[str]:
    """Instruments of one file often lose the same rows, and then share a line."""
    instruments: dict[str, dict[str, None]] = {}
    for row in rows:
        for line in row["set_aside"]:
            instruments.setdefault(line, {})[row["instrument"]] = None
    return [f"{', '.join(names)}: {line}" for line, names in instruments.items()]


def worth_telling(rows: list[Row]) -> list[int]:
    """Best first: every error, and the best few of each verdict. The rest read much alike."""
    told, counts = [], Counter[str | None]()
    for index in best_first(rows):
        verdict = rows[index]["verdict"]
        counts[verdict] += 1
        if rows[index]["error"] or counts[verdict] <= _MOST_TOLD.get(verdict, 2):
            told.append(index)
    return told
