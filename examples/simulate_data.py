"""Write the made-up markets in `simulated/`, on which trend.toml and g10.toml run as they come.

Every price is a random walk, so no rule has an edge in them.
"""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

FOLDER = Path(__file__).parent / "simulated"
DAYS = pl.date_range(date(2011, 1, 3), date(2024, 12, 31), eager=True)
DAYS = DAYS.filter(DAYS.dt.weekday() < 6)
FUTURES = {  # the first price, the yearly volatility and the tick
    "BUND": (125, 0.06, 0.01),
    "BTS": (105, 0.025, 0.01),
    "ZN": (120, 0.05, 1 / 64),
    "ZT": (109, 0.012, 1 / 256),
}
PAIRS = {  # the first price, and its decimals
    "EURUSD": (1.3, 4),
    "USDJPY": (85, 2),
    "GBPUSD": (1.55, 4),
    "USDCHF": (0.95, 4),
    "USDCAD": (1.0, 4),
    "AUDUSD": (1.0, 4),
    "NZDUSD": (0.77, 4),
    "USDSEK": (6.7, 3),
    "USDNOK": (5.8, 3),
}
CURRENCIES = ("USD", "EUR", "JPY", "GBP", "CHF", "CAD", "AUD", "NZD", "SEK", "NOK")
random = np.random.default_rng(0)


def walk(first, volatility):
    steps = random.standard_normal(len(DAYS)) * volatility / np.sqrt(261)
    return first * np.cumprod(1 + steps)


def future(name, first, volatility, tick):
    """Daily closes of the front contract, which changes on the first day of each quarter."""
    month = DAYS.dt.quarter().replace_strict({1: "H", 2: "M", 3: "U", 4: "Z"})
    codes = name + month + DAYS.dt.strftime("%y")
    closes = walk(first, volatility) * (1 - volatility / 20) ** codes.rle_id().to_numpy()
    times = DAYS.cast(pl.Datetime("ms", "UTC"))
    return pl.DataFrame({"time": times, "contract": codes, "close": np.rint(closes / tick) * tick})


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, terms in FUTURES.items():
        future(name, *terms).write_parquet(FOLDER / f"{name}.parquet")
    pairs = [
        pl.DataFrame({"time": DAYS, "symbol": name, "close": walk(first, 0.09).round(decimals)})
        for name, (first, decimals) in PAIRS.items()
    ]
    pl.concat(pairs).write_parquet(FOLDER / "pairs.parquet")
    months = pl.date_range(date(2011, 1, 1), date(2025, 1, 1), "1mo", eager=True)
    moves = random.choice([-0.25, 0, 0.25], (len(CURRENCIES), len(months)), p=[0.1, 0.8, 0.1])
    rates = dict(zip(CURRENCIES, np.abs(2 + moves.cumsum(axis=1)), strict=True))
    pl.DataFrame({"date": months, **rates}).write_csv(FOLDER / "rates.csv")


if __name__ == "__main__":
    main()
