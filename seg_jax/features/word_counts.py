"""Counts of words, which is all that TextTiling and TopicTiling know of a sentence."""

import collections
from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from seg_jax.data.document import Document
from seg_jax.encoders.word_vectors import WORD


def words_of(document: Document) -> list[list[str]]:
    """The words of each sentence, in lower case."""
    return [WORD.findall(sentence.lower()) for sentence in document.sentences]


def stop_words(documents: Sequence[Document], share: float) -> list[str]:
    """The words in more than that share of the sentences, which needs no list for the language."""
    counts = collections.Counter(w for d in documents for words in words_of(d) for w in set(words))
    limit = share * sum(map(len, documents))
    return sorted(word for word, count in counts.items() if count > limit)


def count_matrix(rows: Sequence[Collection[int]], columns: int) -> sparse.csr_array:
    """How often each column is listed in each row."""
    row_indices = np.array([row for row, listed in enumerate(rows) for _ in listed], int)
    column_indices = np.array([column for row in rows for column in row], int)
    entries = np.ones(len(row_indices)), (row_indices, column_indices)
    return sparse.csr_array(entries, shape=(len(rows), columns))
