"""TextTiling (Hearst 1997): cuts where the words before a gap differ most from those after it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import scipy
from scipy import sparse

from seg_jax.data.document import Document
from seg_jax.decoding import valleys
from seg_jax.decoding.output import Output
from seg_jax.decoding.valleys import count_matrix
from seg_jax.encoders.source import EncoderSource
from seg_jax.features.base import Statistics
from seg_jax.features.word_counts import stop_words, words_of
from seg_jax.methods.base import Method
from seg_jax.options import option
from seg_jax.systems.base import Untrained


def _word_counts(document: Document, ignored: set[str]) -> sparse.csr_array:
    columns: dict[str, int] = {}
    rows = [
        [columns.setdefault(word, len(columns)) for word in words if word not in ignored]
        for words in words_of(document)
    ]
    return count_matrix(rows, len(columns))


class TextTiling(Method):
    """Learns nothing but its stop words."""

    features: str = option("words", choices=("words", "sentences"))
    window: int = option(6, above=0)
    smoothing: int = option(3, above=0, at_most=10_000)
    stop_share: float = option(0.05, above=0, at_most=1)

    def _cut(self, documents: Iterable[Any]) -> list[Output]:
        """Takes a matrix for each document, with a row for each sentence."""
        curves = (np.asarray(valleys.window_cosines(matrix, self.window)) for matrix in documents)
        smooth = (scipy.ndimage.uniform_filter1d(c, self.smoothing, mode="nearest") for c in curves)
        return list(map(valleys.cut_valleys, smooth))

    def _cut_by_words(self, documents: Sequence[Document], statistics: Statistics) -> list[Output]:
        ignored = set(statistics["stop_words"])
        return self._cut(_word_counts(document, ignored) for document in documents)

    def build(self, encoder: EncoderSource) -> Untrained:
        if self.features == "sentences":
            vectors = encoder.sentence_vectors()
            return Untrained(lambda documents, _: self._cut(vectors(documents)))
        return Untrained(
            self._cut_by_words,
            lambda documents, _: {"stop_words": stop_words(documents, self.stop_share)},
        )
