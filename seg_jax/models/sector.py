"""SECTOR's network: Arnold et al. 2019."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.models.lstm import BiLSTMStack
from seg_jax.models.outputs import HeadOutputs


class Sector(nn.Module):
    """Gives each sentence logits for its topic, and its forward and backward topic embeddings."""

    topics: int
    hidden: int = 256
    embedding: int = 128
    dropout: float = 0.5

    @nn.compact
    def __call__(
        self,
        sentences: Float[Array, "rows n d"],
        document_ids: Int[Array, "rows n"],
        *,
        train: bool,
    ) -> HeadOutputs:
        states = BiLSTMStack(self.hidden, 1, self.dropout, name="lstm")(
            sentences, document_ids, train=train
        )
        embeddings = jnp.tanh(
            nn.Dense(self.embedding, name="bottleneck")(jnp.stack(states, axis=2))
        )
        topic_logits = nn.Dense(self.topics, name="topic")(embeddings.sum(axis=2))
        return HeadOutputs(topic_logits=topic_logits, embeddings=embeddings)
