"""What the report shows of an ANFIS: its bells, curves and rules, and its paper's figures."""

import numpy as np

from edgeproof.arrays import Floats
from edgeproof.engine.diagnostics import Diagnostic, LinesDiagnostic, PaperFigures, TableDiagnostic
from edgeproof.features.indicators import lag_names
from edgeproof.stats.measures import ratio, varies
from edgeproof.strategies.anfis.fit import Fit
from edgeproof.strategies.learning_curves import by_epoch
from edgeproof.validation.samples import Samples

_MOST_RULES_SHOWN = 32


def fit_diagnostics(earlier: Fit, latest: Fit) -> list[Diagnostic]:
    """`earlier` is the fit before the latest, or the same one if there is only one."""
    chosen = latest.model.trial_errors_.size
    curves = [_trial_curves(latest)] if chosen else _learning_curves(earlier, latest.rows)
    return [_memberships(latest), *curves, _rules(latest)]


def _memberships(fit: Fit) -> LinesDiagnostic:
    values = np.linspace(fit.rows.features.min(), fit.rows.features.max(), 120)
    lines = {
        f"{name} {bell + 1}": degrees.tolist()
        for index, name in list(enumerate(lag_names(fit.settings.lags)))[-4:]
        for bell, degrees in enumerate(
            fit.model.memberships(index, (values - fit.centre) / fit.size)[:6]
        )
    }
    scale, unit = (1, "price") if fit.settings.inputs == "levels" else (1e4, "change, bp")
    note = "The bells of the latest fit, for its newest inputs."
    return LinesDiagnostic("Learned memberships", note, (scale * values).tolist(), lines, unit)


def _trial_curves(fit: Fit) -> Diagnostic:
    training, checking = 1e4 * fit.unit * fit.model.trial_errors_
    note = (
        "Root mean square error in the latest fit's trial, which is checked on the latest quarter "
        f"of its rows. It chose epoch {len(fit.model.training_errors_)}."
    )
    return by_epoch("Error by epoch", note, {"Training": training, "Checking": checking}, "bp")


def _learning_curves(fit: Fit, newest: Samples) -> list[Diagnostic]:
    """The last fit but one is the latest whose later rows are known, to check it on."""
    later = newest[newest.time > fit.rows.time[-1]]
    note = "Root mean square error in the latest fit."
    if len(later):
        fit = Fit(fit.settings, fit.rows, later)
        note = f"Root mean square error in the last fit but one, and {len(later):,} rows on."
    model = fit.model
    errors = {"Training": model.training_errors_, "Checking": model.checking_errors_}
    lines = {name: 1e4 * fit.unit * error for name, error in errors.items() if len(error)}
    curves: list[Diagnostic] = [by_epoch("Error by epoch", note, lines, "bp")]
    if np.any(model.step_sizes_):
        note = "It grows 10% after four falls in the error, and shrinks 10% when the error swings."
        curves.append(by_epoch("Step size by epoch", note, {"Step": model.step_sizes_}))
    return curves


def _rules(fit: Fit) -> TableDiagnostic:
    rules = fit.model.rules_text(lag_names(fit.settings.lags)).splitlines()
    note = "From the latest fit, in standard deviations of its training rows."
    return TableDiagnostic("Rules", note, ["Rule"], [[rule] for rule in rules[:_MOST_RULES_SHOWN]])


def paper_tables(
    positions: Floats, forecasts: Floats, returns: Floats, delay: int = 0
) -> PaperFigures | None:
    """The columns of the paper's Tables 2 and 3, for the strategy and for buy-and-hold.

    `returns` are those that were forecast, and with a `delay` each begins at its fill.
    """
    held = positions != 0
    if not held.any():
        return None
    gains = positions * returns
    runs = np.cumsum(np.diff(positions, prepend=0) != 0)
    trades = np.bincount(runs, gains)[np.unique(runs[held])]
    error, naive = (np.sqrt(np.mean(miss[held] ** 2)) for miss in (forecasts - returns, returns))
    benchmark = _table_3_row(returns, trades=returns)
    dealing = "The paper deals at the close that it has just seen, with no costs."
    if delay:
        dealing += " These deals are at the next price, where the return that was learned begins."
    return PaperFigures(
        f"{dealing} Its Sharpe and Sortino ratios are taken here for one bar. The checking error "
        "is the root mean square error out of sample; the no-change error is that of forecasting "
        "zero. Buy-and-hold is long on every bar, and each bar counts as one of its trades.",
        {
            **_table_3_row(gains, trades),
            "checking_error_bp": float(1e4 * error),
            "no_change_error_bp": float(1e4 * naive),
            **{f"buy_and_hold_{name}": value for name, value in benchmark.items()},
        },
    )


def _table_3_row(gains: Floats, trades: Floats) -> dict[str, float | None]:
    """From the return of each bar, and of each trade."""
    losses = gains[gains < 0]
    return {
        "winning_rate": float(np.mean(trades > 1e-14)),
        "profit_factor": ratio(trades[trades > 0].sum(), -trades[trades < 0].sum()),
        "return_of_investment": float(gains.sum()),
        "sharpe": ratio(gains.mean(), gains.std()) if varies(gains) else None,
        "sortino": ratio(gains.mean(), losses.std()) if varies(losses) else None,
    }
