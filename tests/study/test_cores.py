import subprocess
import sys

# In a process of its own, so that its workers are new. Each is sized after its first task, and
# again once a second has passed.
GROWING = """
import os, sys, time
from joblib import delayed
from edgeproof.study.cores import worker_pool

def grow(step):
    sys.tasks = getattr(sys, "tasks", 0) + 1
    if sys.tasks == 2 and step < 4:
        time.sleep(1.1)
        sys.ballast = b"x" * 400_000_000
    return os.getpid()

def tasks():
    yield from (delayed(grow)(step) for step in range(4))
    yield from (delayed(lambda: time.sleep(0.1) or os.getpid())() for _ in range(40))

with worker_pool(2, 44, ordered=True) as pool:
    workers = list(pool(tasks()))
print(bool(set(workers[-6:]) - set(workers[:4])), len(workers))
"""


def test_a_worker_that_grows_is_replaced_without_a_warning():
    done = subprocess.run([sys.executable, "-c", GROWING], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["True", "44"], "")
