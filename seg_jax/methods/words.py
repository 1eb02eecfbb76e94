"""The bases of the methods that read word vectors."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int

from seg_jax import storage
from seg_jax.data.document import Document
from seg_jax.encoders import word_vectors
from seg_jax.encoders.word_vectors import Words, WordVectors
from seg_jax.errors import InputError
from seg_jax.methods.documents import Arrays, Batch, DocumentMethod, OnDemand, Prepared
from seg_jax.runtime import packing

_WORD2VEC_WORDS = 128  # Of each sentence, like an encoder's tokens.


class WordVectorMethod(DocumentMethod):
    """Has `words`: from the file in `model.word_vectors`, or else the encoder's token table."""

    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        super().__init__(model, encoder)
        self._file = Path(name) if (name := self.model["word_vectors"]) else None
        self.uses_encoder = self._file is None
        if self._file and not self._file.is_file():
            raise InputError(
                f"There is no file {self._file}. Set model.word_vectors to a word2vec file."
            )

    @functools.cached_property
    def words(self) -> WordVectors:
        if self._file:
            return word_vectors.from_word2vec(self._file, _WORD2VEC_WORDS)
        return word_vectors.from_encoder(self.encoder)

    def split_words(self, documents: Sequence[Document]) -> list[list[Words]]:
        """The words of each sentence of each document."""
        found = iter(self.words.split([sentence for d in documents for sentence in d.sentences]))
        return [[next(found) for _ in range(len(document))] for document in documents]

    def settings(self) -> dict[str, Any]:
        settings = super().settings()
        if self._file:
            settings["encoder"]["word_vectors_sha256"] = storage.file_digest(self._file)
        return settings


class HierarchicalMethod(WordVectorMethod):
    """For a head that reads the words of each sentence, and then the sentences.

    A document's sentences are packed in lines of words, and each line takes one place in a row.
    Beside it lies room for `per_place` sentences, so one number fixes both shapes.
    """

    per_place = 8

    def _lines(self, sentences: list[Words], width: int) -> Int[np.ndarray, "lines width 2"]:
        """Each word, and its sentence's number counted from 1."""
        lengths = [len(words) for words in sentences]
        numbered = [np.stack([w, np.full_like(w, n)], -1) for n, w in enumerate(sentences, start=1)]
        layouts = packing.pack(lengths, row_length=width, places=width)
        lines = np.concatenate([layout.gather(numbered) for layout in layouts]).astype(np.int32)
        missing = max(0, -(-len(sentences) // self.per_place) - len(lines))
        return np.pad(lines, ((0, missing), (0, 0), (0, 0)))

    def features(self, documents: Sequence[Document]) -> Arrays:
        return {}

    def blank_features(self) -> dict[str, Array]:
        words = jnp.zeros((1, 1, 2, self.words.table.shape[1]))
        return {"words": words, "owners": jnp.array([[[1, 2]]])}

    def prepare(self, documents: Sequence[Document]) -> Prepared:
        width = _WORD2VEC_WORDS if self._file else self.encoder.max_tokens
        lines = [self._lines(sentences, width) for sentences in self.split_words(documents)]
        sentences = super().prepare(documents)

        def folded(arrays: Sequence[np.ndarray], index: int) -> np.ndarray:
            array = np.zeros(
                (len(lines[index]) * self.per_place, *arrays[index].shape[1:]), arrays[index].dtype
            )
            array[: len(arrays[index])] = arrays[index]
            return array.reshape(-1, self.per_place, *array.shape[1:])

        real = [np.ones(length, bool) for length in sentences.lengths]
        arrays: Arrays = {
            name: OnDemand(functools.partial(folded, arrays), range(len(documents)))
            for name, arrays in {**sentences.arrays, "real": real}.items()
        }
        return Prepared(sentences.lengths, list(map(len, lines)), {**arrays, "lines": lines})

    def collate(self, inputs: Prepared, layout: packing.Layout) -> Batch:
        batch = super().collate(inputs, layout)
        words, owners = np.moveaxis(batch.pop("lines"), -1, 0)
        for _, row, places in layout.slots:
            own = owners[row, places]
            own[own > 0] += places.start * self.per_place
        batch["ids"] = batch["ids"][..., None] * batch.pop("real")
        batch = {k: array.reshape(layout.rows, -1, *array.shape[3:]) for k, array in batch.items()}
        return {**batch, "words": self.words.table[words], "owners": owners}
