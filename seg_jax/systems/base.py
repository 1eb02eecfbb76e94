"""The interface between a built method and the code that trains, saves and scores it."""

import abc
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jaxtyping import PRNGKeyArray

from seg_jax.batching.rows import Indices, Sentences
from seg_jax.data.document import Document
from seg_jax.decoding.output import Output
from seg_jax.features.base import Statistics
from seg_jax.runtime.parallel import Scalar, Tree


class System(abc.ABC):
    """Gives each gap of a document a probability of being a boundary.

    Attributes:
        statistics: What `fit` returned, here or for a saved model. Set it once, before `prepare`.
        thresholds: Those among which validation chooses.
        pk_thresholds: The same, for the decoder `expected_pk`. Each costs a pass over the split.
        smooths: Whether validation chooses among `thresholds` by their `smoothed` P_k.
        trains_encoder: Whether the encoder's weights are among its parameters, under `encoder`.
        needs_true_count: Whether it reads each document's number of segments, as a baseline may.
    """

    statistics: Statistics
    thresholds: Sequence[float] = (0.5,)
    pk_thresholds: Sequence[float] = (0.5, 0.4, 0.6, 0.3, 0.7)  # Of equal scores the first wins.
    smooths = False
    trains_encoder = False
    needs_true_count = False

    def check(self, documents: Sequence[Document], *, training: bool = False) -> None:  # noqa: B027
        """Refuses documents that it can't take, before any work is spent on them."""

    def rehearse(self) -> None:  # noqa: B027
        """Traces what it can without any data, so that a user's mistakes show at once."""

    @abc.abstractmethod
    def fit(self, sentences: Sentences, seed: int) -> Statistics:
        """What it learns without gradients. For a `Trainable`, that must not depend on the seed."""

    def prepare(self, sentences: Sentences) -> Any:
        """Does the work on a split that is the same in every epoch."""
        return sentences

    def shapes(self) -> Tree:
        """The shapes of its parameters, apart from any encoder's."""
        return {}

    @abc.abstractmethod
    def predict(self, params: Tree, inputs: Any) -> list[Output]:
        """An output for each document."""


@dataclasses.dataclass(eq=False)
class Untrained(System):
    """A system that learns without gradients, if at all, and so has no epochs.

    Attributes:
        segment: Gives each document's output.
        study: Gives its statistics, from documents' text and a seed. It never reads their labels.
    """

    segment: Callable[[Sequence[Document], Statistics], list[Output]]
    study: Callable[[Sequence[Document], int], Statistics] | None = None
    needs_true_count: bool = False

    def fit(self, sentences: Sentences, seed: int) -> Statistics:
        return self.study(sentences.documents, seed) if self.study else {}

    def shapes(self) -> Tree:
        """No shapes. It segments one word, which fails on bad statistics as tracing a head does."""
        if self.study:
            self.segment([Document("", "word", np.array([[0, 4]]), (1,))], self.statistics)
        return {}

    def predict(self, params: Tree, inputs: Sentences) -> list[Output]:
        return self.segment(inputs.documents, self.statistics)


class Trainable(System):
    """A system that learns by gradients.

    Attributes:
        averages: Whether it predicts with an average of its parameters over the steps.
        compiled_steps: Kept here for the next run that trains it, by the optimizer's settings.
    """

    averages = False

    def __init__(self) -> None:
        self.compiled_steps: dict[Any, Any] = {}

    @property
    def constants(self) -> Tree:
        """Arrays on the devices that the loss needs, and that are not trained."""
        return {}

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray) -> Tree:
        """New parameters, as nested dicts of arrays."""

    @abc.abstractmethod
    def batches(
        self, inputs: Any, drawn: Indices, batch_size: int, random: np.random.Generator
    ) -> Sequence[Callable[[], Tree]]:
        """For each batch of the `drawn` documents, a function that builds this process's rows.

        Those functions draw nothing more, so a run that resumes can skip the earlier ones.
        """

    @abc.abstractmethod
    def loss(
        self, params: Tree, constants: Tree, batch: Tree, key: PRNGKeyArray
    ) -> tuple[Scalar, Scalar]:
        """The sum of a batch's losses, and how many they are."""
