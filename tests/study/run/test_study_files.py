from pathlib import Path

import pytest

import edgeproof
from markets import echoing

STUDY = 'out = "study"\ndata = ["a.parquet", "b.parquet"]\nspread = "1bp"\nstrategy = "last-move"\n'


@pytest.fixture
def run_file(command):
    for seed, name in enumerate("ab"):
        echoing(3000, 0.3, seed=seed).write_parquet(f"{name}.parquet")

    def run(text):
        Path("mine.toml").write_text(text)
        return command("run mine.toml")

    return run


def test_a_grid_over_instruments_bar_lengths_and_parameters(run_file):
    text = STUDY.replace("last-move", "logistic:lags=1|2|3") + 'bars = ["1h", "2h"]\n'
    assert run_file(text).status == 0
    study = edgeproof.load("study")
    assert study.summary["instrument", "strategy", "bars"].n_unique() == len(study.trials) == 12
    assert "logistic: Sharpe ratio after costs, over the grid" in study.report
    assert "Reused 12 trials" in run_file(text).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('comission = "1bp"', "Unknown key 'comission'. Did you mean 'commission'?"),
        ('[[trials]]\nlatncy = "1s"', "Did you mean 'latency'?"),
        ("bars = 5m", "not valid TOML"),
        (
            f"seed = {list(range(250))}\nwindow = {list(range(100, 350))}",
            "the limit for a study is 50,000",
        ),
        ('data = "C:\\Users\\me\\a.parquet"', "in single quotes"),
    ],
)
def test_a_bad_study_file_is_refused_before_it_starts(run_file, line, message):
    done = run_file(STUDY + line)
    assert (done.status, message in done.err) == (2, True)
    assert not Path("study").exists()


def test_a_windows_path_in_double_quotes_is_explained(tmp_path, command):
    (tmp_path / "own.toml").write_text('[[trials]]\ndata="C:\\Users\\me\\bond.csv"\n')
    assert "single quotes" in command("run own.toml --out study").err
