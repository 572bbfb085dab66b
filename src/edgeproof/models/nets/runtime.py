"""How JAX is set up for the nets. A setting that the user has made is left alone."""

import os
from contextlib import suppress
from pathlib import Path

import jax
from platformdirs import user_cache_path


def configure() -> None:
    """Call before JAX's first computation, which is when it reads these settings."""
    # Several workers may share one GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # A sum that is split among threads rounds differently for each number of them.
    os.environ.setdefault("PJRT_NPROC", "1")
    if jax.config.values["jax_compilation_cache_dir"] is None:
        folder = user_cache_path("edgeproof") / "jax"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            drop_cut_entries(folder)
            jax.config.update("jax_compilation_cache_dir", str(folder))  # type: ignore[no-untyped-call]
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # type: ignore[no-untyped-call]


def drop_cut_entries(folder: Path) -> None:
    """JAX writes its cache in place, and never replaces an entry that a kill has cut short."""
    with suppress(OSError, ImportError):
        from jax._src.compilation_cache import decompress_executable

        checked = folder / "checked"
        since = checked.stat().st_mtime if checked.exists() else 0
        checked.touch()
        for entry in (one for one in folder.glob("*-cache") if one.stat().st_mtime >= since):
            try:
                decompress_executable(entry.read_bytes())
            except Exception:  # each compressor has errors of its own
                entry.unlink()
