"""An epoch's training rows: the documents end to end, some with their sections shuffled."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

Rows = Int[np.ndarray, "batches rows length"]

_ROW_LENGTH = 128


def remix(
    segments: Sequence[Sequence[int]],
    shuffle: float,
    batch_size: int,
    random: np.random.Generator,
    *,
    scatter: bool = True,
) -> tuple[Rows, Rows]:
    """Each sentence's place among all of them, and its document's number, with 0 for padding.

    A document may go on in another row. That loses one gap, but leaves a single shape to compile.

    Args:
        segments: The lengths of each document's sections.
        shuffle: The share of documents whose sections are put in random order.
        batch_size: How many documents a batch holds, on average.
        random: Makes every choice.
        scatter: Whether the rows are dealt to the batches at random, or else stay in order.
    """
    starts = np.cumsum([0, *map(sum, segments)])
    documents = []
    for index in random.permutation(len(segments)):
        places = np.arange(starts[index], starts[index + 1])
        if random.random() < shuffle:
            ranks = np.repeat(random.permutation(len(segments[index])), segments[index])
            places = places[ranks.argsort(kind="stable")]
        documents.append(places)
    ids = np.repeat(np.arange(1, len(documents) + 1, dtype=np.int32), list(map(len, documents)))
    wanted = max(2, min(batch_size, len(segments)) * len(ids) // len(segments))
    length = min(_ROW_LENGTH, 1 << (wanted - 1).bit_length())
    rows = round(wanted / length)
    padding = 0, -len(ids) % (rows * length)
    count = (len(ids) + padding[1]) // length
    order = (random.permutation(count) if scatter else np.arange(count)).reshape(-1, rows)
    laid = [np.pad(a, padding).reshape(-1, length) for a in (np.concatenate(documents), ids)]
    return laid[0][order], laid[1][order]
