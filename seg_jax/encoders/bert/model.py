"""The BERT encoder (Devlin et al. 2019), which RoBERTa and XLM-RoBERTa share."""

import functools
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.encoders.attention import DenseAttention
from seg_jax.encoders.layers import TransformerLayer, gelu, layer_norm, recomputing, stack
from seg_jax.runtime import packing
from seg_jax.runtime.dropout import Dropout


class FlaxBert(nn.Module):
    """Gives the last layer's vector for each token. The defaults are those of bert-base-uncased.

    A row may hold several sentences, each marked by its own positive number in `sentence_ids`,
    with 0 for padding: an ordinary attention mask will do for one sentence a row. Sentences don't
    see each other, and each counts its positions from the start. With `remat`, a gradient
    recomputes each layer's activations, and so needs memory for those of one layer only.
    """

    vocabulary: int = 30522
    hidden: int = 768
    layers: int = 12
    heads: int = 12
    feed_forward: int = 3072
    positions: int = 512
    first_position: int = 0
    token_types: int = 2
    epsilon: float = 1e-12
    dropout: float = 0.1
    attention_dropout: float = 0.1
    dtype: Any = jnp.float32
    remat: bool = False

    @property
    def longest(self) -> int:
        """The most tokens that one input may have."""
        return self.positions - self.first_position

    def attention_bias(self, n: int) -> Float[Array, "heads n n"] | None:
        """What every layer adds to the scores of a row of n slots. BERT adds nothing."""
        return None

    @nn.compact
    def __call__(
        self,
        tokens: Int[Array, "rows n"],
        sentence_ids: Int[Array, "rows n"],
        token_types: Int[Array, "rows n"] | None = None,
        *,
        train: bool = False,
    ) -> Float[Array, "rows n hidden"]:
        positions = self.first_position + packing.positions(sentence_ids)
        x = nn.Embed(self.vocabulary, self.hidden, name="tokens")(tokens)
        if self.token_types:
            types = jnp.zeros_like(tokens) if token_types is None else token_types
            x += nn.Embed(self.token_types, self.hidden, name="token_types")(types)
        x += nn.Embed(self.positions, self.hidden, name="positions")(positions)
        x = layer_norm(self.epsilon, "embedding_norm")(x)
        x = Dropout(self.dropout, deterministic=not train)(x)

        bias = self.attention_bias(tokens.shape[1])
        layer = recomputing(TransformerLayer, self.remat)(
            self.heads,
            self.feed_forward,
            gelu,
            functools.partial(DenseAttention, self.attention_dropout, bias),
            self.dropout,
            self.epsilon,
            self.dtype,
            name="layers",
        )
        return stack(layer, self.layers, x, sentence_ids, train)


class FlaxRoberta(FlaxBert):
    """RoBERTa and XLM-RoBERTa: BERT with positions that start at the padding id plus one.

    The defaults are those of roberta-base.
    """

    vocabulary: int = 50265
    positions: int = 514
    first_position: int = 2
    token_types: int = 1
    epsilon: float = 1e-5
