"""The bond paper: ten forecasters of the next bar."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl

import edgeproof
from replication.artefacts import explanations
from replication.page import Section, number, percent, span, table
from replication.workspace import Trial, Workspace, verdicts

# The means that the paper's text quotes from its Tables 2 to 7, at 10, 30 or 60 minutes.
CLAIMED_SIGN_RATIOS = {
    "qga": (0.881, 0.860, 0.838),
    "qfuzzy": (0.770, 0.750, 0.732),
    "dlnn-ga": (0.847, 0.839),
    "drcnn": (0.850, 0.829),
}
CLAIMED_PROFIT_RATIOS = {
    "qga": (0.0175, 0.0193),
    "adaboost-ga": (0.0080,),
    "dlnn-ga": (0.0128,),
    "anfis-qga": (0.0134,),
    "drcnn": (0.0131,),
    "cnn-lstm": (0.0048,),
    "gru-cnn": (0.0063, 0.0032),
    "qrnn": (0.0140,),
}
_TABLED_BARS = ("10m", "30m", "1h")
_BASELINES = ("logistic", "last-move", "buy-and-hold")


@dataclass(frozen=True)
class Plan:
    study_file: Path = Path(__file__).parents[1] / "examples" / "bonds.toml"


def middle_hour(rows: pl.DataFrame) -> datetime:
    """The paper splits its sample by count, and the early years of a future are thin."""
    hours = rows["time"].dt.truncate("1h").unique().sort()
    middle: datetime = hours[len(hours) // 2]
    return middle


def ties_as_misses(trial: Trial) -> float | None:
    """Eqs. 22 and 23 to the letter: an unchanged price matches no call."""
    ratio = trial["sign_ratio"]
    return None if ratio is None else float(ratio * (1 - trial["unchanged_share"]))


def before_adjustment(adjusted: float, coin: float) -> float:
    """The sign ratio that eq. 25 lifts to `adjusted`, where it lifts one half to `coin`."""
    silent = 2 * coin - 1
    return (adjusted - silent) / (1 - silent)


def _blocks(work: Workspace, plan: Plan) -> list[dict[str, Any]]:
    shared = tomllib.loads(plan.study_file.read_text("utf-8"))
    del shared["out"]
    blocks = []
    for block in shared.pop("trials"):
        path = work.data / block["data"]
        rows = pl.read_parquet(path)
        own = rows.filter(symbol=block["instrument"]) if "symbol" in rows else rows
        blocks.append(shared | block | {"data": str(path), "start": middle_hour(own).isoformat()})
    return blocks


def replicate(work: Workspace, plan: Plan | None = None) -> Section:
    return _section(work.study("bonds", _blocks(work, plan or Plan())))


def _mean(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None]
    return fmean(known) if known else float("nan")


def comparable(trials: list[Trial]) -> list[Trial]:
    """Those at the paper's main bar lengths, on series long enough for every model."""
    tabled = [one for one in trials if one["bars"] in _TABLED_BARS and not one["yardstick"]]
    short = {_series(one) for one in tabled if one["adjusted_sign_ratio"] is None}
    return [one for one in tabled if _series(one) not in short]


def _series(trial: Trial) -> tuple[str, str]:
    return trial["instrument"], trial["bars"]


def _row(model: str, trials: list[Trial]) -> list[str]:
    def mean(key: str) -> float:
        return _mean(trial[key] for trial in trials)

    return [
        f"`{model}`",
        span(CLAIMED_SIGN_RATIOS.get(model, ()), ".0%"),
        percent(_mean(map(ties_as_misses, trials))),
        *(percent(mean(key)) for key in ("sign_ratio", "adjusted_sign_ratio")),
        percent(mean("coin_adjusted_sign_ratio")),
        span(CLAIMED_PROFIT_RATIOS.get(model, ()), ".3f"),
        *(number(mean(key), ".3f") for key in ("ideal_profit_ratio", "net_ideal_profit_ratio")),
    ]


def _section(study: edgeproof.StudyResult) -> Section:
    tabled = comparable(study.trials)
    models = dict.fromkeys(trial["strategy"] for trial in tabled)
    theirs = [trial for trial in tabled if trial["strategy"] not in _BASELINES]
    raw, adjusted, coin = (
        _mean(trial[key] for trial in theirs)
        for key in ("sign_ratio", "adjusted_sign_ratio", "coin_adjusted_sign_ratio")
    )
    claimed = [ratio for ratios in CLAIMED_SIGN_RATIOS.values() for ratio in ratios]
    needed = span((before_adjustment(ratio, coin) for ratio in claimed), ".0%")
    markets = len(set(map(_series, tabled)))
    header = [
        "",
        "Paper's sign ratio",
        "Ties as misses",
        "Ties left out",
        "Adjusted",
        "A coin, adjusted",
    ]
    header += ["Paper's profit ratio", "Gross", "Net"]
    return Section(
        title="Bond forecasters",
        claim=f"Sign ratios of {span(claimed, '.0%')}",
        their_protocol=f"{percent(adjusted)} as it adjusts them, where a coin has {percent(coin)}; "
        f"{percent(raw)} unadjusted",
        our_rules=verdicts(study.trials),
        our_data="Bond futures, funds and one note, mostly hourly",
        blocks=[
            "**Claim.** On 31 issuers' bonds from 2000 to 2023, ten models call the next bar of "
            f"10 to 60 minutes with mean sign ratios of {span(claimed, '.0%')}, and profit after "
            "costs (section 4, on Tables 2 to 7). Our copy lacks the tables, so we show the means "
            "that its text quotes.",
            "**Our data.** None of its bonds. We have hourly government and credit futures, a few "
            "months of three funds and of 15-minute futures, and a week of trades in one Treasury "
            "note.",
            "**Its protocol.** One fit on the first half of the rows, and deals at each close. "
            "The models are [ours](../papers/bond-forecasters.md), which take no side on drift "
            "alone. "
            "Eq. 25 adjusts the sign ratio by a MACD signal that it leaves undefined. Ours is 1 "
            "while the MACD of 12 and 26 bars (the paper has days) is positive, and otherwise 0. "
            "That can only raise the ratio, though the text speaks of lowering it. The paper "
            "does not say whether its tables are adjusted. The profit ratio is the return over "
            "that of perfect foresight; ours is net of the spread, with nothing taken off for the "
            f"yield curve. Ours are means over the {markets} series of 10 to 60-minute bars that "
            "are long enough for every model.",
            table(header, (_row(m, [t for t in tabled if t["strategy"] == m]) for m in models)),
            f"The adjustment lifts the paper's models from {percent(raw)} to {percent(adjusted)}, "
            f"and a coin to {percent(coin)}. If the paper's means are adjusted as much, they stand "
            f"for plain ratios of {needed}. The highest of any one of our {len(theirs)} trials is "
            f"{percent(max(trial['sign_ratio'] or 0 for trial in theirs))}.",
            "**Our rules** judge the same fits at real fills, with bars of 1 and 5 minutes too "
            "where the data allows: `examples/bonds.toml`, with its "
            f"spreads and this split. The verdicts are {verdicts(study.trials)}.",
            *explanations(study),
        ],
    )
