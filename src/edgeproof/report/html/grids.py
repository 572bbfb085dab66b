"""What a grid of trials shows: its parameters' landscape."""

from collections.abc import Sequence

import polars as pl

from edgeproof.report.figures import without_folder
from edgeproof.report.html.charts import Chart, heatmap
from edgeproof.study.store.results import TrialResult

_MOST_HEATMAPS = 8
_FEWEST_CELLS = 3
"""With fewer, a heatmap would only repeat the table of trials."""


def _knobs(result: TrialResult) -> dict[str, str]:
    """Give a trial's parameters and settings, as text."""
    settings = {key: value for key, value in result.settings.items() if key != "start"}
    settings |= {"bars": result.bars} if result.bars else {}
    return {key: str(value) for key, value in (result.parameters | settings).items()}


def parameter_heatmaps(results: Sequence[TrialResult]) -> list[Chart]:
    """Draw a heatmap for each strategy with a grid, over the two knobs with the most values."""
    families: dict[str, list[tuple[TrialResult, dict[str, str]]]] = {}
    for result in results:
        if result.sharpe is not None and not (result.book or "select" in result.settings):
            families.setdefault(result.family or result.strategy, []).append(
                (result, _knobs(result))
            )
    charts = []
    for name, members in families.items():
        keys = dict.fromkeys(key for _, knobs in members for key in knobs if key != "combine")
        frame = pl.DataFrame(
            {key: [knobs.get(key, "default") for _, knobs in members] for key in keys}
        )
        instruments = pl.Series([row.instrument for row, _ in members])
        # A setting that only differs between instruments, such as the spread, is no grid.
        counts = {
            key: frame.select(pl.col(key).n_unique().over(pl.lit(instruments)).max()).item()
            for key in keys
        }
        varied = sorted((key for key in keys if counts[key] > 1), key=lambda key: -counts[key])
        if not set(varied) - {"bars"}:
            continue
        labelled = [key + "=" + frame[key] for key in varied[:2]]
        cells = pl.DataFrame(
            {
                "across": labelled[0],
                "down": labelled[1] if len(labelled) > 1 else instruments,
                "sharpe": [row.sharpe for row, _ in members],
            }
        )
        wide = cells.pivot("across", index="down", values="sharpe", aggregate_function="mean")
        if wide.height * (wide.width - 1) < _FEWEST_CELLS:
            continue
        note = "Each cell is the mean over its trials. Trust a broad patch more than a lone peak."
        title = f"{without_folder(name)}: Sharpe ratio after costs, over the grid"
        charts.append(
            heatmap(
                title, wide.columns[1:], wide["down"].to_list(), wide.drop("down").to_numpy(), note
            )
        )
    return charts[:_MOST_HEATMAPS]
