"""BiLSTM+BERT: Xing et al. 2020."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.encoders.pooling import unit_length
from seg_jax.models.bilstm import BiLSTM
from seg_jax.models.lstm import BiLSTMStack
from seg_jax.models.outputs import HeadOutputs
from seg_jax.models.words import attention_pool, read_words


def _neighbour(x: Array, ids: Int[Array, "rows n"], offset: int) -> tuple[Array, Array]:
    """For each sentence, the one `offset` slots on, or zeros; and whether its document has one."""
    slot = jnp.arange(ids.shape[1]) + offset
    exists = ((jnp.roll(ids, -offset, 1) == ids) & (slot >= 0) & (slot < ids.shape[1]))[..., None]
    return jnp.where(exists, jnp.roll(x, -offset, 1), 0), exists


class RestrictedSelfAttention(nn.Module):
    """Scores each sentence within `window` from both states and their cosine, and averages them."""

    window: int

    @nn.compact
    def __call__(
        self, states: Float[Array, "rows n d"], ids: Int[Array, "rows n"]
    ) -> Float[Array, "rows n d"]:
        offsets = range(-self.window, self.window + 1)
        others, exist = map(
            jnp.stack, zip(*(_neighbour(states, ids, o) for o in offsets), strict=True)
        )

        similarity = nn.sigmoid((unit_length(states) * unit_length(others)).sum(-1, keepdims=True))
        features = [others, jnp.broadcast_to(states, others.shape), similarity]
        scores = nn.Dense(1, name="score")(jnp.concatenate(features, -1))
        return (jax.nn.softmax(jnp.where(exist, scores, -jnp.inf), axis=0) * others).sum(0)


class BiLSTMBert(nn.Module):
    """Gives each gap a logit of being a boundary, and one of its sentences being coherent."""

    hidden: int = 256
    layers: int = 2
    window: int = 3
    dropout: float = 0.0

    @nn.compact
    def __call__(
        self,
        words: Float[Array, "rows lines width d"],
        owners: Int[Array, "rows lines width"],
        sentences: Float[Array, "rows n e"],
        document_ids: Int[Array, "rows n"],
        *,
        train: bool,
    ) -> HeadOutputs:
        sizes = (self.hidden, self.layers, self.dropout)
        states, slots = read_words(BiLSTMStack(*sizes, name="words"), words, owners, train)
        annotations = jnp.tanh(nn.Dense(2 * self.hidden, name="annotation")(states))
        scores = nn.Dense(1, use_bias=False, name="context")(annotations)
        pooled = attention_pool(states, scores, slots, sentences.shape[1])
        forward, backward = BiLSTMStack(*sizes, name="sentences")(
            jnp.concatenate([pooled, sentences], -1), document_ids, train=train
        )

        # What each of two neighbours adds to the state that reaches it.
        shared = nn.Dense(self.hidden, name="coherence")
        left = jnp.tanh(shared(forward - _neighbour(forward, document_ids, -1)[0]))
        right = jnp.tanh(shared(backward - _neighbour(backward, document_ids, 1)[0]))
        coherence = (left[:, :-1] * right[:, 1:]).sum(-1)

        states = jnp.concatenate([forward, backward], -1)
        context = RestrictedSelfAttention(self.window, name="attention")(states, document_ids)
        top = BiLSTM(*sizes, name="top")
        logits = top(jnp.concatenate([states, context], -1), document_ids, train=train)
        return HeadOutputs(logits, coherence_logits=coherence)
