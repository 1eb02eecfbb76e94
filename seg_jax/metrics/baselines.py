"""Segmentations made without reading the text: the figures that a system must beat."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from seg_jax import storage
from seg_jax.metrics.predictions import Prediction
from seg_jax.metrics.segmentations import Lengths, lengths_between


def equal_parts(sentences: int, segments: int) -> Lengths:
    """So many segments, whose lengths differ by at most one."""
    return lengths_between(round(n * sentences / segments) for n in range(1, segments + 1))


def random_cuts(sentences: int, segments: int, seed: int, name: str | int) -> Lengths:
    """So many segments, with all gaps equally likely. The draw follows from the seed and the id."""
    random = np.random.default_rng(int(storage.digest([seed, str(name)]), 16))
    ends = np.sort(random.choice(sentences - 1, segments - 1, replace=False)) + 1
    return lengths_between([*ends, sentences])


BASELINES: dict[str, Callable[[Prediction], Lengths]] = {
    "no boundaries": lambda p: (sum(p.reference),),
    "equal parts": lambda p: equal_parts(sum(p.reference), len(p.reference)),
    "random cuts": lambda p: random_cuts(sum(p.reference), len(p.reference), 0, p.id),
}


def baseline(predictions: Sequence[Prediction], name: str = "no boundaries") -> list[Prediction]:
    """The same documents, as one of the `BASELINES` cuts them."""
    return [
        dataclasses.replace(
            p, predicted=BASELINES[name](p), probabilities=None, predicted_topics=None, tasks=None
        )
        for p in predictions
    ]
