"""The head of `any_genre`. `portable/head.py` has the same forward pass in NumPy."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.encoders.pooling import unit_length
from seg_jax.models.cue_lstm import neighbour
from seg_jax.models.lstm import BiLSTMLayer
from seg_jax.portable.head import GAP_WIDTH, PROJECTION, REACH, TOKEN_WIDTH
from seg_jax.runtime.dropout import Dropout


class AnyGenreHead(nn.Module):
    """Gives each gap the logit of being a boundary and, if it is one, of being of the top level."""

    width: int
    hidden: int
    layers: int
    dropout: float

    @nn.compact
    def __call__(
        self,
        sentences: Float[Array, "rows n d"],
        openings: Float[Array, "rows n tokens e"],
        cues: Float[Array, "rows n cues"],
        document_ids: Int[Array, "rows n"],
        *,
        train: bool,
    ) -> Float[Array, "rows gaps 2"]:
        drop = Dropout(self.dropout, deterministic=not train)
        tokens = nn.relu(nn.Dense(TOKEN_WIDTH, name="token")(openings))
        meaning = jnp.concatenate([sentences, tokens.reshape(*cues.shape[:2], -1)], -1)
        projected = nn.Dense(PROJECTION, name="projection")(sentences)
        units = unit_length(projected, 1e-6)
        behind = [(units * neighbour(units, document_ids, -by)).sum(-1) for by in REACH]
        ahead = [
            neighbour(c[..., None], document_ids, by) for c, by in zip(behind, REACH, strict=True)
        ]
        alike = 4 * jnp.concatenate([jnp.stack(behind, -1), *ahead], -1)
        x = jnp.concatenate([drop(meaning), cues, alike], -1)
        x = nn.relu(nn.Dense(self.width, name="sentence")(x))
        for index in range(self.layers):
            layer = BiLSTMLayer(self.hidden, gain=1.0, name=f"layer_{index}")
            x = jnp.concatenate(layer(drop(x), document_ids), -1)
        before, after = jnp.split(nn.Dense(2 * GAP_WIDTH, name="sides")(x), 2, axis=-1)
        gap = nn.Dense(2, name="gap", bias_init=nn.initializers.constant(-2))
        return gap(nn.relu(before[:, :-1] + after[:, 1:]))
