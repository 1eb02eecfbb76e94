"""What fine-tuning learns from, in the form that a peer takes."""

import itertools
from collections.abc import Sequence

from seg_jax.data.document import Document
from seg_jax.metrics.segmentations import boundaries


def cosine_pairs(documents: Sequence[Document]) -> list[tuple[str, str, float]]:
    """Each two neighbouring sentences, with their target: -1 across a boundary, and otherwise 1."""
    return [
        (*pair, -1.0 if end else 1.0)
        for d in documents
        for pair, end in zip(
            itertools.pairwise(d.sentences), boundaries([d.segments])[:-1], strict=True
        )
    ]
