"""The neuro-fuzzy trading systems: `anfis`, and `anfis-isom`, which trades only in active hours."""

from typing import Annotated, Literal, TypeVar

import numpy as np
from pydantic import Field

from edgeproof.arrays import Flags, Floats, Records, on_grid, trailing
from edgeproof.errors import InputError
from edgeproof.evaluation.exhibits import (
    BarsExhibit,
    Exhibit,
    LinesExhibit,
    PaperFigures,
    TableExhibit,
)
from edgeproof.evaluation.metrics import ratio, varies
from edgeproof.evaluation.samples import Samples, next_returns
from edgeproof.evaluation.schedule import Stretch
from edgeproof.evaluation.strategy import Context, LearningStrategy
from edgeproof.evaluation.walk_forward import Training
from edgeproof.features.directional_changes import DirectionalChanges
from edgeproof.features.indicators import past_returns
from edgeproof.features.isom import ISOM
from edgeproof.market.options import LOWER_CASE, DistanceOption, DurationOption, Options, ZoneOption
from edgeproof.market.units import DAY, MINUTE, Distance, format_duration
from edgeproof.market.zones import NEW_YORK
from edgeproof.models.anfis import ANFISRegressor, check_rule_count
from edgeproof.strategies.anfis_rules import HoldRule, TriggerRule

_MOST_RULES_SHOWN = 32


class AnfisParameters(Options):
    epochs: int = Field(80, ge=1, le=10_000, description="passes over the training rows")
    inputs: Annotated[Literal["changes", "levels"], LOWER_CASE] = Field(
        "changes", description="changes in price, or levels as in the paper"
    )
    lags: int = Field(4, ge=1, le=64, description="how many inputs")
    memberships: int = Field(2, ge=1, description="bells for each input, in a grid of rules")
    rules: Annotated[Literal["grid", "subtractive"], LOWER_CASE] = Field(
        "grid", description="grid, or subtractive for one rule to a cluster"
    )
    learning: Annotated[
        Literal["hybrid", "gradient", "least-squares-then-gradient", "sequential"], LOWER_CASE
    ] = Field("hybrid", description="hybrid, gradient, least-squares-then-gradient or sequential")
    ridge: float = Field(10, gt=0, description="the penalty on the rules' linear parts")
    rule: Annotated[Literal["hold", "trigger"], LOWER_CASE] = Field(
        "hold", description="hold, or trigger to turn only past an earlier forecast"
    )
    dead_band: bool = Field(False, description="skip forecasts smaller than a round trip's cost")


class IsomParameters(AnfisParameters):
    threshold: DistanceOption = Field(Distance(5, "bp"), description="the size of an event")
    events: Annotated[Literal["directional-change", "bar-move"], LOWER_CASE] = Field(
        "directional-change", description="directional-change, or bar-move for any one large bar"
    )
    bin: DurationOption | None = Field(None, description="a bin's length; unset, a bar's or 5m")
    count: int | None = Field(None, ge=0, description="active above this count; unset, the mean")
    zone: ZoneOption | None = Field(
        None, description="the bins' clock; unset, New York for FX and else the data's"
    )


P = TypeVar("P", bound=AnfisParameters)


class _Fit:
    """An ANFIS on inputs and returns of unit size."""

    def __init__(
        self, settings: AnfisParameters, rows: Samples, check: Samples | None = None
    ) -> None:
        self.rows = rows
        self.centre, self.size = rows.features.mean(), rows.features.std() or 1.0
        self.unit = float(np.sqrt(np.mean(rows.label**2))) or 1.0
        self.model = ANFISRegressor(
            n_memberships=settings.memberships,
            rules=settings.rules,
            learning=settings.learning,
            epochs=settings.epochs,
            ridge=settings.ridge,
        )
        checking = () if check is None else self._scaled(check)
        self.model.fit(*self._scaled(rows), *checking)

    def _scaled(self, rows: Samples) -> tuple[Floats, Floats]:
        return (rows.features - self.centre) / self.size, rows.label / self.unit

    def forecast(self, features: Floats) -> Floats:
        return np.asarray(self.unit * self.model.predict((features - self.centre) / self.size))


class AnfisStrategy(LearningStrategy[P]):
    """Forecasts the next bar's return."""

    default_refit = Stretch(count=100)
    default_window = Stretch(count=500)
    slow = True

    def __init__(self, parameters: P, context: Context) -> None:
        super().__init__(parameters, context)
        if parameters.rules == "grid":
            check_rule_count(parameters.lags, parameters.memberships)
        self._rule = TriggerRule() if parameters.rule == "trigger" else HoldRule()
        self._fits: list[_Fit] = []

    @property
    def lookback(self) -> int:
        return self.parameters.lags

    @property
    def fewest_rows(self) -> int:
        return 50

    def features(self, points: Records) -> Floats:
        levels = self.parameters.inputs == "levels"
        values = points["price"] if levels else past_returns(points, self.context.instrument)
        return trailing(values, self.parameters.lags)

    def fit(self, training: Training) -> None:
        self._fits = [*self._fits[-1:], _Fit(self.parameters, training.rows)]

    def forecast(self, features: Floats) -> Floats:
        return self._fits[-1].forecast(features)

    def positions(self, points: Records, forecasts: Floats) -> Floats:
        is_yield = self.context.instrument.is_yield
        changes = forecasts * (100.0 if is_yield else points["price"] - points["adjustment"])
        cost = self.context.round_trip(points) * self.parameters.dead_band
        return self._rule.feed(points["price"], changes, cost)

    def exhibits(self) -> list[Exhibit]:
        if not self._fits:
            return []
        latest = self._fits[-1]
        return [self._memberships(latest), *self._learning_curves(), self._rules(latest)]

    def _input_names(self) -> list[str]:
        return [f"x(t-{lag})" if lag else "x(t)" for lag in reversed(range(self.parameters.lags))]

    def _memberships(self, fit: _Fit) -> LinesExhibit:
        values = np.linspace(fit.rows.features.min(), fit.rows.features.max(), 120)
        lines = {
            f"{name} {bell + 1}": degrees.tolist()
            for index, name in list(enumerate(self._input_names()))[-4:]
            for bell, degrees in enumerate(
                fit.model.memberships(index, (values - fit.centre) / fit.size)[:6]
            )
        }
        scale, unit = (1, "price") if self.parameters.inputs == "levels" else (1e4, "change, bp")
        note = "The bells of the latest fit, for its newest inputs."
        return LinesExhibit("Learned memberships", note, (scale * values).tolist(), lines, unit)

    def _learning_curves(self) -> list[Exhibit]:
        """The last fit but one is the latest whose later rows are known, to check it on."""
        fit, newest = self._fits[0], self._fits[-1].rows
        later = newest[newest.time > fit.rows.time[-1]]
        note = "Root mean square error in the latest fit."
        if len(later):
            fit = _Fit(self.parameters, fit.rows, later)
            note = f"Root mean square error in the last fit but one, and {len(later):,} rows on."
        model = fit.model
        errors = {"Training": model.training_errors_, "Checking": model.checking_errors_}
        lines = {
            name: (1e4 * fit.unit * np.array(e)).tolist() for name, e in errors.items() if len(e)
        }
        epochs = list(range(1, len(model.training_errors_) + 1))
        curves: list[Exhibit] = [LinesExhibit("Error by epoch", note, epochs, lines, "epoch", "bp")]
        if np.any(model.step_sizes_):
            steps = {"Step": np.asarray(model.step_sizes_).tolist()}
            note = (
                "It grows 10% after four falls in the error, and shrinks 10% when the error swings."
            )
            curves.append(LinesExhibit("Step size by epoch", note, epochs, steps, "epoch"))
        return curves

    def _rules(self, fit: _Fit) -> TableExhibit:
        rules = fit.model.rules_text(self._input_names()).splitlines()
        note = "From the latest fit, in standard deviations of its training rows."
        return TableExhibit("Rules", note, ["Rule"], [[rule] for rule in rules[:_MOST_RULES_SHOWN]])

    def paper_figures(self, points: Records, decisions: Records) -> PaperFigures | None:
        """The columns of the paper's Tables 2 and 3, and the checking error."""
        returns = next_returns(points[len(points) - len(decisions) :], self.context.instrument)[:-1]
        positions, forecasts = decisions["position"][:-1], decisions["forecast"][:-1]
        held = positions != 0
        if not held.any():
            return None
        gains = positions * returns
        runs = np.cumsum(np.diff(positions, prepend=0) != 0)
        trades = np.bincount(runs, gains)[np.unique(runs[held])]
        error, naive = (
            np.sqrt(np.mean(miss[held] ** 2)) for miss in (forecasts - returns, returns)
        )
        losses = gains[gains < 0]
        return PaperFigures(
            "The paper deals at the close that it has just seen, with no costs. Its Sharpe and "
            "Sortino ratios are taken here for one bar. The checking error is the root mean square "
            "error out of sample; the no-change error is that of forecasting zero.",
            {
                "winning_rate": float(np.mean(trades > 1e-14)),
                "profit_factor": ratio(trades[trades > 0].sum(), -trades[trades < 0].sum()),
                "return_of_investment": float(gains.sum()),
                "sharpe": ratio(gains.mean(), gains.std()) if varies(gains) else None,
                "sortino": ratio(gains.mean(), losses.std()) if varies(losses) else None,
                "checking_error_bp": float(1e4 * error),
                "no_change_error_bp": float(1e4 * naive),
            },
        )


class Anfis(AnfisStrategy[AnfisParameters]):
    summary = "Neuro-fuzzy forecast of the next bar from the last four changes in price."
    Parameters = AnfisParameters


class AnfisIsom(AnfisStrategy[IsomParameters]):
    summary = "ANFIS that learns and trades only at the times of day with most directional changes."
    Parameters = IsomParameters

    def __init__(self, parameters: IsomParameters, context: Context) -> None:
        super().__init__(parameters, context)
        instrument, bars = context.instrument, context.bar_length or MINUTE
        if bars >= DAY:
            raise InputError("anfis-isom looks for active times of day, so it needs intraday bars.")
        if parameters.zone and not instrument.zoned:
            raise InputError(
                f"anfis-isom: bins in {parameters.zone.name} need the zone of {instrument.name}. "
                "Give it with --tz."
            )
        if not parameters.threshold.amount:
            raise InputError("anfis-isom: threshold must be above zero.")
        usual = NEW_YORK if instrument.is_fx and instrument.zoned else instrument.zone
        length = max(bars, 5 * MINUTE) if parameters.bin is None else parameters.bin
        self._isom = ISOM(length, parameters.zone or usual)
        self._threshold = instrument.gap(parameters.threshold)
        self._changes = DirectionalChanges(self._threshold.share, self._threshold.fixed)
        self._last_price = np.nan
        self._active = self._isom.active()

    def observe(self, points: Records) -> None:
        """An event belongs to the bin in which its bar opens."""
        times, prices = np.ascontiguousarray(points["open_time"]), points["price"]
        if self.parameters.events == "directional-change":
            events = self._changes.feed(times, prices)["time"]
        else:
            chain = np.append(self._last_price, prices)
            events = times[
                on_grid(np.abs(np.diff(chain))) > on_grid(self._threshold.at(chain[:-1]))
            ]
            self._last_price = chain[-1]
        self._isom.add(events, times)
        self._active = self._isom.active(self.parameters.count)

    def trains_on(self, rows: Samples) -> Flags:
        """A decision is about the bar that opens as it is made."""
        return self._active[self._isom.bins(rows.time)]

    def positions(self, points: Records, forecasts: Floats) -> Floats:
        active = self._active[self._isom.bins(points["time"])]
        return super().positions(points, np.where(active, forecasts, np.nan))

    def exhibits(self) -> list[Exhibit]:
        isom = self._isom
        clock = isom.zone.name if isom.zone else "the clock of the data"
        profile = BarsExhibit(
            "ISOM profile",
            f"Events of {self.parameters.threshold} in bins of {format_duration(isom.bin_length)}, "
            "over all the data before the latest fit. It trades in the active bins only.",
            isom.labels(),
            isom.counts.astype(float).tolist(),
            self._active.tolist(),
            ("Active", "Quiet"),
            f"time of day, {clock}",
            "events",
        )
        return [profile, *super().exhibits()]
