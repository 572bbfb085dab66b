"""The manual's examples run, each page's in order, on small simulated files."""

import io
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import edgeproof
from markets import echoing

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(sh|python|toml)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)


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
def test_the_examples_run(page, samples, command, tmp_path, monkeypatch):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    names = {}
    for language, title, code in BLOCK.findall(page.read_text()):
        if title or language == "toml":
            Path(title or "example.toml").write_text(code)
        if language == "python" and not title:
            exec(code, names)
        lines = {"sh": code.splitlines(), "toml": ["edgeproof run example.toml"]}.get(language, [])
        # Synopses have capitals for their arguments, and fetching needs the network.
        for line in lines:
            if line.startswith("edgeproof ") and not re.search(
                r"\b(DATA|STUDY|VOLS|fetch)\b", line
            ):
                words, _, fed = line.partition(" < ")
                feed = io.BytesIO(Path(fed).read_bytes() if fed else b"")
                monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(feed))
                done = command(shlex.split(words, comments=True)[1:])
                assert done.status == 0, f"{line}\n{done.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
