"""The losses that several methods share.

A `Loss` takes what a head returns, the batch and a random key. It gives a sum and a count, and
never a mean, so that devices with different numbers of gaps can add theirs up.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from seg_jax.errors import InputError
from seg_jax.runtime.parallel import Scalar

Batch = dict[str, Any]
Loss = Callable[[Any, Batch, PRNGKeyArray], tuple[Scalar, Scalar]]


def cross_entropy(
    logits: Float[Array, "*examples"], labels: Shaped[Array, "*examples"]
) -> Float[Array, "*examples"]:
    """Binary cross-entropy, which is also the two-class one of a difference of logits."""
    return optax.sigmoid_binary_cross_entropy(logits, labels.astype(logits.dtype))


def topic_cross_entropy(
    logits: Float[Array, "*examples topics"], labels: Int[Array, "*examples"]
) -> Float[Array, "*examples"]:
    """Cross-entropy for labels counted from 1. An example labelled 0 has no topic, and no loss."""
    losses = optax.softmax_cross_entropy_with_integer_labels(logits, jnp.maximum(labels - 1, 0))
    return jnp.where(labels > 0, losses, 0)


def real_gaps(batch: Batch) -> Bool[Array, "rows gaps"]:
    """True between two sentences of one document."""
    ids = batch["document_ids"]
    return (ids[:, :-1] == ids[:, 1:]) & (ids[:, 1:] > 0)


def gap_loss(function: Callable[[Array, Array], Array]) -> Loss:
    """The loss that sums a function over the gaps within documents.

    Args:
        function: Takes the gaps' logits, and their labels as floats, with 1 for a boundary. It
            returns a loss for each gap.
    """

    def loss(outputs: Any, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        logits, is_real = getattr(outputs, "boundary_logits", outputs), real_gaps(batch)
        losses = function(logits, batch["is_boundary"].astype(logits.dtype))
        if losses.shape != logits.shape:
            raise InputError(
                f"The function in gap_loss gives the shape {losses.shape} for logits of "
                f"{logits.shape}. Return a loss for each gap, not their sum or mean."
            )
        return losses.sum(where=is_real), is_real.sum(dtype=losses.dtype)

    return loss


boundary_loss = gap_loss(cross_entropy)


def topic_loss(outputs: Any, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
    """Cross-entropy over the sentences that have a topic, if the head predicts any."""
    if outputs.topic_logits is None:
        return jnp.zeros(()), jnp.zeros(())
    total = topic_cross_entropy(outputs.topic_logits, batch["topics"]).sum()
    return total, jnp.sum(batch["topics"] > 0, dtype=total.dtype)


def heading_loss(outputs: Any, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
    """Cross-entropy against the words of each sentence's heading, which share 1 equally."""
    if outputs.heading_logits is None:
        return jnp.zeros(()), jnp.zeros(())
    words = batch["heading_words"]
    counts = (words > 0).sum(axis=-1, keepdims=True)
    shares = jax.nn.one_hot(words - 1, outputs.heading_logits.shape[-1]).sum(axis=-2)
    total = optax.softmax_cross_entropy(outputs.heading_logits, shares / jnp.maximum(counts, 1))
    return total.sum(), jnp.sum(counts > 0, dtype=total.dtype)


def weighted_sum(*terms: tuple[float, Loss]) -> Loss:
    """The sum of some losses, each times its weight. The count is the first one's."""

    def loss(outputs: Any, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        parts = [(weight, *term(outputs, batch, key)) for weight, term in terms]
        return jnp.stack([weight * total for weight, total, _ in parts]).sum(), parts[0][2]

    return loss
