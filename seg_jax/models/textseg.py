"""TextSeg: Koshorek et al. 2018."""

import flax.linen as nn
from jaxtyping import Array, Float, Int

from seg_jax.models.bilstm import BiLSTM
from seg_jax.models.lstm import BiLSTMStack
from seg_jax.models.words import max_pool, read_words


class TextSeg(nn.Module):
    """A BiLSTM over each sentence's words, max pooling, and a second BiLSTM over the sentences."""

    hidden: int = 256
    layers: int = 2
    dropout: float = 0.0

    @nn.compact
    def __call__(
        self,
        words: Float[Array, "rows lines width d"],
        owners: Int[Array, "rows lines width"],
        document_ids: Int[Array, "rows n"],
        *,
        train: bool,
    ) -> Float[Array, "rows n-1"]:
        sizes = (self.hidden, self.layers, self.dropout)
        states, slots = read_words(BiLSTMStack(*sizes, name="words"), words, owners, train)
        sentences = max_pool(states, slots, document_ids.shape[1])
        return BiLSTM(*sizes, name="sentences")(sentences, document_ids, train=train)
