import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import edgeproof
from markets import bars, echoing

NETS = ["dlnn-ga", "drcnn", "cnn-lstm", "gru-cnn"]


def hit_rate(frame, name):
    (row,) = edgeproof.run(frame, name, spread=0).trials
    assert row["decisions"] == pytest.approx(8000, abs=5)
    return row["hit_rate"]


@cache
def product_of_signs():
    """The best hit rate is 69%. Lags 1 and 2 would leave a linear echo at lag 3."""
    returns = np.random.default_rng(1).standard_normal(16_000)
    for now in range(3, len(returns)):
        returns[now] += 0.5 * np.sign(returns[now - 1] * returns[now - 3])
    return bars(100 * np.cumprod(1 + 0.001 * returns))


@pytest.mark.parametrize(
    ("name", "coefficient", "lag"),
    [("dlnn-ga", -0.45, 1), ("drcnn", 0.45, 3), ("cnn-lstm", -0.45, 2), ("gru-cnn", 0.45, 3)],
)
def test_finds_an_echo(name, coefficient, lag):
    assert hit_rate(echoing(16_000, coefficient, lag), name) >= 0.58


@pytest.mark.parametrize("name", NETS)
def test_is_a_coin_on_a_random_walk(name):
    assert abs(hit_rate(echoing(16_000), name) - 0.5) < 3.3 * 0.5 / np.sqrt(8000)


@pytest.mark.parametrize("name", NETS)
def test_finds_the_product_of_two_signs(name):
    assert hit_rate(product_of_signs(), name) >= 0.6


def test_logistic_misses_the_product_of_two_signs():
    assert hit_rate(product_of_signs(), "logistic") < 0.53


def test_importing_the_strategies_leaves_jax_alone():
    code = "import sys, edgeproof.strategies.nets; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_report_shows_the_learning_curves_and_the_evolution(command):
    echoing(1000, 0.45).write_parquet("bond.parquet")
    run = "run bond.parquet -s dlnn-ga:epochs=2,generations=2 --spread 0 --out study"
    assert command(run).status == 0
    pages = "".join(page.read_text("utf-8") for page in Path("study").rglob("*.html"))
    assert "Learning curves" in pages
    assert "Evolution of the last layer" in pages
