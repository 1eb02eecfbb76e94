"""Batches in which each document lies whole in one row."""

import dataclasses
import itertools
from collections.abc import Sequence

import jax
import numpy as np

from seg_jax.batching.rows import Indices, Rows, Sentences
from seg_jax.data.document import Document
from seg_jax.runtime import packing

PREDICTION_SLOTS = 1024
"""The size of one device's batch in prediction."""


def _runs(sentences: Sentences) -> list[range]:
    return list(itertools.starmap(range, itertools.pairwise(sentences.starts.tolist())))


@dataclasses.dataclass(frozen=True)
class WholeDocuments:
    """Packs documents in rows. `sizes` are the slots that each needs, at least one a sentence.

    Attributes:
        row_length: The usual one in prediction. In training it follows the corpus.
    """

    row_length: int = 128

    def check(self, documents: Sequence[Document]) -> None:
        """Any length will do."""

    def for_training(
        self,
        sentences: Sentences,
        sizes: Sequence[int],
        drawn: Indices,
        batch_size: int,
        random: np.random.Generator,
    ) -> list[Rows]:
        """An epoch's batches of the `drawn` documents, with `batch_size` in each on average."""
        # The shapes follow from the corpus alone, so no later epoch brings a new one.
        layouts = packing.pack(
            sizes,
            drawn.tolist(),
            row_length=max(2, 1 << (int(np.quantile(sizes, 0.75)) - 1).bit_length()),
            slots=min(batch_size, len(sizes)) * sum(sizes) // len(sizes),
        )
        runs = _runs(sentences)
        return [Rows.of(layouts[index], runs, runs) for index in random.permutation(len(layouts))]

    def for_prediction(self, sentences: Sentences, sizes: Sequence[int]) -> list[Rows]:
        """Batches that keep each sentence's result once."""
        slots, runs = PREDICTION_SLOTS * jax.local_device_count(), _runs(sentences)
        layouts = packing.pack_snugly(sizes, row_length=self.row_length, slots=slots)
        return [Rows.of(layout, runs, runs) for layout in layouts]
