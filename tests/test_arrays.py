import importlib.util

from numba.core import config

KERNEL = """
from edgeproof.arrays import compiled

@compiled
def double(number):
    return 2 * number
"""


def imported(folder):
    (folder / "kernel.py").write_text(KERNEL)
    spec = importlib.util.spec_from_file_location("kernel", folder / "kernel.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_a_kernel_is_kept_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", "")
    assert imported(tmp_path).double(2) == 4
    assert list(tmp_path.rglob("*.nbc"))


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path, monkeypatch):
    # A file in a folder's place stops root too.
    (blocked := tmp_path / "__pycache__").touch()
    monkeypatch.setattr(config, "CACHE_DIR", "")
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    assert imported(tmp_path).double(2) == 4
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_kernel_is_compiled_again_when_a_constant_from_elsewhere_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", "")
    source = KERNEL.replace("2 * number", "FACTOR * number")
    (tmp_path / "kernel.py").write_text(source)
    for factor in (2, 3):
        spec = importlib.util.spec_from_file_location("kernel", tmp_path / "kernel.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        module.FACTOR = factor
        assert module.double(2) == 2 * factor
