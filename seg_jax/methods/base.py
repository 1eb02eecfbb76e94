"""The interface between a system and the code that trains, saves and scores it."""

import abc
import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int, PRNGKeyArray

from seg_jax.config.fields import check_field, check_number
from seg_jax.data.document import Document
from seg_jax.encoders.sentence_encoder import SentenceEncoder
from seg_jax.errors import InputError
from seg_jax.runtime.parallel import Scalar, Tree

Inputs = TypeVar("Inputs")
Probabilities = Float[np.ndarray, " gaps"]

SEARCHED_THRESHOLDS = tuple(step / 20 for step in range(1, 20))


@dataclasses.dataclass(frozen=True)
class Output:
    """What a method says of one document.

    Attributes:
        probabilities: One for each of the n - 1 gaps.
        topics: One for each sentence, if the method predicts them.
        tasks: For each side task, how many answers were right and how many there were.
        ungathered: The probabilities before `gather_peaks`, if the method applies that.
    """

    probabilities: Probabilities
    topics: list[str] | None = None
    tasks: dict[str, list[int]] | None = None
    ungathered: Probabilities | None = None


class Method(abc.ABC, Generic[Inputs]):
    """Gives each gap of a document a probability of being a boundary.

    A method that does not learn by gradients leaves `init`, `batches` and `loss` as they are here.

    Attributes:
        defaults: Every field of the config's `model` section, with its default.
        thresholds: Those among which validation chooses.
        needs_topics: Whether it learns topics, and so can train only on a corpus that has them.
        uses_encoder: Whether it reads the config's `encoder` section.
        averages: Whether it predicts with an average of its parameters over the steps.
        model: The `model` section.
        learned: What `study` and `calibrate` found, as JSON values. It is saved.
    """

    defaults: ClassVar[dict[str, Any]] = {}
    thresholds: ClassVar[tuple[float, ...]] = (0.5,)
    needs_topics = False
    uses_encoder = True
    averages = False

    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        """Takes those two sections of a config, or of its own `settings`."""
        for field, value in model.items():
            check_field(f"model.{field}", [f"model.{name}" for name in self.defaults])
            check_number(f"model.{field}", value)
        self.model = {**self.defaults, **model}
        self.learned: dict[str, Any] = {}
        self._encoder_settings = encoder

    @functools.cached_property
    def encoder(self) -> SentenceEncoder:
        settings = self._encoder_settings
        options = {key: settings[key] for key in ("revision", "pooling", "max_tokens", "dtype")}
        return SentenceEncoder(settings["name"], **options, remat=settings.get("remat", False))

    def settings(self) -> dict[str, Any]:
        """The arguments that build this method again, with digests of the files that it reads."""
        encoder = {}
        if self.uses_encoder:
            name = self._encoder_settings["name"]
            encoder = {"name": name, "revision": self.encoder.revision, **self.encoder.identity}
        return {"model": self.model, "encoder": encoder}

    def check(self, documents: Sequence[Document]) -> None:
        """Refuses documents that it can't take, before any work is spent on them."""

    def study(self, documents: Sequence[Document]) -> None:
        """Fills `learned` from the training documents, before anything is prepared."""
        if self.needs_topics:
            topics = sorted({topic for d in documents for topic in d.topics or () if topic})
            if not topics:
                raise InputError(
                    "This method learns from topics, and the training documents have none. Give "
                    'each section a "topic", or choose a method such as dot_bilstm.'
                )
            self.learned["topics"] = topics

    def topic_labels(self, document: Document) -> Int[np.ndarray, " n"]:
        """Each sentence's place in `learned["topics"]`, counted from 1, or 0 if it has none."""
        places = {topic: place for place, topic in enumerate(self.learned.get("topics", ()), 1)}
        topics = document.topics or [None] * len(document.segments)
        return np.repeat([places.get(t, 0) for t in topics], document.segments).astype(np.int32)

    def topic_names(self, logits: Float[np.ndarray, "n topics"]) -> list[str]:
        return [self.learned["topics"][best] for best in logits.argmax(axis=-1)]

    @abc.abstractmethod
    def prepare(self, documents: Sequence[Document]) -> Inputs:
        """Does the work on a split that is the same in every epoch."""

    def calibrate(self, inputs: Inputs) -> None:
        """Adds to `learned` what needs the prepared training split."""

    def init(self, key: PRNGKeyArray) -> Tree:
        """New parameters, as nested dicts of arrays. An encoder's go under `encoder`."""
        return {}

    def shapes(self) -> Tree:
        """What `init` would give, without the values."""
        return jax.eval_shape(self.init, jax.random.key(0))

    def batches(
        self, inputs: Inputs, batch_size: int, random: np.random.Generator
    ) -> tuple[int, Iterator[Tree]]:
        """The number of batches in one epoch, and the batches, as `parallel` describes them."""
        return 0, iter(())

    def loss(self, params: Tree, batch: Tree, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        """The sum of a batch's losses, and how many they are."""
        return jnp.zeros(()), jnp.zeros(())

    @abc.abstractmethod
    def predict(self, params: Tree, inputs: Inputs) -> list[Output]:
        """An output for each document."""
