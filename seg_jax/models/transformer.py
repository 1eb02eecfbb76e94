"""The Transformer over sentences: Ghinassi et al. 2023, equation 4."""

import functools
from collections.abc import Callable

import flax.linen as nn
from jaxtyping import Array, Float, Int

from seg_jax.encoders.attention import DenseAttention
from seg_jax.encoders.layers import TransformerLayer, stack
from seg_jax.runtime import packing
from seg_jax.runtime.dropout import Dropout


class TransformerHead(nn.Module):
    """What the two Transformers share: all but their attention and their positions."""

    layers: int = 5
    heads: int = 8
    feed_forward: int = 1024
    dropout: float = 0.2

    def classify(
        self,
        x: Float[Array, "rows n d"],
        document_ids: Int[Array, "rows n"],
        attention: Callable[..., nn.Module],
        train: bool,
    ) -> Float[Array, "rows n-1"]:
        x = Dropout(self.dropout, deterministic=not train)(nn.LayerNorm(name="input_norm")(x))
        layer = TransformerLayer(
            self.heads, self.feed_forward, nn.relu, attention, self.dropout, name="layers"
        )
        x = stack(layer, self.layers, x, document_ids, train)
        classes = nn.Dense(2, name="boundary")(x)[:, :-1]
        # A two-class softmax is the sigmoid of this difference, and so is its cross-entropy.
        return classes[..., 1] - classes[..., 0]


class Transformer(TransformerHead):
    """Every sentence attends to its whole document. Positions are learned, and so are limited."""

    max_sentences: int = 1024

    @nn.compact
    def __call__(
        self,
        sentences: Float[Array, "rows n d"],
        document_ids: Int[Array, "rows n"],
        *,
        train: bool,
    ) -> Float[Array, "rows n-1"]:
        positions = nn.Embed(
            self.max_sentences,
            sentences.shape[-1],
            embedding_init=nn.initializers.normal(0.02),
            name="positions",
        )(packing.positions(document_ids))
        attention = functools.partial(DenseAttention, self.dropout)
        return self.classify(sentences + positions, document_ids, attention, train)
