"""Keeps compiled programs on disk, so that only the first run of a kind waits for the compiler."""

import jax
from jax.experimental.compilation_cache import compilation_cache

from seg_jax import storage


def use_cache() -> None:
    """Turns on JAX's persistent cache, unless the program has chosen a folder for it already."""
    if jax.process_count() > 1 and jax.default_backend() == "cpu":
        # In JAX 0.12, Gloo can hang on a program that comes from the cache.
        return
    # No size limit: under one, a process killed as it writes makes every later write fail.
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(storage.cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
        compilation_cache.reset_cache()  # An earlier compilation has noted that there is none.
