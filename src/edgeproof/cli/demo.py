"""The subcommand that shows everything on simulated data."""

from pathlib import Path
from typing import Annotated

import typer

from edgeproof.cli.app import option

Out = Annotated[Path, option("DIR", "The study folder. [default: edgeproof-demo]")]

_FX = (
    "This data is simulated. In one market a move of 10 pips repeats the last one's direction "
    "60% of the time. The other is pure chance."
)
_PORTFOLIO = (
    "Next, a portfolio of three simulated pairs. Each day's move carries on a little into the "
    "next, which is a real edge. Each pair also drifts by the interest that a holder pays, which "
    "only looks like one."
)
_SWAPTIONS = (
    "These curves and swaption vols are simulated too. The vols swing 30% above and below fair "
    "value in a cycle of two years."
)
_FORECAST = (
    "Last, two simulated rates are forecast by the quantum generative model. Their changes are "
    "nearly pure chance, so no model should do much better than a forecast of no change."
)


def demo(out: Out = Path("edgeproof-demo")) -> None:
    """Run studies on simulated data.

    FX with and without a planted edge, then a portfolio, swaptions and a forecast.
    """
    from edgeproof.api.demo import demo as fx_demo
    from edgeproof.api.demo import forecast_demo, portfolio_demo, swaption_demo
    from edgeproof.cli.output import say, show_series, show_study, showing_progress

    say(f"{_FX}\n", "yellow")
    with showing_progress() as progress:
        result = fx_demo(out, progress)
    show_study(result)
    say(f"\n{_PORTFOLIO}\n", "yellow")
    with showing_progress() as progress:
        book = portfolio_demo(out / "portfolio", progress)
    show_study(book)
    say(f"\n{_SWAPTIONS}\n", "yellow")
    with showing_progress() as progress:
        ranked = swaption_demo(out / "swaptions", progress)
    show_study(ranked)
    say(f"\n{_FORECAST}\n", "yellow")
    with showing_progress() as progress:
        ahead = forecast_demo(out / "forecast" / "forecast.csv", progress)
    show_series(ahead)
    say("\nNext, on a file of your own: edgeproof inspect FILE")
    raise typer.Exit(0 if result.ok and book.ok and ranked.ok else 1)
