import os
import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import edgeproof
from edgeproof.report.html.charts import rounded, thinned
from markets import echoing

AWKWARD = "<img src=x onerror=alert(1)></script>[bold]{{7*7}}"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def test_thinning_keeps_the_extremes_and_the_ends():
    values = np.cumsum(np.random.default_rng(0).standard_normal(50_000))
    kept = thinned(values, 200)
    assert len(kept) <= 200
    assert {0, 49_999, values.argmax(), values.argmin()} <= set(kept)


def test_rounding_is_to_six_digits():
    values = np.random.default_rng(0).standard_normal(1000) * np.logspace(-12, 5, 1000)
    assert rounded(values) == [float(f"{value:.6g}") for value in values]
    assert rounded([0, None, np.inf]) == [0, None, None]


def test_a_hundred_trials_of_thirteen_years_stay_under_ten_megabytes():
    market = edgeproof.simulate(seed=1, days=3400, ticks_per_day=24)
    deltas = "|".join(f"{pips}pip" for pips in range(20, 45))
    grid = f"smbtr:delta={deltas},m=4|5|6|7,n=2,threshold=1h"
    study = edgeproof.run({"EURUSD": market}, grid, start=0.01, refit="3y", jobs=1)
    assert len(study.trials) == 100
    assert len(study.report.encode()) < 10_000_000
    assert study.report.count("<section") == 10
    assert all(row["strategy"] in study.report for row in study.trials)
    assert (study.report.count("No edge was found"), repr(study).count("No edge was")) == (100, 3)


def crossing(bars, days, name):
    return bars["close"].diff(days).sign().fill_null(0)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A grid with more trials than a page tables."""
    grid = edgeproof.grid(crossing, days=range(1, 261), name=["`spread`", "<img src=x>"])
    out = tmp_path_factory.mktemp("large")
    return edgeproof.run(echoing(700), grid, spread="5%", out=out, jobs=1)


@pytest.fixture
def chromium():
    path = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if path is None and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    return path


def test_a_large_grid_tables_its_best_and_says_how_many_were_audited(large):
    assert "The best 500 of 520 trials" in large.report
    assert large.report.count('<td class="left" data-order') == 500
    audited = large.summary["audited"].sum()
    assert 0 < audited < 500
    assert f"{audited} of the 520 trials of your code were audited" in large.report


def test_an_option_in_a_sentence_is_code_and_not_in_backticks():
    report = edgeproof.run(echoing(40), "last-move", spread=0).report
    assert "an earlier <code>start</code>." in report


def test_the_table_sorts_in_a_browser_and_fits_a_phone(large, chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(offline=True, viewport={"width": 390, "height": 800})
        page.goto((large.path / "report.html").as_uri())
        headings = page.locator(".sortable th").all_inner_texts()

        def sorted_by(heading):
            column = headings.index(heading)
            page.locator(".sortable th").nth(column).dispatch_event("click")
            return page.locator(f".sortable td:nth-child({column + 1})").all_text_contents()

        days = list(map(int, sorted_by("days")))
        assert len(days) == 500 and days == sorted(days)
        assert list(map(int, sorted_by("days"))) == days[::-1]
        returns = [float(cell.strip("%").replace(",", "")) for cell in sorted_by("Net")]
        assert returns == sorted(returns)
        assert set(sorted_by("name")) == {"`spread`", "<img src=x>"}
        assert page.locator("img").count() == 0
        assert page.locator("html").evaluate("page => page.scrollWidth") == 390
        browser.close()


def test_the_report_in_a_browser(planted, tmp_path, chromium):
    frame = planted.with_columns(symbol=pl.lit(AWKWARD))
    study = edgeproof.run(frame, "smbr:delta=10pip", pip=0.0001, out=tmp_path / "study")
    assert AWKWARD in repr(study)
    assert AWKWARD not in study._repr_html_()
    trouble, fetched = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(offline=True)
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((study.path / "report.html").as_uri())
        page.locator(".js-plotly-plot").nth(4).wait_for()
        assert f"on {AWKWARD}. The edge is real" in page.locator(".verdicts li").inner_text()
        assert page.locator("figcaption").all_inner_texts() == [
            "Equity",
            "Price and trades",
            "Drawdown after costs",
            "Sharpe ratio over the last 24 days",
            "Trades by their result after costs",
            "Net profit by hour of day",
            "Net return by month",
            "Balance by the paper's accounting",
            "How it stands up",
            "Prediction table",
            "State transitions",
        ]
        equity = page.locator(".chart").first
        assert equity.locator(".scatterlayer .trace").count() == 3
        assert equity.evaluate("chart => chart.data[2].y.at(-1)") == pytest.approx(
            100 * study.trials[0]["net_return"], rel=1e-5
        )
        assert page.locator(".graph circle").count() == 8
        assert page.locator("img").count() == 0
        browser.close()
    assert trouble == []
    assert fetched == [(study.path / "report.html").as_uri()]
