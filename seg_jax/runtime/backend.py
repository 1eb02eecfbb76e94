"""Starts JAX's backend, or says in one line why it can't start."""

import os
import pkgutil

import jax

from seg_jax.errors import InputError, brief

_started_in: list[int] = []  # The id of the process that started it. A fork inherits this.


def _has_cuda_plugin() -> bool:
    try:
        import jax_plugins
    except ImportError:
        return False
    return any("cuda" in plugin.name for plugin in pkgutil.iter_modules(jax_plugins.__path__))


def start() -> None:
    """Starts the backend. Call it before anything touches a device; later calls cost nothing."""
    if _started_in and _started_in != [os.getpid()]:
        raise InputError(
            "This process was forked after JAX had started, and would hang. Start workers with "
            'multiprocessing.get_context("spawn"), or use the shipped model, which needs no JAX.'
        )
    _started_in[:] = [os.getpid()]
    try:
        jax.devices()
    # JAX passes over CUDA where it sees no GPU, and then asserts that it has some backend.
    except (AssertionError, RuntimeError) as error:
        platforms = set((jax.config.values["jax_platforms"] or "").split(","))
        if platforms & {"cuda", "gpu"} and not _has_cuda_plugin():
            problem = (
                "This job is for a GPU, but JAX's CUDA plugin is not installed. Run "
                '`pip install ".[cuda]"` in the clone'
            )
        elif isinstance(error, AssertionError):
            problem = "This job is for a GPU, but JAX sees none. Check that nvidia-smi lists one"
        else:
            problem = f"JAX cannot start ({brief(error)}). Mend that"
        raise InputError(f"{problem}, or set JAX_PLATFORMS=cpu.") from error
