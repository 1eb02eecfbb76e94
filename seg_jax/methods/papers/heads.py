"""The heads over sentence vectors: those of Ghinassi et al. 2023, and Transformer²."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from seg_jax.batching.whole_documents import WholeDocuments
from seg_jax.data.document import Document
from seg_jax.decoding.threshold import Threshold
from seg_jax.encoders.source import EncoderSource
from seg_jax.errors import InputError
from seg_jax.features.labels import Topics
from seg_jax.features.vectors import PairVectors, SentenceVectors
from seg_jax.methods.base import Method
from seg_jax.models.bilstm import BiLSTM
from seg_jax.models.dot_bilstm import DotBiLSTM
from seg_jax.models.local_transformer import LocalTransformer
from seg_jax.models.transformer import Transformer
from seg_jax.models.transformer2 import Transformer2
from seg_jax.options import option
from seg_jax.runtime.parallel import Scalar
from seg_jax.systems import losses
from seg_jax.systems.network import Network

WINDOW_FIELD = "model.window"
"""What figure 6 of Ghinassi et al. varies in the Local Transformer."""

_AT_ONE_HALF = Threshold((0.5,))  # The papers search no threshold for their Transformers.


class LSTMOptions(Method):
    hidden: int = option(128, above=0, at_most=16_384)
    layers: int = option(2, above=0, at_most=256)
    dropout: float = option(0.2, at_least=0, below=1)


class BiLSTMMethod(LSTMOptions):
    def build(self, encoder: EncoderSource) -> Network:
        return Network([SentenceVectors(encoder)], BiLSTM(self.hidden, self.layers, self.dropout))


class DotBiLSTMMethod(LSTMOptions):
    def build(self, encoder: EncoderSource) -> Network:
        return Network(
            [SentenceVectors(encoder)], DotBiLSTM(self.hidden, self.layers, self.dropout)
        )


@dataclasses.dataclass(frozen=True)
class _LimitedDocuments(WholeDocuments):
    """For a head whose attention spans a whole document."""

    max_sentences: int = 0

    def check(self, documents: Sequence[Document]) -> None:
        if len(longest := max(documents, key=len)) > self.max_sentences:
            raise InputError(
                f"Document {longest.id!r} has {len(longest)} sentences, and this Transformer takes "
                f"{self.max_sentences}. Train configs/local_transformer.py, which takes any "
                "length, or train with a larger model.max_sentences."
            )


class _TransformerOptions(Method):
    layers: int = option(5, above=0, at_most=256)
    heads: int = option(8, above=0, at_most=1_024)
    feed_forward: int = option(1024, above=0, at_most=65_536)
    dropout: float = option(0.2, at_least=0, below=1)

    def _sizes(self, width: int) -> tuple[int, int, int, float]:
        """The arguments of a head whose input has that width."""
        if width % self.heads:
            raise InputError(
                f"model.heads is {self.heads}, but must divide the input's width, {width}."
            )
        return self.layers, self.heads, self.feed_forward, self.dropout


class TransformerMethod(_TransformerOptions):
    max_sentences: int = option(1024, above=0, at_most=1_000_000)

    def build(self, encoder: EncoderSource) -> Network:
        return Network(
            [vectors := SentenceVectors(encoder)],
            Transformer(*self._sizes(vectors.width), self.max_sentences),
            decoder=_AT_ONE_HALF,
            batching=_LimitedDocuments(max_sentences=self.max_sentences),
        )


class LocalTransformerMethod(_TransformerOptions):
    window: int = option(2, above=0)

    def build(self, encoder: EncoderSource) -> Network:
        vectors = SentenceVectors(encoder)
        head = LocalTransformer(*self._sizes(vectors.width), self.window)
        return Network([vectors], head, decoder=_AT_ONE_HALF)


class Transformer2Method(_TransformerOptions):
    """Transformer² (Lo et al. 2021), over frozen vectors of sentences and of pairs."""

    heads = 24
    dropout = 0.1
    keep_non_boundaries: float = option(0.3, above=0, at_most=1)
    max_sentences: int = option(1024, above=0, at_most=1_000_000)

    def _loss(self, outputs: Any, batch: losses.Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        """Every boundary, a random share of the other gaps, and every sentence's topic."""
        is_boundary = batch["is_boundary"]
        drawn = jax.random.bernoulli(key, self.keep_non_boundaries, is_boundary.shape)
        by_gap = losses.cross_entropy(outputs.boundary_logits, is_boundary)
        total = by_gap.sum(where=losses.real_gaps(batch) & (is_boundary | drawn))
        total += losses.topic_loss(outputs, batch, key)[0]
        return total, jnp.sum(batch["document_ids"] > 0, dtype=total.dtype)

    def build(self, encoder: EncoderSource) -> Network:
        sentences, pairs = SentenceVectors(encoder), PairVectors(encoder)
        sizes = self._sizes(sentences.width + pairs.width)
        return Network(
            [sentences, pairs],
            lambda statistics: Transformer2(len(statistics["topics"]), *sizes),
            self._loss,
            _AT_ONE_HALF,
            labels=[Topics(required=True)],
            batching=_LimitedDocuments(max_sentences=self.max_sentences),
        )
