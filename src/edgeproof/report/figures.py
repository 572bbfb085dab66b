"""How each figure is named and written."""

from collections.abc import Callable, Sequence
from typing import Any

Row = dict[str, Any]
UNDEFINED = "\u2013"


def written(value: Any, style: str) -> str:
    return UNDEFINED if value is None else format(value, style)


def moment(iso: str) -> str:
    """To the second. A midnight in no known zone is just a date."""
    return f"{iso[:10]} {iso[11:19]}{' UTC' * iso.endswith('+00:00')}".removesuffix(" 00:00:00")


def percent(value: float | None, sign: str = "+") -> str:
    """With enough places that a small return does not read as zero."""
    return written(value, f"{sign},.{3 if value and abs(value) < 0.001 else 2}%")


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else written(value, ".3f")


def amount(row: Row, key: str, sign: str = "+") -> str:
    """A return; for a series of yields, in basis points of yield."""
    value = row.get(key)
    if row.get("is_yield") and value is not None:
        return f"{1e4 * value:{sign},.1f} bp"
    return percent(value, sign)


def _with_pips(row: Row, kind: str) -> str:
    pips = row.get(f"{kind}_pips")
    return amount(row, f"{kind}_return") + ("" if pips is None else f" ({pips:+,.1f} pips)")


def cost(row: Row, key: str) -> str:
    pips, points = row.get(f"{key}_pips"), row.get(f"{key}_bp")
    if pips is not None:
        return f"{pips:,.2f} pips"
    return UNDEFINED if points is None else f"{points:,.2f} bp"


def _sharpe(row: Row) -> str:
    if row["sharpe"] is None:
        return UNDEFINED
    return f"{row['sharpe']:.2f} ({row['sharpe_low']:.2f} to {row['sharpe_high']:.2f})"


def _hit_rate(row: Row) -> str:
    if row["hit_rate"] is None:
        return UNDEFINED
    return f"{row['hit_rate']:.1%} ({row['hits']:,} of {row['hits'] + row['misses']:,})"


def _from_spikes(row: Row) -> str:
    share = row.get("spike_share")
    return amount(row, "spike_return") + (f" ({share:.0%} of gross)" if share else "")


def _plain(key: str, style: str) -> Callable[[Row], str]:
    return lambda row: written(row.get(key), style)


OVERVIEW: dict[str, Callable[[Row], str]] = {
    "p": lambda row: p_value(row["p_value"]),
    "Trades": _plain("trades", ","),
    "Hit rate": _plain("hit_rate", ".1%"),
    "Gross": lambda row: amount(row, "gross_return"),
    "Net": lambda row: amount(row, "net_return"),
    "Sharpe": _plain("sharpe", ".2f"),
}

BOND_MEASURES = {
    "Sign prediction ratio": "sign_ratio",
    "The same, MACD-adjusted": "adjusted_sign_ratio",
    "A coin, MACD-adjusted": "coin_adjusted_sign_ratio",
    "Ideal profit ratio, gross": "ideal_profit_ratio",
    "Ideal profit ratio, net": "net_ideal_profit_ratio",
    "Net, over the curve": "curve_ideal_profit_ratio",
}

DETAILS: dict[str, dict[str, Callable[[Row], str]]] = {
    "Return": {
        "Before costs": lambda row: _with_pips(row, "gross"),
        "After costs": lambda row: _with_pips(row, "net"),
        "Filled one bar later": lambda row: amount(row, "late_net_return"),
        "Made on spikes": _from_spikes,
        "A year, after costs": lambda row: amount(row, "annual_return"),
        "Buy and hold, before costs": lambda row: amount(row, "buy_and_hold_return"),
        "Cost of a round trip": lambda row: cost(row, "cost"),
        "Break-even cost": lambda row: cost(row, "break_even_cost"),
    },
    "Risk": {
        "Sharpe (95% interval)": _sharpe,
        "Sortino": _plain("sortino", ".2f"),
        "Calmar": _plain("calmar", ".2f"),
        "Maximum drawdown": lambda row: amount(row, "max_drawdown", ""),
        "Longest drawdown, calendar days": _plain("max_drawdown_days", ","),
        "Trading days out of sample": _plain("days", ","),
        "Spikes in those days": _plain("spikes", ","),
    },
    "Trading": {
        "Decisions": _plain("decisions", ","),
        "Hit rate": _hit_rate,
        "p of direction (Pesaran-Timmermann)": lambda row: p_value(row["direction_p"]),
        "Decisions with no move": _plain("unchanged_share", ".1%"),
        "Trades": _plain("trades", ","),
        "Trades that won": _plain("winning_rate", ".1%"),
        "Profit factor": _plain("profit_factor", ".2f"),
    },
    "Evidence, corrected for all trials": {
        "p, after costs": lambda row: p_value(row["p_mean"]),
        "p, without buy and hold": lambda row: p_value(row["p_without_market"]),
        "p, of its timing": lambda row: p_value(row["p_timing"]),
        "p, without the rollover": lambda row: p_value(row["p_without_rollover"]),
        "p, before costs": lambda row: p_value(row["p_gross"]),
        "Deflated Sharpe ratio": _plain("deflated_sharpe", ".2f"),
        "Smallest Sharpe detectable": _plain("detectable_sharpe", ".1f"),
    },
    "The bond paper's measures, which rank nothing": {
        name: _plain(key, ".3f") for name, key in BOND_MEASURES.items()
    },
}


def strategy_names(rows: Sequence[Row]) -> list[str]:
    """Each trial's SPEC, with the settings that tell it from others of the same SPEC and data."""
    twins: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        twins.setdefault((row["instrument"], row["strategy"]), []).append(row)
    names = []
    for row in rows:
        group, own = twins[row["instrument"], row["strategy"]], row["settings"]
        keys = dict.fromkeys(key for twin in group for key in twin["settings"])
        differing = [
            k for k in keys if any(twin["settings"].get(k) != own.get(k) for twin in group)
        ]
        marks = [
            f"{key} {str(own[key]).split('T00:00:00')[0]}" if key in own else f"no {key} given"
            for key in differing
        ]
        if sum(twin["settings"] == own for twin in group) > 1:
            marks.append(f"trial {row['trial'][:6]}")
        names.append(row["strategy"] + (f" ({', '.join(marks)})" if marks else ""))
    return names


def overview_legend(rows: Sequence[Row]) -> str:
    starts, ends = ({row[key][:10] for row in rows} for key in ("start", "end"))
    alike = len(starts) == len(ends) == 1
    words = (
        f"Out of sample {'from' if alike else 'on spans within'} {min(starts)} to {max(ends)}. "
        "Returns are totals, and Sharpe is yearly. Net and Sharpe are after costs."
    )
    if any(row.get("is_yield") for row in rows):
        words += (
            " Returns in bp are of yield: a position of +1, as in buy-and-hold, gains when the "
            "yield rises, so it is short the bond."
        )
    return words


def best_first(rows: Sequence[Row]) -> list[int]:
    """The rows' indices by verdict, then by the evidence for an edge."""
    order = ["edge", "costs-eat-it", "no-edge", None, "too-little-data", "looks-ahead", "failed"]

    def rank(index: int) -> tuple[int, float, float]:
        row = rows[index]
        sharpe = -1e9 if row["sharpe"] is None else row["sharpe"]
        # Near 1, a corrected p no longer tells a winner from a loser.
        return order.index(row["verdict"]), min(row["p_value"] or 1.0, 0.95), -sharpe

    return sorted(range(len(rows)), key=rank)
