"""Features with a vector for each sentence that the host holds, or makes from its text."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from seg_jax.batching.rows import Indices, Rows, Sentences
from seg_jax.encoders import cache
from seg_jax.encoders.source import EncoderSource
from seg_jax.errors import InputError, located, users_code
from seg_jax.features import standardising
from seg_jax.features.base import Arrays, Collate, Feature, Statistics, zeros

ByDocument = Callable[[int], Float[np.ndarray, "n d"]]


def _take(vectors: ByDocument, sentences: Sentences, indices: Indices) -> Float[np.ndarray, "n d"]:
    documents = sentences.document_indices(indices)
    firsts = np.flatnonzero(np.diff(documents, prepend=-1))
    runs = np.split(indices - sentences.starts[documents], firsts[1:])
    return np.concatenate([vectors(d)[run] for d, run in zip(documents[firsts], runs, strict=True)])


def collate_vectors(name: str, width: int, vectors: ByDocument, sentences: Sentences) -> Collate:
    """Lays the vectors that a function gives for each document in rows, with zeros for padding."""

    def collate(rows: Rows) -> Arrays:
        batch, real = np.zeros((*rows.ids.shape, width), np.float32), rows.ids > 0
        if real.any():
            batch[real] = _take(vectors, sentences, rows.indices[real])
        return {name: batch}

    return collate


def _sentence_vectors(sentences: Sentences, encoder: EncoderSource) -> ByDocument:
    return encoder.sentence_vectors()(sentences.documents).__getitem__


class SentenceVectors(Feature):
    """Gives `sentences`: the frozen encoder's vectors, or the user's own in `encoder.vectors`.

    Args:
        encoder: What `Method.build` is given.
        standardise: Whether each dimension is brought to mean 0 and deviation 1.
        cosines: Whether it also gives `cues`: eight cosines across the gaps beside each sentence.
    """

    def __init__(
        self, encoder: EncoderSource, *, standardise: bool = False, cosines: bool = False
    ) -> None:
        self._encoder, self._standardise, self._cosines = encoder, standardise, cosines
        self.width = encoder.vector_width

    def fit(self, sentences: Sentences) -> Statistics:
        if not self._standardise:
            return {}
        vectors = sentences.once(_sentence_vectors, self._encoder)
        sample = _take(vectors, sentences, sentences.sample(standardising.SAMPLE))
        return standardising.fit("encoder", sample)

    def prepare(self, sentences: Sentences, statistics: Statistics) -> Collate:
        vectors = sentences.once(_sentence_vectors, self._encoder)
        return collate_vectors("sentences", self.width, vectors, sentences)

    def expand(
        self, arrays: Arrays, constants: Arrays, ids: Int[Array, "rows n"], key: PRNGKeyArray | None
    ) -> Arrays:
        vectors = arrays["sentences"]
        if self._standardise:
            vectors = standardising.apply("encoder", vectors, constants)
        return standardising.head_inputs(vectors, ids, self._cosines)

    def blank(self) -> Arrays:
        return standardising.blank(self.width, self._cosines)


class PairVectors(Feature):
    """Gives `pairs`: the frozen encoder's vector of each sentence together with the one before."""

    def __init__(self, encoder: EncoderSource) -> None:
        self._encoder, self.width = encoder.layers, encoder.layers.module.hidden

    def prepare(self, sentences: Sentences, statistics: Statistics) -> Collate:
        vectors = cache.document_vectors(self._encoder, sentences.documents, pairs=True)
        return collate_vectors("pairs", self.width, vectors.__getitem__, sentences)

    def blank(self) -> Arrays:
        return {"pairs": zeros(self.width)}


class TextFeature(Feature):
    """Gives the numbers that a function makes from the text of each sentence.

    Args:
        function: Takes one document's sentences, and returns `width` numbers for each.
        width: How many those are.
        name: That of the head's argument. Under `sentences`, they are joined to any vectors.
        keep: Whether they stay in memory, or else are made again for every batch.
    """

    def __init__(
        self,
        function: Callable[[list[str]], Any],
        width: int,
        *,
        name: str = "sentences",
        keep: bool = True,
    ) -> None:
        self._function, self._width, self._name, self._keep = function, width, name, keep

    def prepare(self, sentences: Sentences, statistics: Statistics) -> Collate:
        def make(index: int) -> np.ndarray:
            document = sentences.documents[index]
            file = getattr(
                getattr(self._function, "__code__", None), "co_filename", "a TextFeature"
            )
            with located(f"document {document.id!r}"), users_code(file, "feature"):
                values = np.asarray(self._function(document.sentences), np.float32)
            if values.shape != (len(document), self._width) or not np.isfinite(values).all():
                raise InputError(
                    f"A TextFeature gave the shape {values.shape} for document {document.id!r}. "
                    f"Return a finite row for each sentence: {(len(document), self._width)}."
                )
            return values

        kept: Sequence[np.ndarray] = ()
        if self._keep:
            kept = list(map(make, range(len(sentences.documents))))
        return collate_vectors(
            self._name, self._width, kept.__getitem__ if kept else make, sentences
        )

    def blank(self) -> Arrays:
        return {self._name: zeros(self._width)}
