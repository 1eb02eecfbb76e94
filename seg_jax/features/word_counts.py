"""Counts of words, which is all that TextTiling and TopicTiling know of a sentence."""

import collections
from collections.abc import Sequence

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
