"""BiLSTM: Ghinassi et al. 2023, equation 1."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.models.lstm import BiLSTMStack


class BiLSTM(nn.Module):
    """Scores a gap from both states of the sentence before it."""

    hidden: int = 128
    layers: int = 2
    dropout: float = 0.2

    @nn.compact
    def __call__(
        self,
        sentences: Float[Array, "rows n d"],
        document_ids: Int[Array, "rows n"],
        *,
        train: bool,
    ) -> Float[Array, "rows n-1"]:
        lstm = BiLSTMStack(self.hidden, self.layers, self.dropout, name="lstm")
        states = jnp.concatenate(lstm(sentences, document_ids, train=train), axis=-1)
        return nn.Dense(1, name="boundary")(states)[:, :-1, 0]
