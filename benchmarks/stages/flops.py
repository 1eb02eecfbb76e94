"""The arithmetic that a stage needs, and the most that the devices can do."""

import timeit
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from seg_jax.encoders import FlaxModernBert
from seg_jax.encoders.families import EncoderModule


def of_encoding(module: EncoderModule, lengths: Sequence[int]) -> float:
    """The operations in the matrix products of sentences of so many tokens, with no padding.

    Local attention counts as full attention, which it is for nearly every sentence.
    """
    tokens, wide_products = np.array(lengths), 3 if isinstance(module, FlaxModernBert) else 2
    per_token = 4 * module.hidden + wide_products * module.feed_forward + 2 * tokens
    return 2.0 * module.layers * module.hidden * float((tokens * per_token).sum())


def matmul_peak(dtype: str = "float32") -> float:
    """Operations a second in XLA's product of two large square matrices, on all local devices."""
    side = 2048 if jax.default_backend() == "cpu" else 8192
    # A GPU runs faster on constants than on real data, since it then draws less power.
    square = jnp.asarray(np.random.default_rng(0).standard_normal((side, side), np.float32), dtype)
    precision = "highest" if dtype == "float32" else "default"
    product = jax.jit(lambda x: jnp.dot(x, x, precision=precision))
    least = min(timeit.repeat(lambda: product(square).block_until_ready(), number=1, repeat=10))
    return 2 * side**3 / least * jax.local_device_count()
