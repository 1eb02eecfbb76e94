"""The interface between a system and the code that trains, saves and scores it."""

import abc
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from jaxtyping import Float, PRNGKeyArray

from seg_jax.data.document import Document
from seg_jax.errors import InputError
from seg_jax.parallel import Scalar, Tree

Inputs = TypeVar("Inputs")
Probabilities = Float[np.ndarray, " gaps"]


class Method(abc.ABC, Generic[Inputs]):
    """Gives each gap of a document a probability of being a boundary.

    Attributes:
        thresholds: Those among which validation chooses.
        needs_topics: Whether it can train only on a corpus with topics.
        settings: The arguments that build this same method again, as JSON values.
    """

    thresholds: ClassVar[tuple[float, ...]] = (0.5,)
    needs_topics: ClassVar[bool] = False
    settings: dict[str, Any]

    @abc.abstractmethod
    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        """Takes those two sections of a config, or of its own `settings`."""

    def check(self, documents: Sequence[Document], *, training: bool) -> None:
        """Refuses documents that it can't take, before any work is spent on them."""
        if training and self.needs_topics and not any(document.topics for document in documents):
            raise InputError(
                "This method learns from topics, and the training documents have none. Give each "
                'section a "topic", or choose a method that needs none, such as dot_bilstm.'
            )

    @abc.abstractmethod
    def prepare(self, documents: Sequence[Document]) -> Inputs:
        """Does the work on a split that is the same in every epoch."""

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray) -> Tree:
        """New parameters, as nested dicts of arrays."""

    @abc.abstractmethod
    def batches(
        self, inputs: Inputs, batch_size: int, random: np.random.Generator
    ) -> tuple[int, Iterator[Tree]]:
        """The number of batches in one epoch, and the batches, as `parallel` describes them."""

    @abc.abstractmethod
    def loss(self, params: Tree, batch: Tree, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        """The sum of a batch's losses, and how many they are."""

    @abc.abstractmethod
    def predict(self, params: Tree, inputs: Inputs) -> list[Probabilities]:
        """The n - 1 probabilities of each document."""
