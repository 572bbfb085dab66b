"""`anfis`: a forecast of the next bar's return, and a rule that trades on it."""

from typing import TypeVar

from edgeproof.arrays import Floats, Records, trailing
from edgeproof.engine.decisions import Decisions
from edgeproof.engine.diagnostics import Diagnostic, PaperFigures
from edgeproof.engine.strategy import Context, LearningStrategy
from edgeproof.features.adjusting import trailing_prices
from edgeproof.features.indicators import past_returns
from edgeproof.models.anfis import check_rule_count
from edgeproof.strategies.anfis.diagnostics import fit_diagnostics, paper_tables
from edgeproof.strategies.anfis.fit import AnfisParameters, Fit
from edgeproof.strategies.anfis.rules import HoldRule, TriggerRule
from edgeproof.validation.samples import Label
from edgeproof.validation.schedule import Window
from edgeproof.validation.walk_forward import Training

P = TypeVar("P", bound=AnfisParameters)


class AnfisStrategy(LearningStrategy[P]):
    """Forecasts the next bar's return."""

    default_refit = Window(count=250)
    default_window = Window(count=5000)
    fewest_rows = 50
    slow = True

    def __init__(self, parameters: P, context: Context) -> None:
        super().__init__(parameters, context)
        if parameters.rules == "grid":
            check_rule_count(parameters.lags, parameters.memberships)
        self._rule = TriggerRule() if parameters.rule == "trigger" else HoldRule()
        self._fits: list[Fit] = []

    @property
    def lookback(self) -> int:
        return self.parameters.lags

    @property
    def label(self) -> Label | None:
        return self.parameters.label

    def features(self, events: Records) -> Floats:
        instrument = self.context.instrument
        if self.parameters.inputs == "levels":
            return trailing_prices(events, instrument, self.parameters.lags)
        return trailing(past_returns(events, instrument), self.parameters.lags)

    def fit(self, training: Training) -> None:
        self._fits = [*self._fits[-1:], Fit(self.parameters, training.rows)]

    def forecast(self, features: Floats) -> Floats:
        return self._fits[-1].forecast(features)

    def positions(self, events: Records, forecasts: Floats) -> Floats:
        is_yield = self.context.instrument.is_yield
        changes = forecasts * (100.0 if is_yield else events["price"] - events["adjustment"])
        cost = self.context.round_trip(events) * self.parameters.dead_band
        return self._rule.feed(events["price"], changes, cost)

    def diagnostics(self) -> list[Diagnostic]:
        return fit_diagnostics(self._fits[0], self._fits[-1]) if self._fits else []

    def paper_figures(self, events: Records, decisions: Decisions) -> PaperFigures | None:
        instrument = self.context.instrument
        horizon = self.horizon_of(instrument)
        returns = horizon.labels(events[len(events) - len(decisions) :], instrument)
        ended = slice(-horizon.end)
        positions = decisions["position"][ended]
        return paper_tables(positions, decisions["forecast"][ended], returns[ended], horizon.delay)


class Anfis(AnfisStrategy[AnfisParameters]):
    summary = "Neuro-fuzzy forecast of the next bar from the last four changes in price."
    Parameters = AnfisParameters
