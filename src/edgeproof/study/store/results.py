"""A trial's result: its settings, its figures and its verdict, as typed fields."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Literal

from edgeproof.engine.diagnostics import Diagnostic, PaperFigures
from edgeproof.performance.bond_paper import BondFigures
from edgeproof.stats.figures import figure
from edgeproof.stats.held_book import AgainstFigures
from edgeproof.stats.measures import DirectionFigures, ReturnFigures, TradeFigures
from edgeproof.stats.verdict import Judgement, Verdict
from edgeproof.strategies.specs import Scalar


@dataclass(frozen=True)
class Share:
    """One instrument's part of a portfolio's result."""

    instrument: str
    """The instrument's name."""
    trades: int
    """The number of trades in the instrument."""
    gross_return: float
    """What the instrument adds to the portfolio's return before costs."""
    net_return: float
    """What the instrument adds to the portfolio's return after costs."""
    cost: float
    """The instrument's costs: `gross_return` less `net_return`."""
    profit_share: float | None
    """The instrument's net return over the portfolio's. It is far beyond 1 where the instruments'
    gains and losses nearly cancel, so compare them by `net_return`."""
    cost_share: float | None
    """The instrument's costs as a share of the portfolio's."""
    mean_exposure: float
    """The mean position in the instrument, as a share of the capital. A short counts below zero."""


@dataclass(frozen=True, kw_only=True)
class MarketFigures:
    correlations: dict[str, dict[str, float]] | None = figure(
        "For a blend, the correlation between the daily returns of each pair of its strategies."
    )
    currency: str | None = figure(
        "The currency of the returns. It is null if neither the data nor an option states one."
    )
    unit: Literal["price", "yield", "vol", "money"] | None = figure(
        "What the returns measure: `price` for a share of the notional, `yield` or `vol` for a "
        "change in a yield or a normal vol as a fraction, or `money`."
    )
    is_yield: bool | None = figure(
        "Whether the trial trades a yield, so that a position of +1 gains as the yield rises."
    )
    before_carry: bool | None = figure(
        "Whether the trial trades FX with no interest rates given for some or all of its nights, "
        "so that its returns leave out that carry."
    )
    clock: str | None = figure(
        "When the strategy decides, in words, such as at the end of each bar of 1h."
    )
    bars: str | None = figure("The length of the bars that the strategy decides on, such as `1h`.")
    points: int | None = figure(
        "The number of times to decide in all the data, those before `start` included."
    )
    undecided: int | None = figure(
        "The number of decisions out of sample for which the model had no forecast."
    )
    warm_up: int | None = figure(
        "The number of bars or moves that the model needs before its first fit."
    )
    bets: int | None = figure(
        "The number of independent bets: the trades, or the swings of the position if those are "
        "more. Too few give `too-little-data`.",
        "Independent bets",
        ",",
        "Trading",
    )
    buy_and_hold_return: float | None = figure(
        "The return of holding each instrument long throughout, at equal weights and with no "
        "costs.",
        "Buy and hold, before costs",
        "return",
        "Return",
    )
    change_return: float | None = figure(
        "For a yield from a curve, the part of `gross_return` that came from changes in the yield.",
        "From changes in yield",
        "return",
        "Return",
    )
    carry_return: float | None = figure(
        "For a yield from a curve, the part of `gross_return` that came from the yield less its "
        "funding rate.",
        "From carry",
        "return",
        "Return",
    )
    roll_down_return: float | None = figure(
        "For a yield from a curve, the part of `gross_return` that came from ageing along the "
        "curve.",
        "From roll-down",
        "return",
        "Return",
    )
    convexity_return: float | None = figure(
        "For a yield from a curve, the part of `gross_return` that came from convexity.",
        "From convexity",
        "return",
        "Return",
    )
    late_gross_return: float | None = figure(
        "The total return before costs, had each order filled one bar later."
    )
    late_net_return: float | None = figure(
        "The total return after costs, had each order filled one bar later.",
        "Filled one bar later",
        "return",
        "Return",
    )
    late_sharpe: float | None = figure(
        "The yearly Sharpe ratio after costs, had each order filled one bar later."
    )
    ambiguous_bars: int | None = figure(
        "The number of bars that reached two resting orders and can't tell which came first. The "
        "worse order of fills is assumed.",
        "Bars with an unknown order of fills",
        ",",
        "Trading",
    )
    hopeful_net_return: float | None = figure(
        "The total return after costs, had the better order filled first in each of the "
        "`ambiguous_bars`.",
        "With the better order of fills",
        "return",
        "Return",
    )
    spikes: int | None = figure(
        "The number of spikes out of sample: jumps in price that reversed at once.",
        "Spikes in those days",
        ",",
        "Risk",
    )
    spike_return: float | None = figure(
        "The return that came from dealing on spikes, which are jumps that reversed at once.",
        "Made on spikes",
        "return",
        "Return",
    )
    spike_share: float | None = figure(
        "The share of the profit before costs that came from dealing on spikes."
    )
    instruments: list[Share] | None = figure(
        "For a portfolio, an entry for each instrument with its part of the trades, returns and "
        "costs."
    )
    paper: dict[str, float | None] | None = figure(
        "For a paper's strategy, the figures by that paper's own accounting. They rank nothing."
    )


@dataclass(frozen=True, kw_only=True)
class AccountFigures:
    rounding_cost: float | None = figure(
        "With a capital, the net return that is lost by dealing in whole lots. Below zero, the "
        "rounding happened to gain.",
        "Lost to whole lots",
        "size",
        "Return",
    )
    impact_cost: float | None = figure(
        "With a capital and daily volumes, the net return that is lost to the market impact of "
        "the orders.",
        "Lost to market impact",
        "size",
        "Return",
    )
    capacity: float | None = figure(
        "The capital at which market impact would take half of the profit.",
        "Capital at which impact halves the profit",
        ",.0f",
        "Return",
    )
    max_margin: float | None = figure(
        "The most margin in use at a day's end, as a share of the capital. It needs each "
        "instrument's margin.",
        "Most margin used",
        ".1%",
        "Risk",
    )
    mean_margin: float | None = figure(
        "The mean margin in use at a day's end, as a share of the capital.",
        "Mean margin used",
        ".1%",
        "Risk",
    )


@dataclass(frozen=True, kw_only=True)
class SwaptionFigures:
    book: str | None = figure(
        "For a swaption book, and for the entry of each of its trades, the book's id."
    )
    holding_periods: float | None = figure(
        "The length of a swaption book's time out of sample, in holding periods."
    )
    no_verdict: str | None = figure("Why a swaption book could not be given a verdict.")
    correlation: float | None = figure(
        "The correlation of a swaption trade's forecasts with their outcomes."
    )
    mean_return: float | None = figure(
        "A swaption trade's mean return for a holding period, scaled by its signal and after "
        "costs, as a share of the value at entry."
    )
    deviation: float | None = figure(
        "The standard deviation of a swaption trade's returns for a holding period, scaled by its "
        "signal and after costs."
    )
    information_ratio: float | None = figure(
        "A swaption trade's `mean_return` over its `deviation`, not scaled to a year."
    )
    paper_mean_return: float | None = figure(
        "A swaption trade's `mean_return` at the paper's lower cost, which is on the net vega."
    )
    long_return: float | None = figure(
        "A swaption trade's `mean_return` over the dates on which it was long."
    )
    short_return: float | None = figure(
        "A swaption trade's `mean_return` over the dates on which it was short."
    )
    longs: int | None = figure("The number of a swaption trade's long positions that have closed.")
    shorts: int | None = figure(
        "The number of a swaption trade's short positions that have closed."
    )


@dataclass(frozen=True, kw_only=True)
class ImportFigures:
    imported: bool | None = figure("Whether the result was made elsewhere and given to `judge`.")
    net_profit: float | None = figure(
        "The net profit of a statement's closed trades in money, after any financing and fees.",
        "Net profit, in money",
        ",.2f",
        "Return",
    )
    capital: float | None = figure(
        "The size of the account in money, of which the returns are shares.",
        "Capital",
        ",.2f",
        "Return",
    )
    open_trades: int | None = figure(
        "The number of trades that a statement lists as still open.",
        "Trades still open",
        ",",
        "Trading",
    )
    open_profit: float | None = figure(
        "The profit of a statement's open trades in money, if it gives one.",
        "Their profit, in money",
        ",.2f",
        "Trading",
    )
    fills_off_quotes: int | None = figure(
        "The number of a statement's fills that lie outside the prices given with `quotes`.",
        "Fills outside the quotes",
        ",",
        "Trading",
    )


_AUDITED = (
    "Whether your own code was audited for look-ahead. Of a grid, only the trials that could "
    "mislead are. It is null for a built-in strategy."
)
_UNAUDITED = "The tables, columns and numbers that your code uses and the audit can't cut off."
_NEEDS_LATER_ROWS = (
    "Whether a decision depends on there being later rows, though not on their prices."
)


@dataclass(frozen=True, kw_only=True)
class HoldoutFigures:
    sealed_from: str | None = figure("With a hold-out, the time from which the data is sealed.")
    holdout_verdict: Verdict | None = figure(
        "The verdict on the hold-out alone, once `confirm` has opened it."
    )
    holdout_p: float | None = figure(
        "The p-value in the hold-out, corrected for all the trials that it was ever opened for.",
        "p, in the hold-out",
        "p",
        "Evidence, corrected for all trials",
    )
    holdout_return: float | None = figure(
        "The total return after costs in the hold-out.",
        "Net return in the hold-out",
        "return",
        "Return",
    )
    holdout_days: int | None = figure("The number of trading days in the hold-out.")
    holdout_reason: str | None = figure(
        "Why the trial is `unproven` in the hold-out, or has no result there."
    )
    holdout_opened: list[str] | None = figure(
        "The times at which `confirm` opened the hold-out for the trial."
    )


@dataclass(frozen=True, kw_only=True)
class AuditFigures:
    audited: bool | None = figure(_AUDITED)
    unaudited_data: list[str] | None = figure(_UNAUDITED)
    needs_later_rows: bool | None = figure(_NEEDS_LATER_ROWS)


@dataclass(frozen=True, kw_only=True)
class _Names:
    trial: str
    """The trial's id, which is also in the study's tables."""
    instrument: str
    """The name of the trial's instrument or portfolio."""
    strategy: str
    """The strategy and its parameters as a SPEC, such as `smbr:delta=10pip`."""


@dataclass(frozen=True, kw_only=True, repr=False)
class TrialResult(
    AgainstFigures,
    HoldoutFigures,
    ImportFigures,
    SwaptionFigures,
    BondFigures,
    AccountFigures,
    MarketFigures,
    TradeFigures,
    DirectionFigures,
    ReturnFigures,
    Judgement,
    _Names,
):
    """One entry of summary.json. A figure that is undefined, or does not apply, is None."""

    error: str | None = figure(
        "The error of a trial that `failed`, or the first decision that changed in one that "
        "`looks-ahead`."
    )
    audited: bool | None = figure(_AUDITED)
    unaudited_data: list[str] | None = figure(_UNAUDITED)
    needs_later_rows: bool | None = figure(_NEEDS_LATER_ROWS)
    ruled_out: list[str] = field(default_factory=list)
    """The doubts that you ruled out with `rule_out`, and that were therefore not tested."""
    looks: int = 1
    """The number of times that the trial has been judged in its folder, each time on more data."""
    start: str | None = figure("The time at which the trial's out-of-sample record begins.")
    end: str | None = figure("The time of the last row of the trial's data.")
    zone: str | None = figure(
        "The time zone of the data. If it is null, times are on the data's own clock and not in "
        "UTC."
    )
    group: str | None = figure(
        "The name given with `group`, under which the report charts trials together."
    )
    family: str | None = figure("The strategy's name without its parameters.")
    parameters: dict[str, Scalar] = field(default_factory=dict)
    """The parameters that the SPEC gave, by name."""
    settings: dict[str, Scalar | list[Scalar]] = field(default_factory=dict)
    """The options that the trial ran with, by name."""
    set_aside: list[str] = field(default_factory=list)
    """Warnings about the data, such as rows that were dropped or repaired. In a portfolio, one that
    is not true of every instrument begins with an instrument's name."""
    yardstick: bool = False
    """Whether the trial is a benchmark, which is shown and not tested."""
    user_written: bool = False
    """Whether the strategy is your own code."""
    simulated: bool = False
    """Whether the data was said to be simulated."""
    outdated: bool = False
    """Whether the data or edgeproof has changed since the trial was computed."""

    @property
    def groups(self) -> dict[str, dict[str, object]]:
        """The figures that it has, by the title of their group and by their key."""
        groups = {
            title: {key: value for key in keys if (value := getattr(self, key)) is not None}
            for title, keys in figure_keys().items()
        }
        return {title: figures for title, figures in groups.items() if figures}

    def __repr__(self) -> str:
        shown = ((key, getattr(self, key)) for key in _HEADLINES)
        figures = (
            f"{key}={value:.4g}" if isinstance(value, float) else f"{key}={value!r}"
            for key, value in shown
            if value is not None
        )
        return f"TrialResult({', '.join(figures)})"


_HEADLINES = (
    *("trial", "instrument", "strategy", "verdict", "p_value"),
    *("net_return", "sharpe", "max_drawdown", "trades", "error"),
)
_GROUPS = {
    "Verdict and evidence": Judgement,
    "The audit": AuditFigures,
    "The hold-out": HoldoutFigures,
    "Return and risk": ReturnFigures,
    "Trades and costs": TradeFigures,
    "Calls of direction": DirectionFigures,
    "Market and fills": MarketFigures,
    "The account": AccountFigures,
    "The bond paper's measures": BondFigures,
    "Swaptions": SwaptionFigures,
    "Results made elsewhere": ImportFigures,
    "Beside a book that you hold": AgainstFigures,
}


@cache
def figure_keys() -> dict[str, list[str]]:
    """List every key of a `TrialResult`, under the title of its group."""
    groups = {title: [key.name for key in fields(group)] for title, group in _GROUPS.items()}
    grouped = {key for keys in groups.values() for key in keys}
    return {
        "The trial": [key.name for key in fields(TrialResult) if key.name not in grouped]
    } | groups


@dataclass(frozen=True)
class Recommendation:
    """What a swaption book would do in one trade, and why."""

    trade: str
    side: str
    signal: float
    expected_return: float | None
    track_record: float | None
    value: float | None
    strike: float | None
    drivers: str | None
    note: str | None
    cost: float | None = None
    """The cost of entry and unwind, as a share of the value."""
    net_expected_return: float | None = None
    """The expected return after `cost`, on the side taken; or if flat, on that of its forecast."""
    vega: float | None = None
    theta: float | None = None
    correlation_risk: float | None = None
    """The change in `value` if the correlation is 0.02 lower."""


@dataclass(frozen=True)
class Ranking:
    """What a swaption book would deal on its last date."""

    trades: list[Recommendation]
    t_statistics: dict[str, dict[str, float | None]]
    """The t statistics of the latest fit of a linear model, by trade and feature."""
    payoffs: dict[str, dict[str, list[float | None]]]
    """The payoff tables of the top few trades, by trade and column."""
    returns: list[float] = field(default_factory=list)
    """The return of each closed call, as in the paper's scores."""
    success_rates: list[float] = field(default_factory=list)
    """For each trade, the share of its closed calls that gained."""


@dataclass(frozen=True)
class Details:
    """What is kept of a trial besides its figures."""

    assumptions: list[str] = field(default_factory=list)
    cpu_seconds: float = 0.0
    net_by_hour: list[float] | None = None
    diagnostics: list[Diagnostic] = field(default_factory=list)
    paper: PaperFigures | None = None
    ranking: Ranking | None = None
    quoted: bool = False
    """Whether its prices had a bid and an ask, or its fills were checked against quotes."""
    simulated: bool = False
    """Whether its data is known to be edgeproof's own simulation."""
    last_marks: dict[str, int] = field(default_factory=dict)
    """The time of each instrument's last mark, from which `signal` counts the return since."""


def merged(result: TrialResult, *groups: object, **values: object) -> TrialResult:
    """Give the result with every figure that the `groups` have, and with any other `values`."""
    changed = copy(result)  # `replace` takes ten times as long over so many fields
    for group in groups:
        vars(changed).update(
            {key: value for key, value in vars(group).items() if value is not None}
        )
    vars(changed).update(values)
    return changed


def is_part(entry: Mapping[str, object]) -> bool:
    """Tell whether an entry of summary.json is for one instrument of a trial that has its own."""
    return entry.get("book") not in (None, entry["trial"])
