"""The MPNet encoder (Song et al. 2020)."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from seg_jax.encoders.bert.model import FlaxBert

# The least distance in each bucket: one each up to 8, and then growing by the root of 2.
_DISTANCES = np.array([*range(9), 12, 16, 23, 32, 46, 64, 91])
BUCKETS = 2 * len(_DISTANCES)


class FlaxMPNet(FlaxBert):
    """BERT without token types, and with a bias on attention for the offset between two tokens.

    All the layers share that bias. The defaults are those of all-mpnet-base-v2.
    """

    vocabulary: int = 30527
    positions: int = 514
    first_position: int = 2
    token_types: int = 0
    epsilon: float = 1e-5

    def attention_bias(self, n: int) -> Float[Array, "heads n n"]:
        # Within one sentence of a packed row, slots are as far apart as positions.
        offsets = np.arange(1 - n, n)
        buckets = np.searchsorted(_DISTANCES, abs(offsets), side="right") - 1
        buckets += len(_DISTANCES) * (offsets > 0)
        by_offset = nn.Embed(BUCKETS, self.heads, name="offsets")(jnp.asarray(buckets))
        return by_offset.T[:, jnp.arange(n) - jnp.arange(n)[:, None] + n - 1]
