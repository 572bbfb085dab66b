"""How JAX is set up for the nets. A setting that the user has made is left alone."""

import os
from contextlib import suppress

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
            jax.config.update("jax_compilation_cache_dir", str(folder))  # type: ignore[no-untyped-call]
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # type: ignore[no-untyped-call]
