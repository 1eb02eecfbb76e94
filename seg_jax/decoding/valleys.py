"""How TextTiling and TopicTiling cut: at the deep valleys of the cosine across each gap."""

from collections.abc import Collection, Sequence

import numpy as np
from jaxtyping import Float
from scipy import sparse

from seg_jax.decoding.output import Output

Curve = Float[np.ndarray, " gaps"]


def count_matrix(rows: Sequence[Collection[int]], columns: int) -> sparse.csr_array:
    """How often each column is listed in each row."""
    row_indices = np.array([row for row, listed in enumerate(rows) for _ in listed], int)
    column_indices = np.array([column for row in rows for column in row], int)
    entries = np.ones(len(row_indices)), (row_indices, column_indices)
    return sparse.csr_array(entries, shape=(len(rows), columns))


def window_cosines(sentences: sparse.csr_array | Float[np.ndarray, "n d"], window: int) -> Curve:
    """At each gap, the cosine between the sums of the `window` sentences on either side."""
    n = sentences.shape[0]
    before = count_matrix([range(max(0, gap - window), gap) for gap in range(1, n)], n) @ sentences
    after = count_matrix([range(gap, min(n, gap + window)) for gap in range(1, n)], n) @ sentences
    norms = np.sqrt((before * before).sum(axis=1) * (after * after).sum(axis=1))
    return (before * after).sum(axis=1) / np.maximum(norms, 1e-12)


def depth_scores(cosines: Curve) -> Curve:
    """At the floor of each valley, the climbs to the peaks on both sides, added. Elsewhere 0.

    A flat floor counts once, at its middle.
    """
    left, right = cosines.copy(), cosines.copy()
    for gap in range(1, len(cosines)):
        if cosines[gap - 1] >= cosines[gap]:
            left[gap] = left[gap - 1]
        if cosines[-gap] >= cosines[-gap - 1]:
            right[-gap - 1] = right[-gap]
    floors = (left > cosines) & (right > cosines)
    starts, ends = np.flatnonzero(np.diff(floors, prepend=False, append=False)).reshape(-1, 2).T
    middles = (starts + ends - 1) // 2
    depths = np.zeros_like(cosines)
    depths[middles] = (left + right - 2 * cosines)[middles]
    return depths


def cut_valleys(cosines: Curve) -> Output:
    """Cuts at the valleys whose depth reaches the mean less half the standard deviation."""
    depths = depth_scores(cosines.round(9))  # Rounding errors would make valleys of flat stretches.
    valleys = depths[depths > 0]
    cutoff = valleys.mean() - valleys.std() / 2 - 1e-9 if len(valleys) else np.inf
    return Output(((depths > 0) & (depths >= cutoff)).astype(np.float32))
