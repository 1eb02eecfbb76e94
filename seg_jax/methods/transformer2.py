"""Transformer² (Lo et al. 2021): a Transformer over frozen vectors of sentences and of pairs."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from seg_jax.data.document import Document
from seg_jax.encoders import cache
from seg_jax.methods import losses
from seg_jax.methods.documents import Arrays, Batch, gaps, head_defaults
from seg_jax.methods.heads import TransformerMethod
from seg_jax.models.transformer2 import Transformer2
from seg_jax.runtime.parallel import Scalar


class Transformer2Method(TransformerMethod):
    head_type = Transformer2
    head_inputs = ("sentences", "pairs", "ids")
    defaults = head_defaults(Transformer2) | {"keep_non_boundaries": 0.3, "max_sentences": 1024}
    needs_topics = True

    def features(self, documents: Sequence[Document]) -> Arrays:
        pairs = cache.document_vectors(self.encoder, documents, pairs=True)
        return {**super().features(documents), "pairs": pairs}

    def blank_features(self) -> dict[str, Array]:
        return dict.fromkeys(("sentences", "pairs"), super().blank_features()["sentences"])

    def losses(self, found: Any, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        """Every boundary, a random share of the other gaps, and every sentence's topic."""
        (boundary, topics), ends = found, batch["ends"][:, :-1]
        kept = gaps(batch) & (
            ends | jax.random.bernoulli(key, self.model["keep_non_boundaries"], ends.shape)
        )
        total = (
            losses.binary(boundary, ends).sum(where=kept)
            + losses.topic(topics, batch["topics"]).sum()
        )
        return total, jnp.sum(batch["ids"] > 0, dtype=total.dtype)

    def outputs(self, found: Any) -> dict[str, Array]:
        return {**super().outputs(found[0]), "topics": found[1]}
