"""What the models that read words share.

Their input is `words`, in lines that each hold several sentences, and `owners`, which gives for
each word the slot of its sentence in the row of documents, plus one, or 0 for padding.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.models.lstm import BiLSTMStack


def read_words(
    lstm: BiLSTMStack,
    words: Float[Array, "rows lines width d"],
    owners: Int[Array, "rows lines width"],
    train: bool,
) -> tuple[Float[Array, "rows words states"], Int[Array, "rows words"]]:
    """Both states of each word, and the slot of its sentence, which is -1 for padding."""
    rows, _, width, d = words.shape
    states = jnp.concatenate(
        lstm(words.reshape(-1, width, d), owners.reshape(-1, width), train=train), -1
    )
    return states.reshape(rows, -1, states.shape[-1]), owners.reshape(rows, -1) - 1


def max_pool(
    values: Float[Array, "rows words d"], slots: Int[Array, "rows words"], n: int
) -> Float[Array, "rows n d"]:
    """The largest values in each sentence, and zeros where there is none."""
    pooled = jax.vmap(lambda x, p: jax.ops.segment_max(x, p, n))(values, slots)
    return jnp.where(jnp.isneginf(pooled), 0, pooled)


def attention_pool(
    values: Float[Array, "rows words d"],
    scores: Float[Array, "rows words 1"],
    slots: Int[Array, "rows words"],
    n: int,
) -> Float[Array, "rows n d"]:
    """Each sentence's values, weighted by the softmax of its scores."""
    peaks = jnp.take_along_axis(
        max_pool(jax.lax.stop_gradient(scores), slots, n), slots[..., None], 1
    )
    weights = jnp.exp(jnp.where(slots[..., None] < 0, -jnp.inf, scores - peaks))
    total = jax.vmap(lambda x, p: jax.ops.segment_sum(x, p, n))
    sums = total(weights, slots)
    return total(weights * values, slots) / jnp.where(sums > 0, sums, 1)
