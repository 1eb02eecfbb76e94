"""The head of `general`: a `CueLSTM` that learns its own measure of how alike sentences are."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.encoders.pooling import unit_length
from seg_jax.models.cue_lstm import CueLSTM, neighbour, window_cosines
from seg_jax.models.outputs import HeadOutputs
from seg_jax.runtime import packing

REACH = 5


def centres(
    vectors: Float[Array, "rows n d"], ids: Int[Array, "rows n"]
) -> Float[Array, "rows n d"]:
    """For each sentence, the mean of its document in its row, as if that had two more of zeros."""

    def of_row(vectors: Array, documents: Array) -> Array:
        sums = jax.ops.segment_sum(vectors, documents, len(vectors), indices_are_sorted=True)
        sizes = jnp.bincount(documents, length=len(vectors))
        return (sums / (sizes[:, None] + 2))[documents]

    return jax.vmap(of_row)(vectors, packing.starts(ids).cumsum(axis=1) - 1)


def pair_cosines(
    vectors: Float[Array, "rows n d"], ids: Int[Array, "rows n"]
) -> Float[Array, "rows n 8"]:
    """Each sentence's cosines with those 2 to `REACH` slots after it, then with those before."""
    units = unit_length(vectors, 1e-6)
    distances = range(2, REACH + 1)
    ahead = [(units * neighbour(units, ids, by)).sum(-1, keepdims=True) for by in distances]
    behind = [neighbour(cosines, ids, -by) for cosines, by in zip(ahead, distances, strict=True)]
    return jnp.concatenate([*ahead, *behind], axis=-1)


class GeneralHead(nn.Module):
    """Gives each gap's logit, and each sentence's logits of the topics and of its heading's words.

    Its cosines are of a learned projection, taken after the document's centre is subtracted. What
    all the sentences share is the document's subject, and says nothing of its sections.
    """

    topics: int = 0
    words: int = 0
    hidden: int = 64
    layers: int = 2
    dropout: float = 0.15
    projection: int = 96

    @nn.compact
    def __call__(
        self,
        sentences: Float[Array, "rows n d"],
        cues: Float[Array, "rows n cues"],
        document_ids: Int[Array, "rows n"],
        openings: Float[Array, "rows n tokens e"],
        *,
        train: bool,
    ) -> HeadOutputs:
        centred = sentences - centres(sentences, document_ids)
        projected = nn.Dense(self.projection, name="projection")(centred)
        # About as large as the other cues.
        windows = 5 * window_cosines(projected, document_ids) - 0.5
        pairs = 4 * pair_cosines(projected, document_ids)
        cues = jnp.concatenate([cues, windows, pairs], axis=-1)
        lstm = CueLSTM(self.topics + self.words, self.hidden, self.layers, self.dropout, name="cue")
        outputs = lstm(sentences, cues, document_ids, openings, train=train)
        if (labels := outputs.topic_logits) is None:
            return outputs
        return HeadOutputs(
            outputs.boundary_logits,
            topic_logits=labels[..., : self.topics] if self.topics else None,
            heading_logits=labels[..., self.topics :] if self.words else None,
        )
