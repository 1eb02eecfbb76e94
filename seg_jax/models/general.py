"""The head of `general`: a `CueLSTM` that learns its own measure of how alike sentences are."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.models.cue_lstm import CueLSTM, neighbour, window_cosines

REACH = 5


def pair_cosines(
    vectors: Float[Array, "rows n d"], ids: Int[Array, "rows n"]
) -> Float[Array, "rows n 8"]:
    """Each sentence's cosines with those 2 to `REACH` places after it, then with those before."""
    units = vectors / jnp.sqrt((vectors * vectors).sum(-1, keepdims=True) + 1e-6)
    distances = range(2, REACH + 1)
    ahead = [(units * neighbour(units, ids, by)).sum(-1, keepdims=True) for by in distances]
    behind = [neighbour(own, ids, -by) for own, by in zip(ahead, distances, strict=True)]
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
        centres: Float[Array, "rows n d"],
        openings: Float[Array, "rows n tokens e"],
        cues: Float[Array, "rows n cues"],
        document_ids: Int[Array, "rows n"],
        *,
        train: bool,
    ) -> tuple[Float[Array, "rows n-1"], Float[Array, "rows n topics"], Float[Array, "rows n w"]]:
        projected = nn.Dense(self.projection, name="projection")(sentences - centres)
        # About as large as the other cues.
        windows = 5 * window_cosines(projected, document_ids) - 0.5
        pairs = 4 * pair_cosines(projected, document_ids)
        cues = jnp.concatenate([cues, windows, pairs], axis=-1)
        lstm = CueLSTM(self.topics + self.words, self.hidden, self.layers, self.dropout, name="cue")
        logits, labels = lstm(sentences, openings, cues, document_ids, train=train)
        return logits, labels[..., : self.topics], labels[..., self.topics :]
