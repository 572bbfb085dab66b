import shutil
from pathlib import Path

import polars as pl
import pytest


@pytest.fixture(autouse=True)
def released(request, command, tmp_path, monkeypatch):
    """Unpack the folders of the format that the test's module is about."""
    # Each copy has the same mark, and must not be taken for another test's folder that has moved.
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    archive = Path(__file__).with_name(f"format-{request.module.FORMAT}.zip")
    shutil.unpack_archive(archive, tmp_path)
    for path in (*tmp_path.rglob("*.json"), *tmp_path.rglob("*.toml")):
        path.write_text(path.read_text().replace("HOME", tmp_path.as_posix()))


def _without_blanks(table):
    """Format 2 gave a table of tries a blank decision and a blank trade for each of its days."""
    return table.filter(pl.any_horizontal(pl.selectors.temporal().is_not_null()))


def _unchanged(rows):
    """Leave out what rests on the built-in features of a future, which are now ratios at a roll."""
    if isinstance(rows, pl.DataFrame):
        return _without_blanks(rows).filter(pl.col("strategy") != "logistic")
    return [row for row in rows if row.get("strategy") != "logistic"]


@pytest.fixture
def unchanged():
    return _unchanged


@pytest.fixture
def without_blanks():
    return _without_blanks
