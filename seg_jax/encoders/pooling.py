"""From the token vectors of packed rows to sentence vectors."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.runtime import packing

POOLINGS = ("mean", "max", "first")


def unit_length(
    vectors: Float[Array, "*shape d"], floor: float = 1e-12
) -> Float[Array, "*shape d"]:
    """Each vector scaled to length 1. `floor`, added to its square, keeps zeros finite."""
    return vectors / jnp.sqrt((vectors * vectors).sum(-1, keepdims=True) + floor)


def means(
    tokens: Float[Array, "rows n d"], slots: Int[Array, "rows n"], count: int
) -> Float[Array, "rows count d"]:
    """The mean of the tokens that name each of `count` slots. A token that names -1 is left out."""
    members = jax.nn.one_hot(slots, count, axis=1)
    return members @ tokens / jnp.maximum(members.sum(-1, keepdims=True), 1)


def pool(
    tokens: Float[Array, "rows n d"],
    sentence_ids: Int[Array, "rows n"],
    pooling: str,
    normalise: bool = False,
) -> Float[Array, "rows n//2 d"]:
    """A vector for each sentence. The one that starts at position p of a row is in slot p // 2.

    Every sentence has its two special tokens, so no two share a slot. The other slots hold zeros.
    """
    n = tokens.shape[1]
    positions = packing.positions(sentence_ids)
    counted = (sentence_ids > 0) & ((positions == 0) | (pooling != "first"))
    slots = jnp.where(counted, (jnp.arange(n) - positions) // 2, -1)
    if pooling == "max":
        vectors = jax.vmap(lambda x, s: jax.ops.segment_max(x, s, n // 2))(tokens, slots)
        vectors = jnp.where(jnp.isneginf(vectors), 0, vectors)
    else:
        vectors = means(tokens, slots, n // 2)
    return unit_length(vectors) if normalise else vectors
