"""From gap probabilities to segment lengths."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float

from seg_jax.data.document import Document
from seg_jax.methods.base import Output
from seg_jax.metrics.predictions import Prediction
from seg_jax.metrics.segmentations import lengths_between


def cuts(
    probabilities: Float[np.ndarray, " gaps"], thresholds: Sequence[float]
) -> Bool[np.ndarray, "thresholds gaps"]:
    """A gap is a boundary if its probability is strictly greater than the threshold."""
    # In float64, as anyone would who recomputes the cuts from a predictions file.
    return probabilities > np.array(thresholds, np.float64)[:, None]


def decode(document: Document, output: Output, threshold: float) -> Prediction:
    ends = np.flatnonzero(cuts(output.probabilities, [threshold])[0]) + 1
    return Prediction(
        id=document.id,
        reference=document.segments,
        predicted=lengths_between([*ends, len(document)]),
        probabilities=output.probabilities.tolist(),
        topics=document.topics,
        paragraphs=document.paragraphs,
        predicted_topics=output.topics,
        tasks=output.tasks,
    )
