"""The Transformer layer (Vaswani et al. 2017), for an encoder's tokens and a head's sentences."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.runtime.dropout import Dropout


class DenseAttention(nn.Module):
    """Attention in which each position sees every position of its own sequence."""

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
        scores = jnp.matmul(query, key.mT, preferred_element_type=jnp.float32)
        # Padding attends to padding, so no softmax is ever empty.
        same_sequence = ids[:, None, :, None] == ids[:, None, None, :]
        weights = jax.nn.softmax(jnp.where(same_sequence, scores, -jnp.inf))
        weights = Dropout(self.dropout, deterministic=not train)(weights)
        return weights.astype(value.dtype) @ value


class TransformerLayer(nn.Module):
    """Self-attention and a feed-forward block, each followed by a residual sum and LayerNorm."""

    heads: int
    feed_forward: int
    activation: Callable[[Array], Array]
    attention: Callable[..., nn.Module]
    dropout: float = 0.0
    epsilon: float = 1e-5
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(
        self, x: Float[Array, "rows n d"], ids: Int[Array, "rows n"], train: bool
    ) -> Float[Array, "rows n d"]:
        rows, n, d = x.shape

        def dense(features: int, name: str) -> nn.Module:
            return nn.Dense(features, dtype=self.dtype, name=name)

        def add_and_norm(x: Array, update: Array, name: str) -> Array:
            update = Dropout(self.dropout, deterministic=not train)(update)
            # The fast variance loses digits on the few huge features that these models have.
            return nn.LayerNorm(self.epsilon, use_fast_variance=False, name=name)(x + update)

        query, key, value = (
            dense(d, name)(x).reshape(rows, n, self.heads, -1).swapaxes(1, 2)
            for name in ("query", "key", "value")
        )
        query *= (d // self.heads) ** -0.5
        attended = self.attention(name="attention")(query, key, value, ids, train=train)
        attended = attended.swapaxes(1, 2).reshape(rows, n, d)
        x = add_and_norm(x, dense(d, "attention_output")(attended), "attention_norm")
        hidden = self.activation(dense(self.feed_forward, "expand")(x))
        return add_and_norm(x, dense(d, "contract")(hidden), "output_norm")


def stack(
    layer: nn.Module,
    layers: int,
    x: Float[Array, "rows n d"],
    ids: Int[Array, "rows n"],
    train: bool,
) -> Float[Array, "rows n d"]:
    """Applies `layers` copies of a layer, each with its own parameters. Only one is compiled."""
    return nn.scan(
        lambda layer, x: (layer(x, ids, train), None),
        variable_axes={"params": 0},
        split_rngs={"params": True, "dropout": True},
        length=layers,
    )(layer, x)[0]
