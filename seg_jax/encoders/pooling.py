"""From the token vectors of packed rows to sentence vectors."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.runtime import packing

POOLINGS = ("mean", "max", "first")


def pool(
    tokens: Float[Array, "rows n d"], sentence_ids: Int[Array, "rows n"], pooling: str
) -> Float[Array, "rows n//2 d"]:
    """A vector for each sentence. The one that starts at position p of a row is in slot p // 2.

    Every sentence has its two special tokens, so no two share a slot. The other slots hold junk.
    """
    n = tokens.shape[1]
    positions = packing.positions(sentence_ids)
    counted = (sentence_ids > 0) & ((positions == 0) | (pooling != "first"))
    slots = jnp.where(counted, (jnp.arange(n) - positions) // 2, -1)
    if pooling == "max":
        return jax.vmap(lambda x, s: jax.ops.segment_max(x, s, n // 2))(tokens, slots)
    members = jax.nn.one_hot(slots, n // 2, axis=1)
    return members @ tokens / jnp.maximum(members.sum(-1, keepdims=True), 1)
