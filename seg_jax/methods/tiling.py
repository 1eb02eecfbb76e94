"""What TextTiling and TopicTiling share: word counts, the cosine across each gap, depth scores."""

import collections
from collections.abc import Collection, Sequence

import numpy as np
from jaxtyping import Float
from scipy import sparse

from seg_jax.data.document import Document
from seg_jax.encoders.word_vectors import WORD
from seg_jax.methods.base import Output

Curve = Float[np.ndarray, " gaps"]


def words_of(document: Document) -> list[list[str]]:
    return [WORD.findall(sentence.lower()) for sentence in document.sentences]


def stop_words(documents: Sequence[Document], share: float) -> list[str]:
    """The words in more than that share of the sentences, which needs no list for the language."""
    counts = collections.Counter(w for d in documents for words in words_of(d) for w in set(words))
    limit = share * sum(map(len, documents))
    return sorted(word for word, count in counts.items() if count > limit)


def count_matrix(rows: Sequence[Collection[int]], columns: int) -> sparse.csr_array:
    """How often each column is listed in each row."""
    places = [row for row, listed in enumerate(rows) for _ in listed]
    listed = [column for row in rows for column in row]
    entries = (np.ones(len(listed)), (np.array(places, int), np.array(listed, int)))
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
