import html
import re

import numpy as np
import polars as pl
import pytest

import edgeproof
from edgeproof.report.terminal.signals import signals_view

PAIRS = ["AUDUSD", "EURUSD", "GBPUSD", "NZDUSD"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Each pair alone and all as one book. One pair has a bad row, and the rates end early."""
    folder = tmp_path_factory.mktemp("book")
    random = np.random.default_rng(0)
    dates = np.busday_offset("2020-01-06", np.arange(400))
    pairs = {}
    for name in PAIRS:
        closes = np.exp(0.005 * random.standard_normal(len(dates)).cumsum())
        closes[50] *= name != "GBPUSD"
        pairs[name] = pl.DataFrame({"date": dates, "close": closes})
    rates = {"date": dates[:300]} | dict.fromkeys(["USD", *(name[:3] for name in PAIRS)], 2.5)
    pl.DataFrame(rates).write_csv(folder / "rates.csv")
    options = {"spread": ["1bp", "NZDUSD=3bp"], "rates": folder / "rates.csv", "jobs": 1}
    options["rates_gaps"] = "unpaid"
    return edgeproof.run(pairs, "last-move", combine=True, out=folder / "study", **options)


def listed(page):
    return [html.unescape(item) for item in re.findall(r"<li>([^<]+)</li>", page)]


def test_a_warning_is_said_once_under_the_instrument_that_it_concerns(study):
    (bad_row,) = (line for line in listed(study.report) if "zero or negative" in line)
    (ended,) = (line for line in listed(study.report) if "no rate for USD" in line)
    assert bad_row.startswith("GBPUSD: 1 row set aside")
    assert ended.startswith("rates.csv has no rate")
    book = next(trial for trial in study if trial.instruments)
    assert ended.removesuffix(".") in book.set_aside
    assert sum(line.startswith("GBPUSD: 1 row") for line in book.set_aside) == 1


def test_a_books_assumptions_are_said_once_for_all_its_pairs(study):
    book = next(trial for trial in study if trial.instruments)
    section = study.report.split(f'<section id="t{book.trial}">')[1].split("</section>")[0]
    words = " ".join(listed(section))
    assert words.count("Carry is") == words.count("Orders fill") == 1
    assert "1bp for AUDUSD, EURUSD, GBPUSD; 3bp for NZDUSD" in words
    assert "Share of the net" not in section


def test_a_signal_says_once_what_holds_for_each_leg(study):
    book = next(trial for trial in study if trial.instruments)
    newer = pl.DataFrame({"date": np.busday_offset("2020-01-06", [400, 401])})
    last = {signal.instrument: signal.price for signal in edgeproof.signal(study)}
    newer = {name: newer.with_columns(close=last[name]) for name in PAIRS}
    signals = edgeproof.signal(study, newer, strategy=book.trial)
    notes = [str(part) for part in signals_view(signals, [book.figures]).renderables]
    (ended,) = (note for note in notes if "have a gap" in note)
    assert ", ".join(PAIRS) in ended
