"""JAX reads its settings once, so each case has a process of its own."""

import os
import subprocess
import sys

import pytest

FIT = """
import os, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
import numpy as np
from edgeproof.models.nets import DLNNGARegressor
rows = np.random.default_rng(0).standard_normal((3000, 9))
model = DLNNGARegressor(epochs=1, generations=2, batch_size=2048, random_state=0)
print(model.fit(rows[:, 1:], rows[:, 0]).predict(rows[:20, 1:]).tolist())
"""


def forecasts(cores, cache):
    clean = {name: value for name, value in os.environ.items() if name[:4] not in ("JAX_", "PJRT")}
    finished = subprocess.run(
        [sys.executable, "-c", FIT, str(cores)],
        env=clean | {"XDG_CACHE_HOME": str(cache), "JAX_PLATFORMS": "cpu"},
        capture_output=True,
        text=True,
    )
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="sets the cores and the cache as Linux does")
def test_the_numbers_depend_on_neither_the_cores_nor_the_state_of_the_cache(tmp_path):
    (tmp_path / "file").touch()
    expected = forecasts(1, tmp_path / "file")
    assert forecasts(64, tmp_path) == expected
    *_, damaged, empty, cut = sorted((tmp_path / "edgeproof/jax").iterdir(), key=os.path.getsize)
    for entry, size in {damaged: 100, empty: 0, cut: 4096}.items():
        os.truncate(entry, size)
    assert forecasts(1, tmp_path) == expected
    assert min(empty.stat().st_size, cut.stat().st_size) > 4096
