"""The manual's examples run, each page's in order, on small simulated files.

A block titled `output` is what the example before it prints. `REWRITE_DOCS=1` fills those in.
"""

import io
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import edgeproof
import reference
from markets import echoing

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(sh|python|toml|text|csv)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
REWRITE = bool(os.environ.get("REWRITE_DOCS"))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    ticks = edgeproof.simulate(days=32, ticks_per_day=400)
    ticks[:12_000].write_parquet(folder / "eurusd.parquet")
    ticks[:12_000].write_csv(folder / "eurusd.csv")
    ticks[12_000:].write_csv(folder / "today.csv")
    echoing(700).write_parquet(folder / "bund.parquet")
    days = np.busday_offset("2020-01-06", np.arange(150))
    closes = {name: echoing(150, seed=seed)["close"] for seed, name in enumerate(["GOOG", "IBM"])}
    for name, close in closes.items():
        pl.DataFrame({"date": days, "close": close}).write_csv(folder / f"{name}.csv")
    holes = pl.DataFrame({"time": days, **closes})
    holes.with_columns(holes["IBM"].scatter([40, 41], None)).write_csv(folder / "holes.csv")
    for kind in ("curves", "vols"):
        edgeproof.simulate(kind, days=150, out=folder / f"{kind}.csv")
    edgeproof.convert(folder / "curves.csv", folder / "curve.parquet")
    return folder


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name
)
def test_the_examples_run(page, samples, command, tmp_path, monkeypatch, capsys):
    # The tutorial and the guides that simulate their own data start in an empty folder.
    text, names, printed = page.read_text(), {}, ""
    if "edgeproof simulate" not in text or page.parent.name not in ("docs", "guides"):
        shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("COLUMNS", "110")
    for block in BLOCK.finditer(text):
        language, title, code = block.groups()
        if title == "output":
            shown = "".join(f"{line.rstrip()}\n" for line in printed.strip().splitlines())
            if REWRITE:
                text = text.replace(block[0], f'```text title="output"\n{shown}```', 1)
            assert REWRITE or timeless(code) == timeless(shown)
        elif title or language == "toml":
            Path(title or "example.toml").write_text(code)
        if language == "python" and not title:
            exec(code, names)
            printed = capsys.readouterr().out
        lines = {"sh": code.splitlines(), "toml": ["edgeproof run example.toml"]}.get(language, [])
        # Synopses have capitals for their arguments, and fetching needs the network.
        for line in lines:
            if line.startswith("edgeproof ") and not re.search(
                r"\b(DATA|STUDY|VOLS|FILE|fetch|demo)\b", line
            ):
                words, _, fed = line.partition(" < ")
                feed = io.BytesIO(Path(fed).read_bytes() if fed else b"")
                monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(feed))
                done = command(shlex.split(words, comments=True)[1:])
                assert done.status == ("exits with 1" in line), f"{line}\n{done.err}"
                printed = done.out.replace(f"{tmp_path}/", "")
    if REWRITE:
        page.write_text(text)


def timeless(output):
    """Less the age of a quote, and the layout that this changes."""
    return re.sub(r"[\d,]+ days(?= +[-+])|─+", "", output).split()


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_reference_is_current(name):
    assert (ROOT / "docs" / "reference" / name).read_text("utf-8") == reference.PAGES[name]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
