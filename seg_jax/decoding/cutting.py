"""From a document's probabilities to its segments, by either decoder."""

import dataclasses

import numpy as np
from jaxtyping import Int

from seg_jax.data.document import Document
from seg_jax.decoding.expected_pk import cut_for_pk
from seg_jax.decoding.output import Output
from seg_jax.errors import InputError, check_choice
from seg_jax.metrics.predictions import Prediction
from seg_jax.metrics.segmentations import lengths_between

DECODERS = ("threshold", "expected_pk")


@dataclasses.dataclass(frozen=True)
class Cutting:
    """Where to cut. Under both decoders, a higher threshold cuts less.

    Attributes:
        decoder: `threshold` cuts at each gap whose probability is strictly above it. `expected_pk`
            finds the cuts with the least expected P_k, and takes `threshold` for even odds.
    """

    threshold: float = 0.5
    decoder: str = "threshold"

    def __post_init__(self) -> None:
        check_choice("decoder", self.decoder, DECODERS)
        if not 0 <= self.threshold <= 1:
            raise InputError(f"the threshold is {self.threshold!r}, but must be from 0 to 1.")

    def gaps(self, output: Output, segments: int | None = None) -> Int[np.ndarray, " cuts"]:
        """The gaps to cut. A number of `segments` takes the place of the threshold."""
        if self.decoder == "expected_pk":
            return cut_for_pk(output.by_gap, self.threshold, segments)
        if segments:
            return np.sort(np.argsort(-output.probabilities, stable=True)[: segments - 1])
        # In float64, as anyone would who recomputes the cuts from a predictions file.
        return np.flatnonzero(output.probabilities > np.float64(self.threshold))

    def decode(self, document: Document, output: Output, *, true_count: bool = False) -> Prediction:
        """A document's prediction. With `true_count`, it has as many segments as the reference."""
        ends = self.gaps(output, len(document.segments) if true_count else None) + 1
        probabilities = output.by_gap if self.decoder == "expected_pk" else output.probabilities
        return Prediction(
            id=document.id,
            reference=document.segments,
            predicted=lengths_between([*ends, len(document)]),
            probabilities=probabilities.tolist(),
            topics=document.topics,
            paragraphs=document.paragraphs,
            predicted_topics=output.topics,
            tasks=output.tasks,
            source=document.source,
            other_references=document.other_references or None,
        )
