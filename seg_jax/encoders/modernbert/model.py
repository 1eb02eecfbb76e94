"""The ModernBERT encoder (Warner et al. 2024)."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from seg_jax.encoders.attention import ByHead, full_attention, local_attention
from seg_jax.encoders.layers import dense, gelu, layer_norm, recomputing, stack
from seg_jax.runtime import packing
from seg_jax.runtime.dropout import Dropout

States = Float[Array, "rows n hidden"]


def _rotation(
    positions: Int[Array, "rows n"], base: float, size: int
) -> Float[Array, "2 rows 1 n half"]:
    """The cosines and sines of rotary position embeddings (Su et al. 2021)."""
    frequencies = 1 / np.float32(base) ** (np.arange(0, size, 2, dtype=np.float32) / size)
    angles = positions[:, None, :, None] * frequencies
    return jnp.stack([jnp.cos(angles), jnp.sin(angles)])


def _rotate(x: ByHead, rotation: Float[Array, "2 rows 1 n half"]) -> ByHead:
    (first, second), (cos, sin) = jnp.split(x, 2, axis=-1), rotation
    turned = [first * cos - second * sin, second * cos + first * sin]
    return jnp.concatenate(turned, axis=-1).astype(x.dtype)


class _Layer(nn.Module):
    """Attention and a gated feed-forward block, each on a normalised copy of the states.

    The first layer has no norm in front, and the last has one behind. So each is given the
    normalised copy and makes the next one's, and all have the same parameters.
    """

    heads: int
    feed_forward: int
    reach: int
    epsilon: float
    dropout: float
    attention_dropout: float
    dtype: Any

    @nn.compact
    def __call__(
        self,
        states: tuple[States, States],
        shared: tuple[Int[Array, "rows n"], Array, Array],
        train: bool,
        is_local: Bool[Array, ""],
    ) -> tuple[States, States]:
        (x, normalised), (ids, local_rotation, global_rotation) = states, shared
        rows, n, d = x.shape
        linear = functools.partial(dense, dtype=self.dtype, use_bias=False)

        joined = linear(3 * d, name="query_key_value")(normalised)
        query, key, value = joined.reshape(rows, n, 3, self.heads, -1).transpose(2, 0, 3, 1, 4)
        rotation = jnp.where(is_local, local_rotation, global_rotation)
        query, key = _rotate(query, rotation) * (d // self.heads) ** -0.5, _rotate(key, rotation)
        rate = self.attention_dropout if train else 0.0
        random = self.make_rng("dropout") if rate else None
        attended = jax.lax.cond(
            is_local,
            lambda: local_attention(query, key, value, ids, self.reach, rate, random),
            lambda: full_attention(query, key, value, ids, rate, random),
        )
        update = linear(d, name="attention_output")(attended.swapaxes(1, 2).reshape(rows, n, d))
        x += Dropout(rate, deterministic=not train)(update)

        normalised = layer_norm(self.epsilon, "feed_forward_norm", use_bias=False)(x)
        hidden, gate = jnp.split(linear(2 * self.feed_forward, name="expand")(normalised), 2, -1)
        hidden = Dropout(self.dropout, deterministic=not train)(gelu(hidden) * gate)
        x += linear(d, name="contract")(hidden)
        return x, layer_norm(self.epsilon, "output_norm", use_bias=False)(x)


class FlaxModernBert(nn.Module):
    """Is called as `FlaxBert` is. The defaults are those of ModernBERT-base.

    Attributes:
        global_layers: The layers that see a whole input. The others see `reach` tokens to each
            side, in time linear in the length.
        global_base: Of the rotary embeddings in those layers, as `local_base` is in the others.
    """

    vocabulary: int = 50368
    hidden: int = 768
    layers: int = 22
    heads: int = 12
    feed_forward: int = 1152
    longest: int = 8192
    global_layers: tuple[int, ...] = tuple(range(0, 22, 3))
    reach: int = 64
    global_base: float = 160_000.0
    local_base: float = 10_000.0
    epsilon: float = 1e-5
    dropout: float = 0.0
    attention_dropout: float = 0.0
    embedding_dropout: float = 0.0
    dtype: Any = jnp.float32
    remat: bool = False

    token_types = 0

    @nn.compact
    def __call__(
        self,
        tokens: Int[Array, "rows n"],
        sentence_ids: Int[Array, "rows n"],
        token_types: Int[Array, "rows n"] | None = None,
        *,
        train: bool = False,
    ) -> States:
        x = nn.Embed(self.vocabulary, self.hidden, name="tokens")(tokens)
        x = layer_norm(self.epsilon, "embedding_norm", use_bias=False)(x)
        x = Dropout(self.embedding_dropout, deterministic=not train)(x)
        positions, size = packing.positions(sentence_ids), self.hidden // self.heads
        rotations = [_rotation(positions, b, size) for b in (self.local_base, self.global_base)]
        layer = recomputing(_Layer, self.remat)(
            self.heads,
            self.feed_forward,
            self.reach,
            self.epsilon,
            self.dropout,
            self.attention_dropout,
            self.dtype,
            name="layers",
        )
        is_local = ~np.isin(np.arange(self.layers), self.global_layers)
        return stack(layer, self.layers, (x, x), (sentence_ids, *rotations), train, is_local)[1]
