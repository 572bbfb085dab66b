"""Watching users' code for hidden data never fails a right rule, wherever its libraries are."""

import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import edgeproof
from edgeproof.strategies.user.hidden_data.held_numbers import HeldNumbers, scrambled
from edgeproof.strategies.user.hidden_data.libraries import in_a_library
from markets import echoing

BARS = echoing(2400, 0.3)
POLARS = "def rule(bars):\n    return bars['close'].diff().sign()\n"
PANDAS = "    return (bars['close'].diff() > 0) * 2.0 - 1 + 0 * bars.iloc[0]['close']\n"
FOR_CHECKERS = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n"


def from_python(version):
    return pytest.mark.skipif(sys.version_info < version, reason="needs a later Python")


def result_of(source, path):
    path.parent.mkdir(exist_ok=True)
    path.write_text(source)
    study = edgeproof.run(BARS, f"{path}:rule", spread=0, simulated=True)
    assert study.ok, study.notices
    return study.results[0]


@pytest.mark.parametrize(
    "source",
    [
        f"from pathlib import Path\nHERE = Path(__file__).parent\nPath(str(HERE))\n{POLARS}",
        f"import zoneinfo\nzoneinfo.ZoneInfo.no_cache('Asia/Tokyo')\n{POLARS}",
        f"{FOR_CHECKERS}    from pandas import DataFrame\ndef rule(bars: 'DataFrame'):\n{PANDAS}",
        pytest.param(
            f"{FOR_CHECKERS}    from polars import DataFrame, Series\n"
            + POLARS.replace("(bars)", "(bars: DataFrame) -> Series"),
            marks=from_python((3, 14)),
        ),
        pytest.param(
            f"{FOR_CHECKERS}    import pandas as pan\ndef rule(bars: pan.DataFrame):\n{PANDAS}",
            marks=from_python((3, 14)),
        ),
        pytest.param(
            "lazy import polars as pl\ndef rule(bars):\n    return pl.col('close').diff().sign()\n",
            marks=from_python((3, 15)),
        ),
    ],
    ids=["path", "zone", "quoted", "unquoted", "unquoted pandas", "lazy"],
)
def test_an_ordinary_file_keeps_its_edge(source, tmp_path):
    BARS.write_csv(tmp_path / "unread.csv")
    result = result_of(source, tmp_path / "rules.py")
    assert (result.verdict, result.unaudited_data) == ("edge", None)


def test_a_table_typed_in_as_small_numbers_is_held_on_every_python():
    names = {}
    branches = "".join(f"    if hour == {hour}: return 'h{hour}'\n" for hour in range(1, 25))
    exec(f"def lookup(hour):\n{branches}", names)
    lookup = names["lookup"]
    assert HeldNumbers.of({"lookup": (lookup, False)}, 0, 1000).free_numbers == 24
    with scrambled(lookup, 0, trusts_formulas=False):
        assert lookup(5) == "h4"
    assert lookup(5) == "h5"


class Settings:
    size = 1

    def get_params(self):
        return {"size": self.size}


class Touchy:
    size = 1

    def __getattr__(self, name):
        raise KeyError(name)


@pytest.mark.parametrize(("kind", "verdict"), [(Settings, "edge"), (Touchy, "unproven")])
def test_an_object_that_cannot_be_looked_into_is_doubted_and_fails_nothing(kind, verdict):
    held = kind()

    def rule(bars):
        return bars["close"].diff().sign() * held.size

    assert edgeproof.run(BARS, rule, spread=0, simulated=True).results[0].verdict == verdict


class Following(edgeproof.BarStrategy):
    def on_bar(self, bar, account):
        return 1 if bar.close > bar.open else -1


def test_the_audit_runs_a_class_and_finds_it_clean():
    assert edgeproof.audit(BARS, Following)[0].verdict == "clean"


def install(folder, files):
    """Lay out a package as `pip install --target` does."""
    files = files | {"desk-1.dist-info/METADATA": "Name: desk\nVersion: 1\n"}
    files["desk-1.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_library_is_what_an_installer_recorded(tmp_path):
    install(tmp_path, {"desk/__init__.py": ""})
    assert in_a_library(str(tmp_path / "desk" / "__init__.py"))
    assert in_a_library(pl.__file__)
    for name in ("rules.py", "desk/notes.csv", "site-packages/rules.py"):
        assert not in_a_library(str(tmp_path / name))


def test_what_a_library_reads_as_it_loads_is_not_the_users(tmp_path):
    (tmp_path / "cache").write_bytes(bytes(100))
    loading = f"open({str(tmp_path / 'cache')!r}).close()\n"
    install(tmp_path / "libraries", {"desk_cache/__init__.py": loading})
    source = f"import sys\nsys.path.append({str(tmp_path / 'libraries')!r})\nimport desk_cache\n"
    (tmp_path / "rules.py").write_text(source + POLARS)
    assert edgeproof.audit(BARS, f"{tmp_path / 'rules.py'}:rule")[0].verdict == "clean"


def test_a_folders_name_hides_no_data(tmp_path):
    (folder := tmp_path / "site-packages").mkdir()
    BARS.select(ahead=pl.col("close").diff().shift(-1)).write_csv(folder / "ahead.csv")
    reading = f"pl.read_csv({str(folder / 'ahead.csv')!r})['ahead'][: len(bars)].sign()"
    source = f"import polars as pl\ndef rule(bars):\n    return {reading}\n"
    result = result_of(source, folder / "rules.py")
    assert (result.verdict, result.unaudited_data) == ("unproven", ["ahead.csv"])


@pytest.mark.skipif(sys.platform == "win32", reason="makes symbolic links")
def test_polars_may_be_installed_in_any_folder(tmp_path):
    (libraries := tmp_path / "libraries").mkdir()
    for entry in Path(pl.__file__).parents[1].glob("polars*"):
        (libraries / entry.name).symlink_to(entry)
    BARS.write_parquet(tmp_path / "bond.parquet")
    (tmp_path / "rules.py").write_text(
        "import polars as pl\nclose = pl.col('close')\n"
        "def rule(bars):\n    return close.diff().sign()\n"
    )
    program = (
        "import sys; sys.path.insert(0, 'libraries'); import edgeproof, polars\n"
        "assert 'libraries' in polars.__file__\n"
        "print(edgeproof.audit('bond.parquet', 'rules.py:rule')[0].verdict)"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout.split() == [b"clean"], done.stderr


HELPER = "def sign(bars):\n    return bars['close'].diff().sign()\n"
USES_IT = "def rule(bars):\n    return helper.sign(bars)\n"


@pytest.mark.parametrize(
    ("rule", "helper", "importing"),
    [
        ("rules.py", "helper.py", "import importlib\nhelper = importlib.import_module('helper')"),
        ("desk/rules.py", "desk/helper.py", "from desk import helper"),
        ("desk/rules.py", "desk/helper.py", "from . import helper"),
        ("desk/fx/rules.py", "desk/helper.py", "from .. import helper"),
        ("desk/fx/rules.py", "desk/tools/helper.py", "import desk.tools.helper as helper"),
        ("polars/rules.py", "polars/helper.py", "import polars, helper"),
        ("helper/rules.py", "helper/helper.py", "import helper"),
    ],
)
@pytest.mark.parametrize("is_a_link", [False, True])
def test_a_file_finds_its_neighbours(rule, helper, importing, is_a_link, tmp_path):
    for name, source in ((rule, f"{importing}\n{USES_IT}"), (helper, HELPER)):
        (path := tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    named = tmp_path / "project" / rule
    if is_a_link:
        (tmp_path / "link.py").symlink_to(named)
        named = tmp_path / "link.py"

    def verdict():
        study = edgeproof.run(BARS, f"{named}:rule", spread=0, simulated=True, jobs=1)
        return study.results[0].verdict

    assert verdict() == "edge"
    path.write_text(HELPER.replace("return ", "return -"))
    assert verdict() == "no-edge"


def test_a_fit_is_no_formula_for_being_typed_into_a_module_that_is_found_late(tmp_path):
    weights = "import numpy as np\nWEIGHTS = np.array([0.91827364, 0.0192837, -0.0564738])\n"
    (tmp_path / "fitted.py").write_text(weights)
    source = (
        "import numpy as np\nWEIGHTS = __import__('fitted').WEIGHTS\ndef rule(bars):\n"
        "    moves = bars['close'].diff().fill_null(0)\n"
        "    return np.sign(np.convolve(moves, WEIGHTS)[: len(bars)])\n"
    )
    typed_in = result_of(source.replace("WEIGHTS = __", weights + "#"), tmp_path / "typed.py")
    assert result_of(source, tmp_path / "rules.py").verdict == typed_in.verdict == "unproven"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("CONSOLE.log('deciding')\n    return bars['close'].diff().sign()", "edge"),
        ("with CONSOLE.capture():\n        return bars['close'].diff().sign()", "edge"),
        ("return bars['close'].diff(int(CONSOLE.tab_size / 8)).sign()", "unproven"),
        ("return bars['close'].diff().sign() if CONSOLE.tab_size else None", "unproven"),
        ("return CONSOLE.size.__class__(bars['close'].diff().sign(), 0).width", "unproven"),
        ("return next(iter([CONSOLE.decide(bars)]))", "unproven"),
    ],
)
def test_an_object_that_only_takes_a_rules_remarks_is_cleared(body, verdict, tmp_path):
    (tmp_path / "settings.toml").write_text("verbose = true\n")
    source = (
        "from pathlib import Path\nfrom rich.console import Console\nCONSOLE = Console()\n"
        "CONSOLE.decide = lambda bars: bars['close'].diff().sign()\n"
        "Path(__file__).with_name('settings.toml').read_text()\n"
        f"def rule(bars):\n    {body}\n"
    )
    assert result_of(source, tmp_path / "rules.py").verdict == verdict
