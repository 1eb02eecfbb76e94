"""The Transformer with restricted attention: Ghinassi et al. 2023, section 4.3 and figure 6."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from seg_jax.models.transformer import TransformerHead
from seg_jax.runtime.dropout import Dropout

_MIN_BLOCK = 8


class LocalAttention(nn.Module):
    """Each slot attends to those of its own sequence that are at most `window` away.

    The row is cut into blocks, and a block's queries meet only its own keys and `window` more on
    each side, so time and memory are linear in the row's length. Each head learns a bias for each
    offset, which is all that the model knows of order.
    """

    window: int
    dropout: float = 0.0

    @nn.compact
    def __call__(
        self,
        query: Float[Array, "rows heads n size"],
        key: Float[Array, "rows heads n size"],
        value: Float[Array, "rows heads n size"],
        ids: Int[Array, "rows n"],
        *,
        train: bool,
    ) -> Float[Array, "rows heads n size"]:
        rows, heads, n, size = query.shape
        # Adam at 1e-4 barely moves these, so from zero the heads could not tell left from right.
        bias = self.param("offset_bias", nn.initializers.normal(2.0), (heads, 2 * self.window + 1))
        block = min(n, max(self.window, _MIN_BLOCK))
        blocks = -(-n // block)
        margin = self.window if blocks > 1 else 0

        def in_blocks(x: Array, margin: int) -> Array:
            """[rows, heads, n, size] to [rows, heads, blocks, margin + block + margin, size]."""
            x = jnp.pad(x, ((0, 0), (0, 0), (block, (blocks + 1) * block - n), (0, 0)))
            x = x.reshape(*x.shape[:2], blocks + 2, block, -1)
            parts = [x[:, :, :-2, block - margin :], x[:, :, 1:-1], x[:, :, 2:, :margin]]
            return jnp.concatenate(parts, axis=3)

        offsets = np.arange(-margin, block + margin) - np.arange(block)[:, None]
        scores = in_blocks(query, 0) @ in_blocks(key, margin).mT
        scores += bias[:, None, np.clip(offsets + self.window, 0, 2 * self.window)]
        owners = ids[:, None, :, None]
        visible = (in_blocks(owners, 0) == in_blocks(owners, margin).mT) & (
            abs(offsets) <= self.window
        )
        weights = jax.nn.softmax(jnp.where(visible, scores, -jnp.inf))
        weights = Dropout(self.dropout, deterministic=not train)(weights)
        return (weights @ in_blocks(value, margin)).reshape(rows, heads, -1, size)[:, :, :n]


class LocalTransformer(TransformerHead):
    """Attends `window` sentences to each side in every layer. A document may have any length."""

    window: int = 2

    @nn.compact
    def __call__(
        self,
        sentences: Float[Array, "rows n d"],
        document_ids: Int[Array, "rows n"],
        *,
        train: bool,
    ) -> Float[Array, "rows n-1"]:
        attention = functools.partial(LocalAttention, self.window, self.dropout)
        return self.classify(sentences, document_ids, attention, train)
