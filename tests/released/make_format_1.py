"""Writes format-1.zip: study folders, signals and paper trades from simulated data.

Run it in an empty folder with commit 55e4200 installed. The reports lose their copy of Plotly, and
the folder's own path becomes HOME.
"""

import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import polars as pl

import edgeproof

RULE = """import polars as pl


def trend(bars, span=5):
    return pl.col("close").diff(span).sign() / 2
"""


def main():
    Path("rules.py").write_text(RULE)
    ticks = edgeproof.simulate(seed=3, days=72, ticks_per_day=200, edge=0.7)
    ticks[:14_000].write_parquet("eurusd.parquet")
    ticks[14_000:].write_csv("today.csv")
    states = ["smbr:delta=10pip", "smbma:delta=10pip"]
    edgeproof.run("eurusd.parquet", states, commission="0.1pip", latency="1s", out="ticks")

    bars = edgeproof.simulate("bars", seed=4, days=90, ticks_per_day=200, bars="2h")
    contract = pl.int_range(pl.len()) // 300
    bars = bars.with_columns(
        pl.col("open", "high", "low", "close") * 100 + contract, contract=contract
    )
    bars.drop("spread").write_parquet("bund.parquet")
    rules = ["logistic", "buy-and-hold", "rules.py:trend:span=3|8"]
    edgeproof.run("bund.parquet", rules, spread="0.01", carry="2%", out="bars")

    vols, curves = (edgeproof.simulate(k, seed=3, days=900, edge=0.2) for k in ("vols", "curves"))
    yields = {"ten": curves.select("time", pl.col("10y").alias("yield"))}
    edgeproof.run(yields, "last-move", spread="0.5bp", out="yields")
    vols = vols.filter(pl.col("expiry_months") <= 36, pl.col("tenor_years") <= 5)
    options = {"trades": ["1y1y1y", "1y2y3y"], "holding": "8w", "jobs": 1}
    edgeproof.swaptions(vols, curves, out="swaptions", **options)

    with Path("today.csv").open("rb") as feed:
        paper = list(edgeproof.Paper("ticks", states[0]).follow(feed))
    signals = [*edgeproof.signal("ticks", "today.csv"), *edgeproof.signal("bars")]
    for name, rows in (("paper", paper), ("signals", signals)):
        Path(f"{name}.json").write_text(json.dumps(list(map(asdict, rows))))
    for path in Path().rglob("*"):
        if path.suffix in (".html", ".toml", ".json"):
            text = re.sub(r"<script>.*?</script>", "", path.read_text(), flags=re.S)
            path.write_text(text.replace(str(Path.cwd()), "HOME"))
    shutil.make_archive(str(Path(__file__).with_name("format-1")), "zip")


if __name__ == "__main__":
    main()
