import json
import shutil
import stat
import tomllib

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import edgeproof
from edgeproof import InputError
from edgeproof.data.carry import Carry
from edgeproof.data.prices import Prices
from edgeproof.strategies.state_models import Smbtr
from edgeproof.study.store import records
from edgeproof.study.workers import dispatch as workers
from edgeproof.study.workers.backlog import Backlog
from markets import echoing

SMBR, SMBTR = "smbr:delta=10pip", "smbtr:delta=10pip"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "study"


@pytest.fixture
def computed(monkeypatch):
    """The SPECs of the trials that were really computed."""
    labels, compute = [], workers.compute

    def noting(tasks, *others, **named):
        outcomes = compute(tasks, *others, **named)
        labels.extend(task.trial.spec.label for task in tasks[: len(outcomes)])
        return outcomes

    monkeypatch.setattr(workers, "compute", noting)
    return labels


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_files_agree_with_each_other(tick_file, out):
    edgeproof.run(tick_file, "smbr:delta=10pip|15pip,m=2", out=out)
    summary = json.loads((out / "summary.json").read_text())
    assert summary["format"] == 3
    assert [row["strategy"] for row in summary["trials"]] == [
        "smbr:delta=10pip,m=2",
        "smbr:delta=15pip,m=2",
    ]
    for row in summary["trials"]:
        decisions, trades, returns = (
            pl.read_parquet(out / f"{name}.parquet").filter(
                trial=row["trial"], instrument="EURUSD", strategy=row["strategy"]
            )
            for name in ("decisions", "trades", "returns")
        )
        assert (len(decisions), len(trades), len(returns)) == (
            row["decisions"],
            row["trades"],
            row["days"],
        )
        assert trades["net_return"].sum() == pytest.approx(row["net_return"])
        assert returns["gross_return"].sum() == pytest.approx(row["gross_return"])
        pips = trades["side"] * (trades["exit_price"] - trades["entry_price"]) * 1e4
        assert pips.sum() == pytest.approx(row["net_pips"])
        assert decisions["time"][0].isoformat() >= row["start"]


def test_trials_on_one_instrument_share_one_pass(tick_file, monkeypatch):
    passes, pieces = [], Prices.pieces
    monkeypatch.setattr(Prices, "pieces", lambda self: passes.append(self.name) or pieces(self))
    assert len(edgeproof.run(tick_file, ["smbr:delta=10pip|20pip", SMBTR]).trials) == 3
    assert passes == ["EURUSD"]


def test_a_carry_file_is_read_once_and_watched_for_changes(tick_file, out, monkeypatch):
    reads, read, file = [], Carry.read, tick_file.with_name("carry.csv")
    monkeypatch.setattr(Carry, "read", lambda *given: reads.append(given) or read(*given))
    file.write_text("date,rate\n2019-01-01,0.02\n")
    edgeproof.run(tick_file, [SMBR, SMBTR], out=out, carry=file)
    assert len(reads) == 1
    file.write_text("date,rate\n2019-01-01,0.05\n")
    again = edgeproof.run(tick_file, [SMBR, SMBTR], out=out, carry=file)
    assert again.notices == ["Recomputed 2 trials: the data changed."]


def test_a_second_run_adds_to_the_study_as_if_run_together(tick_file, out, computed):
    edgeproof.run(tick_file, SMBR, out=out)
    added = edgeproof.run(tick_file, "smbr:delta=40pip", out=out)
    again = edgeproof.run(tick_file, "smbr:m=3,delta=10.0pips", out=out, refit="30d")
    assert computed == [SMBR, "smbr:delta=40pip"]
    assert len(again.trials) == 2
    together = edgeproof.run(tick_file, ["smbr:delta=40pip", SMBR])
    assert_frame_equal(added.summary.sort("trial"), together.summary.sort("trial"))


def test_changed_settings_make_a_new_trial(tick_file, out):
    edgeproof.run(tick_file, SMBR, out=out)
    study = edgeproof.run(tick_file, SMBR, out=out, latency="1m")
    assert study.summary["trial"].n_unique() == 2
    assert "(latency 1m)" in repr(study)


def test_added_rows_recompute_every_trial_on_them(tick_file, planted, out):
    planted.head(100_000).write_parquet(tick_file)
    before = edgeproof.run(tick_file, [SMBR, SMBTR], out=out)
    planted.write_parquet(tick_file)
    after = edgeproof.run(tick_file, SMBR, out=out)
    assert "Recomputed 2 trials: the data changed." in after.notices
    assert after.summary["trial"].equals(before.summary["trial"])
    assert after.summary["looks"].to_list() == [2, 2]
    of_looks = "looks", "survives_tries", "detectable_sharpe"
    fresh = edgeproof.run(tick_file, [SMBR, SMBTR])
    assert_frame_equal(after.summary.drop(of_looks), fresh.summary.drop(of_looks))


def test_another_version_recomputes(tick_file, out, monkeypatch):
    edgeproof.run(tick_file, SMBR, out=out)
    monkeypatch.setattr(records, "program_digest", lambda: "next")
    assert "another version" in edgeproof.run(tick_file, SMBR, out=out).notices[0]


def test_a_trial_whose_data_is_gone_still_counts(tick_file, out, tmp_path):
    first = edgeproof.run(tick_file, SMBR, out=out)
    moved = tick_file.rename(tmp_path / "gbpusd.parquet")
    second = edgeproof.run(moved, SMBR, out=out)
    assert second.trials[0]["net_return"] == first.trials[0]["net_return"]
    assert "unchecked" in second.notices[-1]


@pytest.mark.parametrize("start", [0.4, "2020-04-01"])
def test_study_toml_runs_the_study_again(planted, out, tmp_path, start, computed):
    first = edgeproof.run({"EURUSD": planted}, SMBR, out=out, start=start, commission="0.1pip")
    (entry,) = tomllib.loads((out / "study.toml").read_text())["trials"]
    assert entry["start"] == first.trials[0]["start"]
    moved = shutil.move(out, tmp_path / "moved [1]")
    assert edgeproof.run(moved / "study.toml").notices == ["Reused 1 trial."]
    assert edgeproof.run(moved / "study.toml", out=tmp_path / "copy").trials == first.trials
    assert computed == [SMBR, SMBR]


def test_a_failed_trial_is_shown_and_the_others_go_on(tick_file, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Smbtr, "fit", lambda self, training: 1 / 0)
        study = edgeproof.run(tick_file, [SMBTR, SMBR], out=out)
    assert [row["verdict"] for row in study.trials] == ["failed", "edge"]
    assert "division by zero" in study.report
    assert not study.ok
    assert edgeproof.run(tick_file, SMBTR, out=out).trials[0]["verdict"] == "edge"


def test_bad_input_loses_nothing(tick_file, planted, out, tmp_path):
    edgeproof.run(tick_file, SMBR, out=out)
    before = contents(out)
    planted.sample(fraction=1, shuffle=True, seed=0).write_parquet(tick_file)
    for folder in (out, tmp_path / "new"):
        with pytest.raises(InputError, match="time goes back"):
            edgeproof.run(tick_file, [SMBR, SMBTR], out=folder)
    assert contents(out) == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["notes.txt", "study.toml", "trials/mine.csv"])
def test_a_folder_of_other_files_is_refused(tick_file, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    with pytest.raises(InputError, match="other files"):
        edgeproof.run(tick_file, SMBR, out=out)
    assert contents(out) == {out / name: b"mine"}


def test_a_newer_format_is_left_alone(tick_file, out):
    edgeproof.run(tick_file, SMBR, out=out)
    (out / "summary.json").write_text('{"format": 4, "trials": []}')
    before = contents(out)
    with pytest.raises(InputError, match="upgrade"):
        edgeproof.run(tick_file, SMBTR, out=out)
    assert contents(out) == before


def test_workers_give_the_same_result(tick_file, monkeypatch):
    monkeypatch.setattr(Backlog, "workers_worth", lambda _: 2)
    alone, shared = (edgeproof.run(tick_file, [SMBR, SMBTR], jobs=jobs) for jobs in (1, 2))
    assert alone.trials == shared.trials
    assert_frame_equal(alone.decisions, shared.decisions)


def test_an_earlier_trial_that_cannot_be_recomputed_stops_nothing(tick_file, planted, out):
    edgeproof.run(tick_file, SMBR, out=out, start="2020-05-01")
    planted.head(40_000).write_parquet(tick_file)
    study = edgeproof.run(tick_file, SMBTR, out=out)
    assert study.summary["outdated"].to_list() == [True, False]
    assert "run it again" in study.report


def test_each_carry_file_is_its_own_trial(tick_file, out):
    for name in ("low.csv", "high.csv"):
        (tick_file.parent / name).write_text(f"date,rate\n2019-01-01,{len(name)}%\n")
        study = edgeproof.run(tick_file, SMBR, out=out, carry=tick_file.parent / name)
    assert study.summary["net_return"].n_unique() == 2


def test_a_study_inside_its_data_folder_is_not_data(tick_file, out):
    edgeproof.run(tick_file.parent, SMBR, out=out)
    assert edgeproof.run(tick_file.parent, SMBR, out=out).notices == ["Reused 1 trial."]


@pytest.mark.parametrize(
    ("spec", "start", "cause"),
    [("smbr:delta=25", 0.5, "each move of 25, and none ended"), (SMBR, 0, "too little history")],
)
def test_no_trades_come_with_their_cause(tick_file, spec, start, cause):
    assert cause in edgeproof.run(tick_file, spec, start=start, refit="never").report


def test_a_commission_that_lost_its_unit_is_not_taken_for_a_price(tick_file, out):
    with pytest.raises(InputError, match="20,000 pips"):
        edgeproof.run(tick_file, SMBR, out=out, commission=2)


@pytest.fixture
def home(tmp_path, command):
    """Give the working folder, with the bars of a market that has an edge in bond.csv."""
    echoing(1700, 0.3).write_csv(tmp_path / "bond.csv")
    return tmp_path


def test_a_wild_price_or_a_cut_table_blocks_no_later_run(home, command):
    wild = pl.when(pl.int_range(pl.len()) == 900).then(1e308).otherwise("close")
    echoing(1200).with_columns(close=wild, high=wild).write_csv(home / "wild.csv")
    command("run wild.csv --spread 0 --jumps moves --out study -s last-move")
    assert command("run bond.csv --spread 0 --out study -s last-move").status in (0, 1)
    before = edgeproof.load(home / "study").returns
    for table in (home / "study").glob("trials/*.zip"):
        table.write_bytes(table.read_bytes()[:100])
    assert (
        "Recomputed"
        in (done := command("run bond.csv --spread 0 --out study -s last-move")).out + done.err
    )
    assert edgeproof.load(home / "study").returns.equals(before)


def test_one_changed_byte_in_a_table_is_found(home, command):
    command("run bond.csv --spread 0 --out study -s last-move")
    before = edgeproof.load(home / "study").returns
    (table,) = (home / "study").glob("trials/*.zip")
    content = bytearray(table.read_bytes())
    content[len(content) // 2] ^= 0x40
    table.write_bytes(content)
    assert "damaged" in command("run bond.csv --spread 0 --out study -s last-move").out
    assert edgeproof.load(home / "study").returns.equals(before)


def test_a_folder_moved_with_its_data_still_gives_its_signal(home, command, monkeypatch):
    command("run bond.csv --spread 0 --out study -s last-move")
    before = command("signal study --json").out
    (home / "moved").mkdir()
    for name in ("study", "bond.csv"):
        (home / name).rename(home / "moved" / name)
    assert command("signal moved/study --json").out == before


def test_files_get_the_rights_of_any_new_file(home, command):
    command("run bond.csv --spread 0 --out study -s last-move")
    (home / "plain").mkdir()
    for path in (home / "study").rglob("*"):
        like = home / ("plain" if path.is_dir() else "bond.csv")
        assert path.suffix == ".lock" or stat.S_IMODE(path.stat().st_mode) == stat.S_IMODE(
            like.stat().st_mode
        )
