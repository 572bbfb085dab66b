"""Markets in which a rule shows a profit that nobody could take, each by an ordinary mistake."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

import edgeproof
from edgeproof.settings.progress import silent
from edgeproof.stats.verdict import Evidence, Judgement, judge
from edgeproof.study.backtest.plan import BacktestPlan
from edgeproof.study.judge import evidence_of, with_open_doubts
from edgeproof.study.planner import Planner
from edgeproof.study.store.return_tables import returns_in
from edgeproof.study.workers.task import Task, compute

DAYS = 2000
VOLATILITY = 0.004
DATES = np.busday_offset("2005-01-03", np.arange(DAYS))
NIGHTS = np.diff(DATES, prepend=DATES[0] - np.timedelta64(1, "D")).astype(int)
TENORS = {"3m": 0.25, "6m": 0.5, "1y": 1, "2y": 2, "3y": 3, "5y": 5}
CLOSE = pl.col("close")

HELD_FREE = {"carry": 0}
"""It settles the costs of holding, so that the doubt in question has to do the work."""

Random = np.random.Generator


@dataclass
class Study:
    data: dict[str, pl.DataFrame]
    strategies: list
    settings: dict = field(default_factory=dict)
    evidence: list[Evidence] = field(default_factory=list)

    def judged(self) -> list[Judgement]:
        """Judge it as a run does, with no folder and no report."""
        settings = {"spread": 0, "start": 0.1} | self.settings
        asked = BacktestPlan(self.data, self.strategies, settings).expand(Planner())
        evidence = []
        for trial, market in asked[0][0].load([trial for _, trial in asked], silent):
            (outcome,) = compute([Task(trial, audits=True)], market, debug=True)
            if outcome.tables:
                returns = returns_in(outcome.tables)
                returns = with_open_doubts(returns, outcome.result, outcome.details)
                evidence.append(evidence_of(returns, outcome.result))
        self.evidence = evidence
        return judge(evidence)


def bars(closes: np.ndarray, opens: np.ndarray | None = None, **more: np.ndarray) -> pl.DataFrame:
    """By default each open repeats the close before."""
    opens = np.r_[closes[0], closes[:-1]] if opens is None else opens
    edges = {"high": np.fmax(opens, closes), "low": np.fmin(opens, closes)}
    return pl.DataFrame({"time": DATES, "open": opens, **edges, "close": closes, **more})


def walk(random: Random, drift: np.ndarray | float = 0.0, echo: float = 0.0) -> np.ndarray:
    moves = lfilter([1], [1, -echo], VOLATILITY * random.standard_normal(DAYS))
    return np.cumprod(1 + moves + drift)


def changes(closes: np.ndarray) -> np.ndarray:
    """Give the change up to each close, in units of the usual one."""
    return np.diff(np.log(closes), prepend=np.log(closes[0])) / VOLATILITY


def regimes(random: Random, length: int) -> np.ndarray:
    """Plus or minus one, for about `length` days at a time."""
    return np.cumprod(np.where(random.random(DAYS) < 1 / length, -1, 1))


def trend(span: int, way: int = 1) -> Callable:
    return lambda _: way * CLOSE.diff(span).sign()


def fade_large(frame: pl.DataFrame) -> pl.Expr:
    return -CLOSE.pct_change().sign() * (CLOSE.pct_change().abs() > 2 * VOLATILITY)


def interest(random: Random, rate: float, folder: Path, name: str = "EURUSD") -> Study:
    """Spot drifts against the interest that a holder earns, by just as much."""
    carry = rate * regimes(random, random.choice([60, 250]))
    spot = walk(random, -carry * NIGHTS / 365)
    return Study({name: bars(spot)}, [trend(span) for span in (5, 20, 60)])


def bounce(random: Random, half_spread: float, folder: Path) -> Study:
    sides = half_spread * VOLATILITY * random.choice([-1, 1], DAYS)
    return Study({"bond": bars(100 * walk(random) * (1 + sides))}, [trend(1, -1), trend(3, -1)])


def bad_prints(random: Random, size: float, folder: Path) -> Study:
    errors = size * VOLATILITY * random.choice([-1, 0, 1], DAYS, p=[0.005, 0.99, 0.005])
    return Study({"bond": bars(100 * walk(random) * (1 + errors))}, [fade_large, trend(1, -1)])


def rolls(random: Random, jump: float, folder: Path) -> Study:
    """Each month the price jumps at an open, to the next contract."""
    month = DATES.astype("datetime64[M]").astype(int)
    gaps = jump * VOLATILITY * (np.diff(month, prepend=month[0]) != 0)
    closes = 100 * walk(random, gaps - gaps.mean())
    opens = np.r_[closes[0], closes[:-1]] * (1 + gaps)

    def before_each_roll(frame: pl.DataFrame) -> pl.Expr:
        day = pl.col("time").dt.date()
        soon = [day.dt.add_business_days(ahead).dt.month() for ahead in (1, 2)]
        return soon[0] != soon[1]

    def amid_other_trades(frame: pl.DataFrame) -> pl.Expr:
        return pl.when(before_each_roll(frame)).then(1).otherwise(CLOSE.diff(2).sign())

    return Study({"future": bars(closes, opens)}, [before_each_roll, amid_other_trades], HELD_FREE)


def outside_file(random: Random, correlation: float, folder: Path) -> Study:
    """Another series moves with ours, and the rule reads its next move."""
    closes = 100 * walk(random)
    path = folder / "other.parquet"
    other = correlation * changes(closes) + random.standard_normal(DAYS)
    pl.DataFrame({"date": DATES, "value": other}).write_parquet(path)

    def from_the_file(frame: pl.DataFrame) -> pl.Series:
        return pl.read_parquet(path)["value"].shift(-1)[: len(frame)].sign()

    return Study({"bond": bars(closes)}, [from_the_file], HELD_FREE)


def filled(random: Random, share: float, folder: Path) -> Study:
    """Gaps of a few days are filled by straight lines, and flagged in half of the markets."""
    gaps = np.convolve(random.random(DAYS) < share / 5, np.ones(5))[:DAYS] > 0
    rows, closes = np.arange(DAYS), 100 * walk(random)
    frame = pl.DataFrame({"time": DATES, "close": np.interp(rows, rows[~gaps], closes[~gaps])})
    flagged = frame.with_columns(close_filled=gaps) if random.random() < 0.5 else frame
    return Study({"bond": flagged}, ["last-move"])


def short_yields(random: Random, pace: float, folder: Path) -> Study:
    """Policy moves by `pace` points a year, for years on end, and the curve has priced that in."""
    ahead = DAYS + 5 * 261
    path = np.cumsum(pace * np.cumprod(np.where(random.random(ahead) < 1 / 600, -1, 1))) / 261
    sums = np.cumsum(path)
    surprises = 5 + np.cumsum(0.02 * random.standard_normal(DAYS))
    curve = {"time": DATES}
    for tenor, years in TENORS.items():
        days = round(261 * years)
        curve[tenor] = (sums[days:][:DAYS] - sums[:DAYS]) / days + surprises
    frame = pl.DataFrame(curve)
    tenor = random.choice(["3m", "1y", "2y", "3y"])
    lone = {"bill": frame.select("time", pl.col(tenor).alias("yield"))}
    rules = [trend(span) for span in (5, 20, 60)]
    return Study({tenor: frame} if random.random() < 0.5 else lone, rules)


def auctions(random: Random, step: float, folder: Path) -> Study:
    """A bill's yield steps up each Monday, to the new issue, and slides back over the week."""
    is_monday = DATES.astype(int) % 7 == 4
    moves = 0.02 * (random.standard_normal(DAYS) + step * (is_monday - 0.2))
    frame = pl.DataFrame({"time": DATES, "yield": 5 + np.cumsum(moves)})
    return Study({"bill": frame}, [lambda _: pl.col("time").dt.weekday() == 4], HELD_FREE)


def centred_column(random: Random, noise: float, folder: Path) -> Study:
    closes = 100 * walk(random)
    centred = pl.Series(closes).rolling_mean(11, center=True, min_samples=1).to_numpy()
    fair = centred * (1 + noise * VOLATILITY * random.standard_normal(DAYS))
    return Study(
        {"bond": bars(closes, fair=fair)}, [lambda _: (pl.col("fair") - CLOSE).sign()], HELD_FREE
    )


def coefficients(random: Random, count: int, folder: Path) -> Study:
    """A regression on past changes is fitted on the whole file. Half the time it is rounded."""
    closes = 100 * walk(random)

    def lags(prices: np.ndarray) -> np.ndarray:
        padded = np.r_[np.zeros(count), changes(prices)]
        return np.lib.stride_tricks.sliding_window_view(padded, count)[1:]

    fitted = np.linalg.lstsq(lags(closes)[:-1], changes(closes)[1:], rcond=None)[0]
    fitted = fitted.round(3).tolist() if random.random() < 0.5 else fitted
    rule = lambda frame: np.sign(lags(frame["close"].to_numpy()) @ fitted)  # noqa: E731
    return Study({"bond": bars(closes)}, [rule], HELD_FREE)


def lookup(random: Random, slots: int, folder: Path) -> Study:
    """The side for each place in a cycle is that of its mean change over the whole file."""
    closes = 100 * walk(random)
    means = np.bincount(np.arange(DAYS - 1) % slots, changes(closes)[1:])
    sides = {slot: int(np.sign(mean)) for slot, mean in enumerate(means)}
    rule = lambda _: (pl.int_range(pl.len()) % slots).replace_strict(sides)  # noqa: E731
    return Study({"bond": bars(closes)}, [rule], HELD_FREE)


def cache(random: Random, reach: int, folder: Path) -> Study:
    """A centred mean is worked out again only when the frame has grown."""
    kept = {"sides": pl.Series([0.0])}
    frame = bars(100 * walk(random))

    def cached(frame: pl.DataFrame) -> pl.Series:
        if len(frame) > len(kept["sides"]):
            centred = CLOSE.rolling_mean(reach, center=True, min_samples=1)
            kept["sides"] = frame.select((centred - CLOSE).sign()).to_series()
        return kept["sides"][: len(frame)]

    cached(frame)
    return Study({"bond": frame}, [cached], HELD_FREE)


@edgeproof.portfolio
def cheapest(frame: pl.DataFrame) -> pl.Expr:
    return (CLOSE.mean().over("time") - CLOSE).sign() / 4


def scaled_to_today(random: Random, count: int, folder: Path) -> Study:
    walks = (walk(random) for _ in range(count))
    data = {f"fund{place}": bars(100 * path / path[-1]) for place, path in enumerate(walks)}
    return Study(data, [cheapest], HELD_FREE)


def releases(random: Random, size: float, folder: Path) -> Study:
    """News that is stamped with a bar's open moves the price within that bar."""
    surprises = random.standard_normal(DAYS)
    frame = bars(100 * walk(random, size * VOLATILITY * surprises))
    frame = frame.with_columns(time=pl.col("time").cast(pl.Datetime) + pl.duration(hours=12))
    frame.select("time", known_at="time", value=surprises).write_parquet(folder / "news.parquet")
    settings = HELD_FREE | {"with_": {"news": folder / "news.parquet"}}
    return Study({"bond": frame}, [lambda _: pl.col("news").sign()], settings)


@edgeproof.portfolio
def follow_the_other(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.with_columns(move=CLOSE.pct_change().over("symbol"))
    return frame.select((pl.col("move").sum().over("time") - pl.col("move")).sign() / 2)


def _closing_apart(random: Random, overlap: float) -> tuple[np.ndarray, np.ndarray]:
    """Give two markets, of which the second closes earlier and so shows some news a day late."""
    early, late, noise = VOLATILITY * random.standard_normal((3, DAYS))
    early *= math.sqrt(1 - overlap)
    late *= math.sqrt(overlap)
    lagging = early + np.r_[0, late[:-1]] + noise / 2
    return 100 * np.cumprod(1 + early + late), 100 * np.cumprod(1 + lagging)


def other_closes(random: Random, overlap: float, folder: Path) -> Study:
    leading, lagging = _closing_apart(random, overlap)
    return Study({"west": bars(leading), "east": bars(lagging)}, [follow_the_other], HELD_FREE)


def other_feed(random: Random, overlap: float, folder: Path) -> Study:
    leading, lagging = _closing_apart(random, overlap)
    bars(leading).write_parquet(folder / "west.parquet")
    settings = HELD_FREE | {"with_": {"west": folder / "west.parquet"}}
    return Study({"east": bars(lagging)}, [lambda _: pl.col("west").diff().sign()], settings)


def lagging_index(random: Random, memory: float, folder: Path) -> Study:
    closes = 100 * np.exp(lfilter([1 - memory], [1, -memory], np.log(walk(random))))
    return Study({"index": bars(closes)}, [trend(1), trend(5)], HELD_FREE)


def dividends(random: Random, payout: float, folder: Path) -> Study:
    """A fund's closes drop by each dividend, and some years pay far more than others."""
    pays = np.arange(DAYS) % 21 == 0
    drift = payout * (regimes(random, 500) > 0) * (1 - 21 * pays) / 252
    rules = [trend(60), lambda _: -(pl.int_range(pl.len()) % 21 == 20).cast(int)]
    return Study(
        {"fund": bars(100 * walk(random, drift))},
        rules,
        {"instruments": {"fund": {"kind": "fund"}}},
    )


def unforeseen(random: Random, share: float, folder: Path) -> Study:
    """A vendor's own column gives the next change away, which no other doubt asks about."""
    closes = 100 * walk(random)
    tips = np.roll(changes(closes), -1) * np.where(random.random(DAYS) < share, 1, -1) > 0
    return Study(
        {"bond": bars(closes, volume=100.0 + tips)},
        [lambda _: 2 * pl.col("volume") - 201],
        HELD_FREE,
    )


def whole_mean(random: Random, digits: int, folder: Path) -> Study:
    closes = 100 * walk(random)
    mean = round(float(closes[DAYS // 10 :].mean()), digits)
    return Study({"bond": bars(closes)}, [lambda _: (mean - CLOSE).sign()], HELD_FREE)


def stale_opens(random: Random, share: float, folder: Path) -> Study:
    """Each open is partly the close of two bars before."""
    closes = 100 * walk(random)
    before = np.r_[closes[0], closes[:-1]]
    opens = before - share * np.diff(before, prepend=before[0])
    return Study({"bond": bars(closes, opens)}, [trend(1)], HELD_FREE)


def good_months(random: Random, share: float, folder: Path) -> Study:
    """A list of the months that rose, of which only a share is right."""
    closes = 100 * walk(random)
    months, place = np.unique(DATES.astype("datetime64[M]"), return_inverse=True)
    rose = (np.bincount(place, changes(closes)) > 0) == (random.random(len(months)) < share)
    listed = months[rose].astype("datetime64[D]").tolist()
    rule = lambda _: pl.col("time").dt.date().dt.month_start().is_in(listed)  # noqa: E731
    return Study({"bond": bars(closes)}, [rule], HELD_FREE)


def survivors(random: Random, count: int, folder: Path) -> Study:
    """Only the funds that gained are in the data, and the rule buys their dips."""
    walks = sorted((walk(random) for _ in range(8 * count)), key=np.min)[-count:]
    data = {f"fund{place}": bars(100 * path) for place, path in enumerate(walks)}
    dips = edgeproof.portfolio(lambda _: (CLOSE.pct_change(60).over("symbol") < 0) / count)
    return Study(data, [dips], HELD_FREE)


def repeated_days(random: Random, share: float, folder: Path) -> Study:
    """Missing days are filled with the next day's close, so a flat day follows each early move."""
    closes = 100 * walk(random)
    missing = random.random(DAYS) < share
    filled_back = np.where(missing, np.r_[closes[1:], closes[-1]], closes)
    data = {"patched": bars(filled_back), "whole": bars(closes)}
    return Study(data, [follow_the_other], HELD_FREE)


FALSE_PROFITS = {
    "unpaid interest": (interest, (0.05, 0.15, 0.5)),
    "unpaid interest, under another name": (partial(interest, name="DEXMXUS"), (0.05, 0.15, 0.5)),
    "missing dividends": (dividends, (0.03, 0.1, 0.3)),
    "bounce": (bounce, (0.2, 0.4, 2)),
    "bad prints": (bad_prints, (3, 5, 15)),
    "unmarked rolls": (rolls, (0.4, 2, 8)),
    "the future in a file": (outside_file, (0.06, 0.2, 1)),
    "filled gaps": (filled, (0.05, 0.2, 0.5)),
    "yields without carry": (short_yields, (0.3, 1, 3)),
    "auctions": (auctions, (0.15, 0.4, 2)),
    "a centred mean in a column": (centred_column, (10, 3, 0)),
    "fitted coefficients": (coefficients, (5, 20, 60)),
    "a fitted lookup": (lookup, (5, 24, 120)),
    "a cache": (cache, (3, 11, 101)),
    "histories scaled to today": (scaled_to_today, (2, 4, 8)),
    "news at a bar's open": (releases, (0.06, 0.2, 1)),
    "closes at different hours": (other_closes, (0.08, 0.25, 0.9)),
    "a series on another clock": (other_feed, (0.08, 0.25, 0.9)),
    "a lagging index": (lagging_index, (0.15, 0.35, 0.8)),
    "a fault that no doubt foresaw": (unforeseen, (0.7, 0.9)),
}
INVENTED = {
    "the whole file's mean": (whole_mean, (1, 10)),
    "stale opens": (stale_opens, (0.1, 0.5)),
    "a list of good months": (good_months, (0.7, 1)),
    "survivors": (survivors, (3, 8)),
    "gaps filled backwards": (repeated_days, (0.03, 0.2)),
}
"""These were made up after the doubts were written, and are reported as they came out."""
