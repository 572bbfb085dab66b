"""The trading systems on state models of fixed-size moves: `smbr` and its four refinements."""

from abc import abstractmethod
from typing import Annotated, Literal, TypeVar

import numpy as np
from pydantic import Field

from edgeproof.arrays import Floats, Records
from edgeproof.engine.allocation.exits import Bracketed
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.diagnostics import Diagnostic, PaperFigures
from edgeproof.engine.strategy import Context, Decider, LearningStrategy
from edgeproof.errors import InputError
from edgeproof.features.moves import EveryMove
from edgeproof.market.units import DAY, SECOND, Distance, parse_duration
from edgeproof.models.states.counting import StateModel, break_even_probability, lagged_moves
from edgeproof.models.states.refined import Folds
from edgeproof.models.states.smbma import SMBMA
from edgeproof.models.states.smbmacd import SHORTEST_SPAN, SMBMACD
from edgeproof.models.states.smbr import SMBR
from edgeproof.models.states.smbrsi import SMBRSI
from edgeproof.models.states.smbtr import SMBTR
from edgeproof.settings.reading import LOWER_CASE, DistanceOption, Options, typed
from edgeproof.strategies.state_diagnostics import graph_diagnostic, paper_balance, table_diagnostic
from edgeproof.validation.schedule import Schedule, Window
from edgeproof.validation.walk_forward import Training

_MOST_LAGGED_MOVES = 100_000_000


def _seconds(text: str) -> float:
    return float(text) if text.replace(".", "", 1).isdecimal() else parse_duration(text) / SECOND


class StateParameters(Options):
    delta: DistanceOption = Field(Distance(25, "pip"), description="the size of a move")
    m: int = Field(3, ge=1, description="how many directions make a state")
    rule: Annotated[Literal["majority", "break-even"], LOWER_CASE] = Field(
        "majority", description="majority, or break-even to trade only states that cover costs"
    )
    exits: Annotated[Literal["signal", "delta"], LOWER_CASE] = Field(
        "signal", description="signal, or delta for a target and a stop that far from each fill"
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


class SmbmacdParameters(StateParameters):
    n: int | None = Field(
        None, ge=SHORTEST_SPAN, le=200, description="the slow span; unset, searched in 13, 26, 39"
    )
    threshold: float | None = Field(
        None, ge=0, description="moves from which the MACD is high; unset, searched from 0 to 2"
    )


class SmbrsiParameters(StateParameters):
    n: int | None = Field(
        None, ge=1, le=500, description="moves in the RSI; unset, searched from 5 to 28"
    )
    threshold: float | None = Field(
        None, ge=50, le=100, description="where the RSI is high; unset, searched from 55 to 90"
    )


P = TypeVar("P", bound=StateParameters)


class StateStrategy(LearningStrategy[P]):
    """Bets on the direction that most often followed the present state.

    The forecast is the expected direction: P(up) - P(down).
    """

    is_dear_to_fit = False
    default_refit = Window(duration=30 * DAY)

    def __init__(self, parameters: P, context: Context) -> None:
        super().__init__(parameters, context)
        self._move_size = context.instrument.gap(parameters.delta)
        self._model = self._fresh_model([])
        self._model.check_size()
        self._lags = self._model.lags
        self._break_even: float | None = None

    @abstractmethod
    def _fresh_model(self, cv: Folds) -> StateModel: ...

    def clock(self) -> EveryMove:
        return EveryMove(self.parameters.delta)

    @property
    def may_rest_orders(self) -> bool:
        return self.parameters.exits == "delta"

    def start(self, schedule: Schedule) -> Decider:
        decider = super().start(schedule)
        return Bracketed(decider, self._move_size) if self.may_rest_orders else decider

    @property
    def lookback(self) -> int:
        return self._lags - 1

    def features(self, events: Records) -> Floats:
        if len(events) * self._lags > _MOST_LAGGED_MOVES:
            raise InputError(
                f"{len(events):,} moves, each with the last {self._lags}, are past the limit of "
                f"{_MOST_LAGGED_MOVES:,} in all. Use a larger delta or a smaller n."
            )
        return lagged_moves(events["direction"], events["duration"], self._lags)

    def fit(self, training: Training) -> None:
        rows = training.rows
        self._model = self._fresh_model(training.cv).fit(rows.features, np.sign(rows.label))
        self._break_even = break_even_probability(
            self._move_size.at(rows.events["price"]).mean(),
            self.context.round_trip(rows.events).mean(),
        )

    def forecast(self, features: Floats) -> Floats:
        return self._model.decision_function(features)

    def positions(self, events: Records, forecasts: Floats) -> Floats:
        if self.parameters.rule == "majority" or self._break_even is None:
            return np.sign(forecasts)
        pays = (1 + np.abs(forecasts)) / 2 > self._break_even + 1e-12
        return np.where(pays, np.sign(forecasts), 0.0)

    def diagnostics(self) -> list[Diagnostic]:
        if self._break_even is None:
            return []
        table = self._model.prediction_table()
        return [
            table_diagnostic(table, self._break_even, self._legend()),
            graph_diagnostic(table, self._model.transitions()),
        ]

    def _legend(self) -> str:
        return ""

    def paper_figures(self, events: Records, decisions: Decisions) -> PaperFigures | None:
        decided = events[len(events) - len(decisions) :]
        return paper_balance(self.context, self._move_size, decided, decisions["position"])


class Smbr(StateStrategy[StateParameters]):
    summary = "State model on the directions of the last m moves."
    Parameters = StateParameters

    def _fresh_model(self, cv: Folds) -> StateModel:
        return SMBR(self.parameters.m)


class Smbtr(StateStrategy[SmbtrParameters]):
    summary = "State model that also knows whether the last n moves were fast or slow."
    Parameters = SmbtrParameters

    def _fresh_model(self, cv: Folds) -> StateModel:
        return SMBTR(self.parameters.m, self.parameters.n, self.parameters.threshold, cv)

    def _legend(self) -> str:
        assert isinstance(self._model, SMBTR)
        return (
            f"Then come the speeds of the last {self._model.n_}: s is slow, "
            f"{self._model.threshold_:,.0f} seconds or more, and f is fast."
        )


class Smbma(StateStrategy[SmbmaParameters]):
    summary = "State model that also knows a time-weighted average of the last n moves."
    Parameters = SmbmaParameters

    def _fresh_model(self, cv: Folds) -> StateModel:
        return SMBMA(self.parameters.m, self.parameters.n, self.parameters.threshold, cv)

    def _legend(self) -> str:
        assert isinstance(self._model, SMBMA)
        return (
            f"The binary average of the last {self._model.n_} moves is high from "
            f"{self._model.threshold_:g}, low from minus that, and mid between."
        )


class Smbmacd(StateStrategy[SmbmacdParameters]):
    summary = "State model that also knows the MACD of the path that the moves trace."
    Parameters = SmbmacdParameters

    def _fresh_model(self, cv: Folds) -> StateModel:
        return SMBMACD(self.parameters.m, self.parameters.n, self.parameters.threshold, cv)

    def _legend(self) -> str:
        assert isinstance(self._model, SMBMACD)
        return (
            f"The MACD, with a slow span of {self._model.n_} moves, is high from "
            f"{self._model.threshold_:g} moves, low from minus that, and mid between. It is rising "
            "when above its signal line."
        )


class Smbrsi(StateStrategy[SmbrsiParameters]):
    summary = "State model that also knows the RSI of the last n moves."
    Parameters = SmbrsiParameters

    def _fresh_model(self, cv: Folds) -> StateModel:
        return SMBRSI(self.parameters.m, self.parameters.n, self.parameters.threshold, cv)

    def _legend(self) -> str:
        assert isinstance(self._model, SMBRSI)
        return (
            f"The RSI of the last {self._model.n_} moves is high from {self._model.threshold_:g}, "
            f"low up to {100 - self._model.threshold_:g}, and mid between."
        )
