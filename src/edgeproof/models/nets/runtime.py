"""How JAX is set up for the nets. A setting that the user has made is left alone."""

import os
import warnings
from contextlib import suppress
from pathlib import Path

import jax
from platformdirs import user_cache_path

_BLOCK_BYTES = 4096


def configure() -> None:
    """Call before JAX's first computation, which is when it reads these settings."""
    # Several workers may share one GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # A sum that is split among threads rounds differently for each number of them.
    os.environ.setdefault("PJRT_NPROC", "1")
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        folder = user_cache_path("edgeproof") / "jax"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            drop_cut_entries(folder)
            jax.config.update("jax_compilation_cache_dir", str(folder))  # type: ignore[no-untyped-call]
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # type: ignore[no-untyped-call]


def drop_cut_entries(folder: Path) -> None:
    """JAX writes its cache in place, and never replaces an entry that was cut short.

    A kill or a full disk ends a file at a whole block. The rare whole entry of such a size costs
    only compiling again, as does damage of any other kind.
    """
    warnings.filterwarnings("ignore", "Error reading persistent compilation cache entry")
    for entry in folder.iterdir():
        with suppress(OSError):
            if entry.stat().st_size % _BLOCK_BYTES == 0:
                entry.unlink()
