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


def assert_nowhere_in(folder, secret):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert not any(secret.encode() in path.read_bytes() for path in files)
    assert secret not in str(edgeproof.load(folder).results)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("def rule(bars):\n    raise OSError(URL)", "keyed.py, line 4: OSError"),
        (
            "class rule(edgeproof.BarStrategy):\n    def on_bar(self, bar, account):\n"
            "        edgeproof.read(URL)",
            "keyed.py, line 5: InputError",
        ),
    ],
    ids=["function", "class"],
)
def test_the_text_of_an_error_stays_in_the_terminal(home, command, source, error):
    (home / "keyed.py").write_text(f"import edgeproof\nURL = 'me:' + 'hunter' + '2@host'\n{source}")
    done = command("run bond.csv --spread 0 --out study -s keyed.py:rule")
    assert "me:hunter2@host" in done.out
    assert "me:hunter2@host" in command("audit bond.csv -s keyed.py:rule").out
    assert edgeproof.load(home / "study").results[0].error == error
    assert_nowhere_in(home / "study", "hunter2")


def test_the_text_of_an_estimators_error_stays_in_the_terminal(home):
    from sklearn.linear_model import Ridge

    class Remote(Ridge):
        def fit(self, features, labels):
            raise ConnectionError("me:hunter2@host")

    study = edgeproof.run("bond.csv", Remote(), spread=0, out="study")
    assert (study.results[0].error, "hunter2" in repr(study)) == ("ConnectionError", True)
    assert "hunter2" not in study.report
    assert_nowhere_in(home / "study", "hunter2")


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
    assert "rules.py, line 2: FileNotFoundError" in page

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
