"""The baselines, which read no text. Never cutting is NoPred in Ghinassi et al. 2023."""

from collections.abc import Sequence

import numpy as np

from seg_jax.data.document import Document
from seg_jax.decoding.output import Output
from seg_jax.encoders.source import EncoderSource
from seg_jax.features.base import Statistics
from seg_jax.methods.base import Method
from seg_jax.metrics.baselines import equal_parts, random_cuts
from seg_jax.metrics.segmentations import Lengths, boundaries
from seg_jax.systems.base import Untrained


def _certain(lengths: Lengths) -> Output:
    return Output(boundaries([lengths])[:-1].astype(np.float32))


class NoBoundaries(Method):
    def build(self, encoder: EncoderSource) -> Untrained:
        return Untrained(lambda documents, _: [_certain([len(d)]) for d in documents])


class EqualParts(Method):
    """Cuts each document into as many equal parts as it has true segments."""

    def build(self, encoder: EncoderSource) -> Untrained:
        def segment(documents: Sequence[Document], _: Statistics) -> list[Output]:
            return [_certain(equal_parts(len(d), len(d.segments))) for d in documents]

        return Untrained(segment, needs_true_count=True)


class RandomCuts(Method):
    """Cuts each document as often as its reference does, at random gaps."""

    def build(self, encoder: EncoderSource) -> Untrained:
        def segment(documents: Sequence[Document], statistics: Statistics) -> list[Output]:
            seed = statistics["seed"]
            return [_certain(random_cuts(len(d), len(d.segments), seed, d.id)) for d in documents]

        return Untrained(segment, lambda _, seed: {"seed": seed}, needs_true_count=True)
