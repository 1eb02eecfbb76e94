"""The losses that several methods share, one value for each example."""

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, Shaped


def binary(
    logits: Float[Array, "*examples"], labels: Shaped[Array, "*examples"]
) -> Float[Array, "*examples"]:
    """Binary cross-entropy, which is also the two-class one of a difference of logits."""
    return optax.sigmoid_binary_cross_entropy(logits, labels.astype(logits.dtype))


def topic(
    logits: Float[Array, "*examples topics"], labels: Int[Array, "*examples"]
) -> Float[Array, "*examples"]:
    """Cross-entropy for labels counted from 1. An example labelled 0 has no topic, and no loss."""
    losses = optax.softmax_cross_entropy_with_integer_labels(logits, jnp.maximum(labels - 1, 0))
    return jnp.where(labels > 0, losses, 0)
