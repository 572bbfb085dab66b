"""What the forecasters make of six planted effects, and of the Bund as it is."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

import edgeproof
from benchmarks.measuring import Result, market_data
from benchmarks.planted import EFFECTS, MARKETS, cases, share_found
from benchmarks.workloads.bonds import TEN

NON_LINEAR = [*(name for name in TEN.split() if name != "qga"), "anfis", "boosting"]
FORECASTERS = ["ridge", "qga", *NON_LINEAR]
SEEDS = range(10, 15)


def measure() -> Iterator[Result]:
    yield from planted_effects()
    yield from sides_on_the_bund()


def planted_effects() -> Iterator[Result]:
    for effect in EFFECTS:
        for name in FORECASTERS:
            for kind, markets in MARKETS.items():
                over = cases(effect, markets)
                yield Result(
                    f"{name}, {effect}, {kind}: share of the attainable",
                    share_found(name, over),
                    _listed([share_found(name, [case]) for case in over]),
                    at_least=_target(name, effect),
                )
    for effect in ("size", "two lags"):
        every = cases(effect, [market for kind in MARKETS.values() for market in kind])
        for name in NON_LINEAR:
            least = min(share_found(name, [case]) for case in every)
            yield Result(f"{name}, {effect}, the worst stretch", least, at_least=0.5)


def _target(name: str, effect: str) -> float:
    if name == "anfis" and effect in ("linear", "size"):
        return 0.6
    return 0.5 if name in NON_LINEAR and effect in ("size", "two lags") else -math.inf


def sides_on_the_bund() -> Iterator[Result]:
    names = [*TEN.split(), "boosting"]
    bund = market_data() / "bonds" / "bund_1h.parquet"
    by_seed = [one_sidedness(bund, names, seed) for seed in SEEDS]
    for name in names:
        shares = [each[name] for each in by_seed]
        yield Result(
            f"{name} on the Bund, most on one side", max(shares), _listed(shares), at_most=0.9
        )


def _listed(shares: Sequence[float]) -> str:
    return " ".join(f"{share:.2f}" for share in shares)


def one_sidedness(bars: Path | pl.DataFrame, names: Sequence[str], seed: int) -> dict[str, float]:
    """The share of each strategy's decisions that take its commonest position, flat included."""
    study = edgeproof.run({"bond": bars}, list(names), spread=0, seed=seed, jobs=1)
    shares = {}
    for trial in study.trials:
        positions = study.decisions.filter(trial=trial["trial"])["position"]
        shares[trial["strategy"]] = positions.unique_counts().max() / len(positions)
    return shares
