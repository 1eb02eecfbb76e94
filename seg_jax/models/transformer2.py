"""Transformer²: Lo et al. 2021."""

import functools

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.encoders.attention import DenseAttention
from seg_jax.encoders.layers import TransformerLayer, stack
from seg_jax.models.outputs import HeadOutputs
from seg_jax.runtime import packing
from seg_jax.runtime.dropout import Dropout


def sinusoids(positions: Int[Array, "rows n"], d: int) -> Float[Array, "rows n {d}"]:
    """Sines in the even features and cosines in the odd: Vaswani et al. 2017, section 3.5."""
    feature = jnp.arange(d)
    angles = positions[..., None] / 10_000 ** (feature // 2 * 2 / d)
    return jnp.where(feature % 2 == 0, jnp.sin(angles), jnp.cos(angles))


class Transformer2(nn.Module):
    """Gives each gap a logit of being a boundary, and each sentence logits for its topic.

    A sentence's input is its own vector, joined to that of it and the sentence before.
    """

    topics: int
    layers: int = 5
    heads: int = 24
    feed_forward: int = 1024
    dropout: float = 0.1

    @nn.compact
    def __call__(
        self,
        sentences: Float[Array, "rows n d"],
        pairs: Float[Array, "rows n e"],
        document_ids: Int[Array, "rows n"],
        *,
        train: bool,
    ) -> HeadOutputs:
        dropout = Dropout(self.dropout, deterministic=not train)
        x = jnp.concatenate([sentences, pairs], -1)
        d = x.shape[-1]
        x = dropout(x * d**0.5 + sinusoids(packing.positions(document_ids), d))
        attention = functools.partial(DenseAttention, 0.0)
        layer = TransformerLayer(
            self.heads, self.feed_forward, nn.relu, attention, self.dropout, 1e-6, name="layers"
        )
        x = dropout(stack(layer, self.layers, x, document_ids, train))
        begins = nn.Dense(1, name="boundary")(x)[..., 0]
        return HeadOutputs(begins[:, 1:], nn.Dense(self.topics, name="topic")(x))
