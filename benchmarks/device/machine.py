"""What the benchmark runs on."""

import importlib.metadata
import importlib.util
import platform
from typing import Any


def describe() -> dict[str, Any]:
    """JAX's devices, their matmul peaks in operations a second, and the versions."""
    import jax

    from benchmarks.stages import flops
    from seg_jax.runtime import backend

    backend.start()
    libraries = ["jax", "flax", *(["torch"] if importlib.util.find_spec("torch") else [])]
    # A GPU before Ampere, such as Colab's T4, refuses to compile a product in bfloat16.
    old_gpu = jax.default_backend() == "gpu" and float(jax.devices()[0].compute_capability) < 8
    dtypes = ["float32"] if old_gpu else ["float32", "bfloat16"]
    return {
        "platform": jax.default_backend(),
        "devices": [device.device_kind for device in jax.local_devices()],
        "matmul_peak": {dtype: flops.matmul_peak(dtype) for dtype in dtypes},
        "versions": {"python": platform.python_version()}
        | {name: importlib.metadata.version(name) for name in libraries},
    }


def torch_platform() -> str:
    """Where PyTorch would run, by JAX's name for it."""
    import torch

    return "gpu" if torch.cuda.is_available() else "cpu"
