"""A training document's sentences in another order, as indices among the `Sentences`."""

import numpy as np

from seg_jax.batching.rows import Indices, Sentences

_REPLACED = 0.5  # The share of documents that get others' sections, and of those their share.


def _sections(sentences: Sentences, index: int) -> list[Indices]:
    ends = np.cumsum(sentences.documents[index].segments)
    return np.split(np.arange(*sentences.starts[index : index + 2]), ends[:-1])


def maybe_shuffled(
    sentences: Sentences, index: int, chance: float, random: np.random.Generator
) -> Indices:
    """A document with its sections in random order, by that chance, and otherwise as it is."""
    indices = np.arange(*sentences.starts[index : index + 2])
    if random.random() >= chance:
        return indices
    segments = sentences.documents[index].segments
    return indices[np.repeat(random.permutation(len(segments)), segments).argsort(kind="stable")]


def disarrayed(
    sentences: Sentences, index: int, donors: Indices, random: np.random.Generator
) -> Indices:
    """The disarray of Yu et al. 2023, in which a section keeps only its first sentence in place.

    The sections are shuffled, some are replaced by those of `donors`, and their sentences are
    shuffled too.
    """
    own, parts = _sections(sentences, index), []
    takes_others = random.random() < _REPLACED
    for number in random.permutation(len(own)):
        section = own[number]
        if (
            takes_others
            and random.random() < _REPLACED
            and (donor := random.choice(donors)) != index
        ):
            theirs = _sections(sentences, donor)
            section = theirs[random.integers(len(theirs))]
        parts += [section[:1], random.permutation(section[1:])]
    return np.concatenate(parts)
