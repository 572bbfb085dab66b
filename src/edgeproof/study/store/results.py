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
    trades: int
    gross_return: float
    net_return: float
    cost: float
    """Its gross return less its net."""
    profit_share: float | None
    """Its share of the portfolio's net return, if that is not zero."""
    cost_share: float | None
    """Its share of the portfolio's costs."""
    mean_exposure: float
    """Its mean position, with its sign."""


@dataclass(frozen=True, kw_only=True)
class MarketFigures:
    correlations: dict[str, dict[str, float]] | None = figure(
        "For a blend, the correlation of each two of its strategies' daily returns."
    )
    currency: str | None = figure(
        "The currency of the returns. None where the data does not say, and none was given."
    )
    unit: Literal["price", "yield", "vol", "money"] | None = figure(
        "What a return is a change in: of price as a share, or of a yield or a normal vol as a "
        "fraction; or `money`."
    )
    is_yield: bool | None = figure("Whether `unit` is `yield`.")
    before_carry: bool | None = figure("Whether it trades FX with no interest given.")
    clock: str | None = figure("When it decides.")
    bars: str | None = figure("The length of the bars that it decides on.")
    points: int | None = figure("The clock's decision times in all the data.")
    undecided: int | None = figure("Decisions with no forecast.")
    warm_up: int | None = figure("The fewest decision times that a first fit needs.")
    bets: int | None = figure(
        "Its trades, or the swings of its position if those are more.",
        "Independent bets",
        ",",
        "Trading",
    )
    buy_and_hold_return: float | None = figure(
        "The return of an equal long holding throughout, with no costs.",
        "Buy and hold, before costs",
        "return",
        "Return",
    )
    change_return: float | None = figure(
        "On a curve, the part of `gross_return` from changes in the yield.",
        "From changes in yield",
        "return",
        "Return",
    )
    carry_return: float | None = figure(
        "On a curve, the part from the yield less its funding.", "From carry", "return", "Return"
    )
    roll_down_return: float | None = figure(
        "On a curve, the part from ageing along it.", "From roll-down", "return", "Return"
    )
    convexity_return: float | None = figure(
        "On a curve, the part from convexity.", "From convexity", "return", "Return"
    )
    late_gross_return: float | None = figure("`gross_return` with fills one bar later.")
    late_net_return: float | None = figure(
        "`net_return` with fills one bar later.", "Filled one bar later", "return", "Return"
    )
    late_sharpe: float | None = figure("`sharpe` with fills one bar later.")
    ambiguous_bars: int | None = figure(
        "With resting orders, the bars that can't tell which filled first. The worse did.",
        "Bars with an unknown order of fills",
        ",",
        "Trading",
    )
    hopeful_net_return: float | None = figure(
        "The best case: `net_return` had the better order filled first in each ambiguous bar.",
        "With the better order of fills",
        "return",
        "Return",
    )
    spikes: int | None = figure(
        "Jumps out of sample that reversed at once.", "Spikes in those days", ",", "Risk"
    )
    spike_return: float | None = figure(
        "The gain from dealing on spikes.", "Made on spikes", "return", "Return"
    )
    spike_share: float | None = figure("`spike_return` over `gross_return`.")
    instruments: list[Share] | None = figure(
        "For a portfolio, each instrument's share of its profit and cost."
    )
    paper: dict[str, float | None] | None = figure(
        "The strategy's paper's own figures. They rank nothing."
    )


@dataclass(frozen=True, kw_only=True)
class AccountFigures:
    rounding_cost: float | None = figure(
        "With a capital, the net return that whole lots lose against exact fractions.",
        "Lost to whole lots",
        "return",
        "Return",
    )
    impact_cost: float | None = figure(
        "With a capital and daily volumes, the net return that its orders' impact takes.",
        "Lost to market impact",
        "size",
        "Return",
    )
    capacity: float | None = figure(
        "The capital at which impact would take half of the profit.",
        "Capital at which impact halves the profit",
        ",.0f",
        "Return",
    )
    max_margin: float | None = figure(
        "The most margin in use at a day's end, as a share of the capital, if all are stated.",
        "Most margin used",
        ".1%",
        "Risk",
    )
    mean_margin: float | None = figure("The mean of the same.", "Mean margin used", ".1%", "Risk")


@dataclass(frozen=True, kw_only=True)
class SwaptionFigures:
    book: str | None = figure("For a swaption trade or book, the book's `trial`.")
    holding_periods: float | None = figure("How many holding periods a book has had out of sample.")
    no_verdict: str | None = figure("Why a book has no verdict.")
    correlation: float | None = figure(
        "The correlation of a trade's forecasts with their outcomes."
    )
    mean_return: float | None = figure(
        "The mean of signal times return less cost, as a share of the entry value."
    )
    deviation: float | None = figure("The standard deviation of the returns behind `mean_return`.")
    information_ratio: float | None = figure("`mean_return` over `deviation`.")
    paper_mean_return: float | None = figure("`mean_return` at the paper's lower cost.")
    long_return: float | None = figure("`mean_return` of the longs.")
    short_return: float | None = figure("`mean_return` of the shorts.")
    longs: int | None = figure("How many longs have closed.")
    shorts: int | None = figure("How many shorts have closed.")


@dataclass(frozen=True, kw_only=True)
class ImportFigures:
    imported: bool | None = figure("True for a result that was made elsewhere.")
    net_profit: float | None = figure(
        "The profit of a statement's closed trades, in its currency.",
        "Net profit, in money",
        ",.2f",
        "Return",
    )
    capital: float | None = figure("What its returns are a share of.", "Capital", ",.2f", "Return")
    open_trades: int | None = figure(
        "The trades that a statement lists as still open.", "Trades still open", ",", "Trading"
    )
    open_profit: float | None = figure(
        "The profit of the open trades, as the statement gives it.",
        "Their profit, in money",
        ",.2f",
        "Trading",
    )
    fills_off_quotes: int | None = figure(
        "Its fills that lie outside the quotes given.", "Fills outside the quotes", ",", "Trading"
    )


_AUDITED = "For your own code, whether it has been audited for look-ahead."
_UNAUDITED = "The tables, columns and numbers that its code rests on, and that the audit can't cut."
_NEEDS_LATER_ROWS = (
    "Whether a decision depends on there being later rows, though not on their prices."
)


@dataclass(frozen=True, kw_only=True)
class HoldoutFigures:
    sealed_from: str | None = figure("With a hold-out, the time from which the data is sealed.")
    holdout_verdict: Verdict | None = figure(
        "Once `confirm` has opened the hold-out, the verdict on that stretch alone."
    )
    holdout_p: float | None = figure(
        "Its `p_value` there, corrected for the trials that were ever opened.",
        "p, in the hold-out",
        "p",
        "Evidence, corrected for all trials",
    )
    holdout_return: float | None = figure(
        "Its net return there.", "Net return in the hold-out", "return", "Return"
    )
    holdout_days: int | None = figure("The days in the hold-out.")
    holdout_reason: str | None = figure("If it is `unproven` or has no result there, why.")
    holdout_opened: list[str] | None = figure("When it was opened, each time that it was.")


@dataclass(frozen=True, kw_only=True)
class AuditFigures:
    audited: bool | None = figure(_AUDITED)
    unaudited_data: list[str] | None = figure(_UNAUDITED)
    needs_later_rows: bool | None = figure(_NEEDS_LATER_ROWS)


@dataclass(frozen=True, kw_only=True)
class _Names:
    trial: str
    """Its id."""
    instrument: str
    """The name of its instrument, or of its portfolio."""
    strategy: str
    """Its SPEC."""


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

    error: str | None = figure("Why it failed, or where it looks ahead.")
    audited: bool | None = figure(_AUDITED)
    unaudited_data: list[str] | None = figure(_UNAUDITED)
    needs_later_rows: bool | None = figure(_NEEDS_LATER_ROWS)
    ruled_out: list[str] = field(default_factory=list)
    """The doubts that the user has said do not apply, and that were not tested."""
    looks: int = 1
    """How many times it has been judged in its folder, each time on more data."""
    start: str | None = figure("The first out-of-sample time.")
    end: str | None = figure("The time of the data's last row.")
    zone: str | None = figure(
        "The data's clock. Where it is unknown, times are on it and not in UTC."
    )
    group: str | None = figure("The name of its group, as it was given.")
    family: str | None = figure("`strategy` without its parameters.")
    parameters: dict[str, Scalar] = field(default_factory=dict)
    """The parameters that its SPEC gave."""
    settings: dict[str, Scalar | list[Scalar]] = field(default_factory=dict)
    """The options that it ran with."""
    set_aside: list[str] = field(default_factory=list)
    """What was dropped or repaired in its data."""
    yardstick: bool = False
    """Whether it is a benchmark, which is shown and not tested."""
    user_written: bool = False
    """Whether its code is the user's own."""
    simulated: bool = False
    """Whether its data was said to be simulated."""
    outdated: bool = False
    """Whether its data or edgeproof has changed since it was computed."""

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
