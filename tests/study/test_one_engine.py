"""Pairs, portfolios and swaption books go through the same runner, and settings are said once."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_type_hints

import pytest

import edgeproof
from edgeproof.cli.app import flag
from edgeproof.study.settings import RunKeywords, Settings
from edgeproof.study.swaptions.settings import SwaptionKeywords, SwaptionSettings
from markets import echoing

SOURCE = Path(edgeproof.__file__).parent
BOOK = """
import edgeproof, polars as pl
@edgeproof.portfolio
def book(bars):
    return bars.select(pl.col("close").diff().sign().over("symbol") / 2)
"""


def three_kinds(folder, **where):
    (folder.parent / "book.py").write_text(BOOK)
    pairs = {name: echoing(1500, 0.3, seed=at) for at, name in enumerate(["EURUSD", "GBPUSD"])}
    common = {"spread": 0, "carry": "0%", "out": folder} | where
    edgeproof.run({"EURUSD": pairs["EURUSD"]}, "last-move", stop_loss="9000pip", **common)
    edgeproof.run(pairs, f"{folder.parent}/book.py:book", **common)
    vols, curves = (edgeproof.simulate(kind, days=1400) for kind in ("vols", "curves"))
    edgeproof.swaptions(
        vols, curves, trades="1y1y1y", holding="13w", models="mean", out=folder, **where
    )
    return [one for one in edgeproof.load(folder).results if one.book in (None, one.trial)]


def test_one_folder_judges_all_three_kinds_here_and_on_a_cluster(tmp_path):
    from distributed import LocalCluster

    here = three_kinds(tmp_path / "here")
    assert {one.instrument for one in here} == {"EURUSD", "EURUSD+GBPUSD", "book"}
    assert {one.corrected_for for one in here} - {None} == {len(here)}
    options = {"processes": False, "protocol": "tcp://", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", **options) as cluster:
        assert three_kinds(tmp_path / "there", scheduler=cluster.scheduler_address) == here


@pytest.mark.parametrize(
    ("name", "settings", "keywords"),
    [("run", Settings, RunKeywords), ("swaptions", SwaptionSettings, SwaptionKeywords)],
)
def test_options_and_keywords_are_one_set(command, name, settings, keywords):
    assert get_type_hints(keywords).keys() == settings.model_fields.keys()
    shown = set(re.findall(r"--[a-z-]+", command(name, "--help").out))
    assert {flag(key) for key in settings.model_fields} <= shown


@pytest.mark.parametrize("key", sorted(Settings.model_fields))
def test_each_option_is_a_key_of_a_study_file(command, tmp_path, key):
    def complaint(name):
        (tmp_path / "s.toml").write_text(f'[[trials]]\ndata="x.csv"\nstrategy="smbr"\n{name}="?"')
        return command("run s.toml --out study").err

    assert "Unknown" in complaint("no_such_key")
    assert not re.search(f"Unknown (key|setting) '{key.rstrip('_')}", complaint(key.rstrip("_")))


def test_no_flag_is_spelled_below_the_command():
    for path in (one for one in SOURCE.rglob("*.py") if one.parent.name != "cli"):
        texts = (
            node.value
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.Constant)
        )
        assert not [text for text in texts if re.search(r"(?<![\w-])--[a-z]{2}", str(text))], path
        assert "--{" not in path.read_text(), path


def test_no_public_function_takes_untyped_settings():
    for name in edgeproof.__all__:
        one = getattr(edgeproof, name)
        hints = getattr(one.__init__ if isinstance(one, type) else one, "__annotations__", {})
        assert not [
            key for key, hint in hints.items() if re.fullmatch(r"(typing\.)?Any", str(hint))
        ]


def test_a_misspelt_field_or_keyword_fails_mypy(tmp_path):
    (tmp_path / "use.py").write_text(
        "import edgeproof\n"
        "found = edgeproof.run('a.csv', 'smbr', spread='1pip').results[0]\n"
        "print(found.sharpe, found.sharp)\n"
        "edgeproof.run('a.csv', 'smbr', spraed='1pip')\n"
    )
    # Reading the other libraries would take most of the time, and these names are our own.
    ours_alone = ["--no-site-packages", "--follow-imports=silent", "--cache-dir", os.devnull]
    mypy = [sys.executable, "-m", "mypy", *ours_alone, tmp_path / "use.py"]
    said = subprocess.run(mypy, capture_output=True, text=True, cwd=SOURCE.parent).stdout
    assert re.findall(r'use.py:(\d): error: .*"(sharp|spraed)"', said) == [
        ("3", "sharp"),
        ("4", "spraed"),
    ]
