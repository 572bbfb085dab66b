"""The trading systems on state models of fixed-size moves: `smbr`, `smbtr` and `smbma`."""

from abc import abstractmethod
from typing import Annotated, Literal, TypeVar

import numpy as np
import polars as pl
from pydantic import Field

from edgeproof.arrays import Floats, Records, run_starts
from edgeproof.errors import InputError
from edgeproof.evaluation.exhibits import (
    Exhibit,
    GraphExhibit,
    LinesExhibit,
    PaperFigures,
    TableExhibit,
)
from edgeproof.evaluation.metrics import drawdowns, ratio
from edgeproof.evaluation.schedule import Stretch
from edgeproof.evaluation.strategy import Context, LearningStrategy
from edgeproof.evaluation.walk_forward import Training
from edgeproof.features.moves import EveryMove
from edgeproof.market.options import LOWER_CASE, DistanceOption, Options, typed
from edgeproof.market.units import DAY, DAYS_PER_YEAR, SECOND, Distance, parse_duration
from edgeproof.models.states import (
    Folds,
    SMBMAClassifier,
    SMBRClassifier,
    SMBTRClassifier,
    StateClassifier,
    break_even_probability,
    lagged_moves,
)

_MOST_LAGGED_MOVES = 100_000_000
_LOT = 100_000
_OPENING_BALANCE = 10_000
_MOST_TABLE_ROWS = 96
_MOST_GRAPH_NODES = 32


def _seconds(text: str) -> float:
    return float(text) if text.replace(".", "", 1).isdecimal() else parse_duration(text) / SECOND


class StateParameters(Options):
    delta: DistanceOption = Field(Distance(25, "pip"), description="the size of a move")
    m: int = Field(3, ge=1, description="how many directions make a state")
    rule: Annotated[Literal["majority", "break-even"], LOWER_CASE] = Field(
        "majority", description="majority, or break-even to trade only states that cover costs"
    )


class SmbtrParameters(StateParameters):
    n: int | None = Field(None, ge=1, description="how many durations; unset, searched in 1..3")
    threshold: Annotated[float, typed(_seconds)] | None = Field(
        None, description="seconds from which a move is slow; unset, searched in the deciles"
    )


class SmbmaParameters(StateParameters):
    n: int | None = Field(
        None, ge=1, le=500, description="moves in the average; unset, searched in 3..35"
    )
    threshold: float | None = Field(
        None, ge=0, le=1, description="where the average is high; unset, searched in steps of 0.05"
    )


P = TypeVar("P", bound=StateParameters)


class StateStrategy(LearningStrategy[P]):
    """Bets on the direction that most often followed the present state.

    The forecast is the expected direction: P(up) - P(down).
    """

    default_refit = Stretch(duration=30 * DAY)

    def __init__(self, parameters: P, context: Context) -> None:
        super().__init__(parameters, context)
        self._move_size = context.instrument.gap(parameters.delta)
        self._model = self._fresh_model([])
        self._model.check_size()
        self._lags = self._model.lags
        self._break_even: float | None = None

    @abstractmethod
    def _fresh_model(self, cv: Folds) -> StateClassifier: ...

    def clock(self) -> EveryMove:
        return EveryMove(self.parameters.delta)

    @property
    def lookback(self) -> int:
        return self._lags - 1

    def features(self, points: Records) -> Floats:
        if len(points) * self._lags > _MOST_LAGGED_MOVES:
            raise InputError(
                f"{len(points):,} moves, each with the last {self._lags}, are past the limit of "
                f"{_MOST_LAGGED_MOVES:,} in all. Use a larger delta or a smaller n."
            )
        return lagged_moves(points["direction"], points["duration"], self._lags)

    def fit(self, training: Training) -> None:
        rows = training.rows
        self._model = self._fresh_model(training.cv).fit(rows.features, np.sign(rows.label))
        self._break_even = break_even_probability(
            self._move_size.at(rows.points["price"]).mean(),
            self.context.round_trip(rows.points).mean(),
        )

    def forecast(self, features: Floats) -> Floats:
        return self._model.decision_function(features)

    def positions(self, points: Records, forecasts: Floats) -> Floats:
        if self.parameters.rule == "majority" or self._break_even is None:
            return np.sign(forecasts)
        pays = (1 + np.abs(forecasts)) / 2 > self._break_even + 1e-12
        return np.where(pays, np.sign(forecasts), 0.0)

    def exhibits(self) -> list[Exhibit]:
        if self._break_even is None:
            return []
        table = self._model.prediction_table()
        return [self._table_exhibit(table, self._break_even), self._graph_exhibit(table)]

    def _table_exhibit(self, table: pl.DataFrame, break_even: float) -> TableExhibit:
        traded = table.filter(pl.col("recommendation") != 0)
        success = (
            float(np.average(traded["success"], weights=traded["count"])) if len(traded) else 0.5
        )
        note = (
            f"From the latest fit, on {table['count'].sum():,} moves. A state is its last moves, "
            f"oldest first: U is up and D is down. {self._legend()} To pay its costs a call must "
            f"be right more than {break_even:.1%} of the time. On the moves that it was counted "
            f"from, which flatter it, this table is right {success:.1%} of the time, so it "
            f"{'passes' if success > break_even else 'fails'} the break-even test."
        )
        if len(table) > _MOST_TABLE_ROWS:
            note += f" The {_MOST_TABLE_ROWS} most visited of {len(table):,} states are shown."
        rows = [
            [
                state,
                {1: "buy", -1: "sell", 0: "none"}[call],
                f"{count:,}",
                f"{ups:,}",
                f"{downs:,}",
                f"{share:.1%}",
                f"{low:.1%} to {high:.1%}",
                "yes" if share > break_even + 1e-12 else "no",
            ]
            for state, count, ups, downs, call, share, low, high in _most_visited(
                table, _MOST_TABLE_ROWS
            ).iter_rows()
        ]
        columns = [
            "State",
            "Call",
            "Count",
            "Ups",
            "Downs",
            "Success",
            "95% interval",
            "Pays",
        ]
        return TableExhibit("Prediction table", note, columns, rows)

    def _graph_exhibit(self, table: pl.DataFrame) -> GraphExhibit:
        shown = _most_visited(table, _MOST_GRAPH_NODES)
        names = shown["state"].to_list()
        edges = self._model.transitions().filter(
            pl.col("from").is_in(names), pl.col("to").is_in(names)
        )
        note = "A heavier arrow is a likelier next state. Blue states call a rise, orange a fall."
        if len(shown) < len(table):
            note += f" The {len(shown)} most visited of {len(table):,} states are shown."
        nodes = shown.select(name="state", count="count", lean="recommendation")
        return GraphExhibit("State transitions", note, nodes.to_dicts(), edges.to_dicts())

    def _legend(self) -> str:
        return ""

    def paper_figures(self, points: Records, decisions: Records) -> PaperFigures | None:
        """Eqs. 19 to 21 and 25: every move books exactly delta, less the spread, on one lot."""
        points = points[len(points) - len(decisions) :]
        if len(points) < 2:
            return None
        instrument, given = self.context.instrument, self.context.spread
        typical = np.median(points["spread"])
        spread = typical if given is None else instrument.gap(given).at(points["price"]).mean()
        size, position = self._move_size.at(points["price"][:-1]), decisions["position"][:-1]
        profits = _LOT * (position * points["direction"][1:] * size - np.abs(position) * spread)
        years = (points["time"][-1] - points["time"][0]) / (DAY * DAYS_PER_YEAR)
        worst = float(drawdowns(profits).max())
        balance = _OPENING_BALANCE + np.cumsum(profits)
        days = points["time"][1:] // DAY
        day_ends = np.append(run_starts(days)[1:], len(days)) - 1
        quoted = f"{spread / instrument.pip:.2f} pips" if instrument.pip else f"{spread:.3g}"
        currency = instrument.pair[3:] if instrument.pair else "the quote currency"
        curve = LinesExhibit(
            "Balance by the paper's accounting",
            "No fill is checked against a quote here, so this is not money that could be made.",
            days[day_ends].astype("datetime64[D]").astype(str).tolist(),
            {"Balance": balance[day_ends].tolist()},
            y_title=currency,
        )
        return PaperFigures(
            f"The paper books exactly delta, less a spread of {quoted}, on every move: one lot of "
            f"{_LOT:,} from a balance of {_OPENING_BALANCE:,}, in {currency}.",
            {
                "final_balance": float(balance[-1]),
                "profit": float(profits.sum()),
                "max_drawdown": worst,
                "calmar": ratio(profits.sum(), years * worst),
                "break_even_probability": break_even_probability(size.mean(), float(spread)),
            },
            [curve],
        )


def _most_visited(table: pl.DataFrame, count: int) -> pl.DataFrame:
    return table.filter(pl.col("count").rank("ordinal", descending=True) <= count)


class Smbr(StateStrategy[StateParameters]):
    summary = "State model on the directions of the last m moves."
    Parameters = StateParameters

    def _fresh_model(self, cv: Folds) -> StateClassifier:
        return SMBRClassifier(self.parameters.m)


class Smbtr(StateStrategy[SmbtrParameters]):
    summary = "State model that also knows whether the last n moves were fast or slow."
    Parameters = SmbtrParameters

    def _fresh_model(self, cv: Folds) -> StateClassifier:
        return SMBTRClassifier(self.parameters.m, self.parameters.n, self.parameters.threshold, cv)

    def _legend(self) -> str:
        return (
            f"Then come the speeds of the last {self._model.n_}: s is slow, "
            f"{self._model.threshold_:,.0f} seconds or more, and f is fast."
        )


class Smbma(StateStrategy[SmbmaParameters]):
    summary = "State model that also knows a time-weighted average of the last n moves."
    Parameters = SmbmaParameters

    def _fresh_model(self, cv: Folds) -> StateClassifier:
        return SMBMAClassifier(self.parameters.m, self.parameters.n, self.parameters.threshold, cv)

    def _legend(self) -> str:
        return (
            f"The binary average of the last {self._model.n_} moves is high from "
            f"{self._model.threshold_:g}, low from minus that, and mid between."
        )
