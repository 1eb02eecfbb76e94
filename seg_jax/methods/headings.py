"""The words of a section's heading, as a second thing for each of its sentences to predict.

Headings are too varied to be classes, but "early life" and "early years" share a word.
"""

import collections
import re
from collections.abc import Sequence

import numpy as np
import scipy.sparse

from seg_jax.data.document import Document

_MOST_WORDS = 256
_LEAD = ""  # Stands for the text above a document's first heading.


def _words(document: Document) -> list[list[str]]:
    """For each segment, the different words of its heading or, failing that, of its topic."""
    names = document.headings or document.topics
    if not names:
        return [[] for _ in document.segments]
    found = [sorted(set(re.findall(r"[^\W_]+", (name or "").lower()))) for name in names]
    return [found[0] or [_LEAD], *found[1:]]


def commonest_words(documents: Sequence[Document]) -> list[str]:
    counts = collections.Counter(w for d in documents for words in _words(d) for w in words)
    return [word for word, _ in counts.most_common(_MOST_WORDS)]


def word_shares(documents: Sequence[Document], words: Sequence[str]) -> scipy.sparse.csr_array:
    """A row for each sentence, in which those of `words` that its heading has share 1 equally."""
    columns = {word: column for column, word in enumerate(words)}
    rows = [[columns[w] for w in own if w in columns] for d in documents for own in _words(d)]
    shares = np.array([1 / len(row) for row in rows for _ in row], np.float32)
    indices = np.array([column for row in rows for column in row], np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    table = scipy.sparse.csr_array((shares, indices, starts), (len(rows), len(words)))
    return table[np.repeat(np.arange(len(rows)), [n for d in documents for n in d.segments])]
