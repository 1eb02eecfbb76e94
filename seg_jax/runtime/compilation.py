"""Keeps compiled programs on disk, so that only the first run of a kind waits for the compiler."""

import contextlib
import os
from pathlib import Path

import jax
from jax._src.lru_cache import LRUCache
from jax.experimental.compilation_cache import compilation_cache

from seg_jax import storage
from seg_jax.runtime import backend

_put = LRUCache.put
_MAPPINGS = Path("/proc/self/maps")
_MOST_MAPPINGS = 30_000  # Linux allows a process 65,530.


def _put_whole(self: LRUCache, key: str, value: bytes) -> None:
    """Stores a program whole or not at all, and over a damaged copy.

    JAX writes in place and never replaces an entry, so a kill or a full disk would spoil it for
    good. It has no setting for that.
    """
    if self.eviction_enabled or "://" in (folder := os.fspath(self.path)):
        _put(self, key, value)
        return
    # A program that is not stored is only compiled again.
    with contextlib.suppress(OSError), storage.atomic_writer(Path(folder, f"{key}-cache")) as file:
        file.write(value)


def _release_old_programs() -> None:
    """Empties JAX's caches before the process runs out of memory mappings, and crashes.

    JAX keeps every program that it has compiled. On a CPU, those of one run take 700 or more.
    """
    if _MAPPINGS.exists() and _MAPPINGS.read_bytes().count(b"\n") > _MOST_MAPPINGS:
        jax.clear_caches()


def use_cache() -> None:
    """Starts JAX, and turns on its persistent cache unless the program has chosen a folder already.

    With several processes it turns the cache off, whoever set it up. Only process 0 would write
    it. On a GPU, a process that then finds a program there skips the autotuning that the others
    wait for. On a CPU, Gloo can hang on a program that comes from the cache.
    """
    folder = storage.cache_folder() / "compiled"
    backend.start()
    if jax.process_count() > 1:
        jax.config.update("jax_enable_compilation_cache", False)
        compilation_cache.reset_cache()  # An earlier compilation may have opened it.
        return
    _release_old_programs()
    LRUCache.put = _put_whole  # type: ignore[method-assign]
    # No size limit: under one, a process killed as it writes makes every later write fail.
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
        compilation_cache.reset_cache()  # An earlier compilation has noted that there is none.
