"""Features from frozen word vectors: those of a word2vec file, or an encoder's token table."""

import numpy as np
from jaxtyping import Float, Int

from seg_jax.batching.rows import Rows, Sentences
from seg_jax.encoders.source import EncoderSource
from seg_jax.encoders.word_vectors import WORD2VEC_WORDS, Words
from seg_jax.features.base import Arrays, Collate, Feature, Statistics, zeros
from seg_jax.features.vectors import collate_vectors
from seg_jax.runtime import packing

_SLOTS_PER_LINE = 8
_SMOOTHING = 1e-4  # A word of frequency p weighs a / (a + p): Arora et al. 2017.


class _WordFeature(Feature):
    """`file` is a word2vec file, or "" for the encoder's token table."""

    def __init__(self, encoder: EncoderSource, file: str) -> None:
        self._vectors = encoder.word_vectors(file)
        self._most_words = WORD2VEC_WORDS if file else encoder.layers.max_tokens

    def _split(self, sentences: Sentences) -> list[list[Words]]:
        """The words of each sentence of each document."""
        words = iter(self._vectors().split([s for d in sentences.documents for s in d.sentences]))
        return [[next(words) for _ in range(length)] for length in sentences.lengths]


class WeightedWordMeans(_WordFeature):
    """Gives `sentences`: the mean of a sentence's word vectors, in which rare words weigh more."""

    def fit(self, sentences: Sentences) -> Statistics:
        words = np.hstack([w for document in sentences.once(self._split) for w in document])
        rows, counts = np.unique(words, return_counts=True)
        return {"word_rows": rows.astype(np.int32), "word_counts": counts.astype(np.float32)}

    def prepare(self, sentences: Sentences, statistics: Statistics) -> Collate:
        table, documents = self._vectors().table, sentences.once(self._split)
        counts = np.zeros(len(table), np.float32)
        counts[statistics["word_rows"]] = statistics["word_counts"]
        weights = _SMOOTHING / (_SMOOTHING + counts / counts.sum())

        def means(index: int) -> Float[np.ndarray, "n d"]:
            return np.stack([weights[w] / weights[w].sum() @ table[w] for w in documents[index]])

        return collate_vectors("sentences", table.shape[1], means, sentences)

    def blank(self) -> Arrays:
        return {"sentences": zeros(self._vectors().table.shape[1])}


class WordLines(_WordFeature):
    """Gives `words` and `owners`, as models/words.py describes them.

    A document's sentences are packed in lines of words. Each line goes with eight slots of a row,
    so one number fixes both shapes.
    """

    def _lines(self, sentences: Sentences) -> list[Int[np.ndarray, "lines width 2"]]:
        """For each document: each word, and its sentence's number counted from 1."""
        documents, width = [], self._most_words
        for document in self._split(sentences):
            numbered = [np.stack([w, np.full_like(w, n)], -1) for n, w in enumerate(document, 1)]
            layouts = packing.pack(list(map(len, document)), row_length=width, slots=width)
            documents.append(np.vstack([x.gather(numbered) for x in layouts]).astype(np.int32))
        return documents

    def slots(self, sentences: Sentences) -> list[int]:
        lines = zip(sentences.once(self._lines), sentences.lengths, strict=True)
        return [max(_SLOTS_PER_LINE * len(words), n + -n % _SLOTS_PER_LINE) for words, n in lines]

    def prepare(self, sentences: Sentences, statistics: Statistics) -> Collate:
        documents = sentences.once(self._lines)

        def collate(rows: Rows) -> Arrays:
            count, n = rows.ids.shape
            words, owners = np.zeros((2, count, n // _SLOTS_PER_LINE, self._most_words), np.int32)
            opens = (np.diff(rows.ids, prepend=0) != 0) & (rows.ids > 0)
            indices = sentences.document_indices(rows.indices[opens])
            for (row, slot), index in zip(np.argwhere(opens), indices, strict=True):
                lines, first = documents[index], slot // _SLOTS_PER_LINE
                span = row, slice(first, first + len(lines))
                words[span], owners[span] = (
                    lines[..., 0],
                    (lines[..., 1] + slot) * (lines[..., 1] > 0),
                )
            # A word2vec table may have gigabytes, so it stays on the host.
            return {"words": self._vectors().table[words], "owners": owners}

        return collate

    def blank(self) -> Arrays:
        words = zeros(self._vectors().table.shape[1])[None]
        return {"words": words, "owners": np.array([[[1, 2]]], np.int32)}
