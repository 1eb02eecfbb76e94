"""The steps by which text becomes a head's input."""

import abc
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Array, Int, PRNGKeyArray

from seg_jax.batching.rows import Rows, Sentences
from seg_jax.data.document import Document

Arrays = dict[str, Any]
Collate = Callable[[Rows], Arrays]
Statistics = dict[str, Any]
"""What has been fitted to the training documents: arrays, and lists of names. It is saved."""


class Feature(abc.ABC):
    """Gives a head some of its inputs, by name. Inputs of one name are joined on their last axis.

    The host sends as little as it can, and `expand` does the rest on the device.
    """

    def check(self, documents: Sequence[Document]) -> None:  # noqa: B027
        """For a label: refuses training documents that lack it."""

    def fit(self, sentences: Sentences) -> Statistics:
        """Its statistics of the training split."""
        return {}

    @abc.abstractmethod
    def prepare(self, sentences: Sentences, statistics: Statistics) -> Collate:
        """Does the work that all epochs share, and returns what makes a batch's arrays."""

    def slots(self, sentences: Sentences) -> Sequence[int]:
        """The room that each document needs in a row."""
        return sentences.lengths

    def tables(self) -> dict[str, np.ndarray]:
        """Frozen arrays that stay on the device."""
        return {}

    def expand(
        self, arrays: Arrays, constants: Arrays, ids: Int[Array, "rows n"], key: PRNGKeyArray | None
    ) -> Arrays:
        """The head's inputs. `constants` has the tables and statistics. A key means training."""
        return arrays

    def blank(self) -> Arrays:
        """The head's inputs for one row of two sentences, which fix its parameters' shapes."""
        return {}


def zeros(*shape: int) -> np.ndarray:
    """A blank input with that shape for each sentence."""
    return np.zeros((1, 2, *shape), np.float32)
