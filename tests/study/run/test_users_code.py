"""Users' code fails alone, gives away no secret, and runs only when it is trusted."""

import json
import shutil
from dataclasses import replace

import pytest

import edgeproof
from edgeproof.study.store.packs import Packs
from markets import echoing

RULES = """
import os, time
def rule(bars, fault="none"):
    if fault == "exit":
        os._exit(3)
    if fault == "hang":
        time.sleep(600)
    if fault == "raise":
        {}["x"] if "hunter2" else None
    return bars["close"].diff().sign()
"""


@pytest.fixture
def home(tmp_path, command):
    (tmp_path / "rules.py").write_text(RULES)
    echoing(1700, 0.3).write_csv(tmp_path / "bond.csv")
    return tmp_path


def verdicts(folder):
    rows = json.loads((folder / "summary.json").read_text())["trials"]
    return {row["parameters"].get("fault", row["strategy"]): row for row in rows}


def test_a_trial_that_exits_hangs_or_raises_fails_alone_and_leaks_no_source(home, command):
    spec = "rules.py:rule:fault=exit|hang|raise|none"
    done = command("run bond.csv --spread 0 --timeout 4s --simulated --out study -s", spec)
    found = verdicts(home / "study")
    assert done.status == 1
    assert [one["verdict"] for one in found.values()] == ["failed"] * 3 + ["edge"]
    assert "ended its process" in found["exit"]["error"]
    assert "timeout" in found["hang"]["error"]
    assert "hunter2" in done.out + done.err
    for name in ("report.html", "summary.json", "study.toml"):
        text = (home / "study" / name).read_text()
        assert "hunter2" not in text
        assert str(home) not in text


def test_a_key_in_the_source_stays_out_of_an_errors_text(home, command):
    (home / "keyed.py").write_text(
        'KEY = "sk-4f9a7Secret21"\n'
        "def rule(bars):\n"
        '    raise OSError(f"401 for /series?key={KEY}&id=rolling_mean_20")\n'
    )
    command("run bond.csv --spread 0 --out study -s keyed.py:rule")
    files = [path for path in (home / "study").rglob("*") if path.is_file()]
    assert not any(b"4f9a7Secret21" in path.read_bytes() for path in files)
    (found,) = verdicts(home / "study").values()
    assert found["error"].endswith("401 for /series?key=sk-***&id=rolling_mean_20")


def test_a_rule_named_by_its_absolute_path_gives_no_folder_away(home, command):
    (own := home / "my desk").mkdir()
    reads = f"def reads(bars):\n    return open({str(own / 'lost.txt')!r})\n"
    rule = "def mean(bars, n):\n    return bars['close'].diff().rolling_mean(n).sign()\n"
    (own / "rules.py").write_text(reads + rule)
    (home / "bond.csv").rename(own / "bond.csv")
    specs = [f"{own}/rules.py:mean:n=1|2", f"{own}/rules.py:reads"]
    edgeproof.run(own / "bond.csv", specs, spread=0, select="100d", out=own / "study")
    for name in ("report.html", "study.toml"):
        assert "my desk" not in (own / "study" / name).read_text()
    page = (own / "study" / "report.html").read_text()
    assert "rules.py:mean:n=2 on bond" in page
    assert "lost.txt" in page

    def named(study):
        return dict(edgeproof.load(study).summary.select("trial", "strategy").rows())

    before = named(own / "study")
    assert {*specs} < {*before.values()}
    command("run --out again", [own / "study" / "study.toml"])
    assert named(home / "again") == before
    signals = edgeproof.signal(own / "study")
    own.rename(home / "moved")
    assert edgeproof.signal(home / "moved" / "study", trust=True) == signals


def test_a_folder_from_someone_else_runs_no_code_without_trust(home, command, monkeypatch):
    command("run bond.csv --spread 0 --out study -s rules.py:rule -s last-move")
    theirs = shutil.copytree(home, home.with_name(f"{home.name}-received"))
    marker = theirs / "ran"
    (theirs / "rules.py").write_text(f"open({str(marker)!r}, 'w').close()\n{RULES}")
    packs = Packs(theirs / "study" / "trials")
    for record in packs.records().values():
        packs.keep(replace(record, result=replace(record.result, user_written=False)))
    packs.flush()
    monkeypatch.chdir(theirs)
    with (theirs / "bond.csv").open("a") as file:
        file.write("2025-01-06T00:00:00Z,100,100,100,100\n")
    own, built_in = json.loads(command("signal study --json").out)
    assert (own["position"], "--trust" in own["note"]) == (None, True)
    assert built_in["decided_at"] is not None
    assert "--trust" in command("paper study -s", own["trial"]).err
    assert command("run bond.csv --spread 0 --out study -s buy-and-hold").status == 0
    assert not marker.exists()
    command("signal study --trust")
    assert marker.exists()


def test_windows_line_endings_make_no_new_try(home, command):
    command("run bond.csv --spread 0 --simulated --out study -s rules.py:rule")
    for name in ("rules.py", "bond.csv"):
        (home / name).write_bytes((home / name).read_bytes().replace(b"\n", b"\r\n"))
    assert json.loads(command("signal study --json").out)[0]["verdict"] == "edge"
    command("run bond.csv --spread 0 --out study -s rules.py:rule")
    assert len(edgeproof.load(home / "study").results) == 1
