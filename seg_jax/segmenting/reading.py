"""What a model makes of a text, and the segments that follow from it."""

import collections
import dataclasses
import itertools
from typing import Self

import numpy as np
from jaxtyping import Float

from seg_jax.methods.base import Output
from seg_jax.methods.peaks import gather_peaks
from seg_jax.segmenting.cuts import choose_cuts, fitted
from seg_jax.segmenting.options import Options
from seg_jax.segmenting.units import Units

# A model is trained blind to layout. Once a gap is known to end a paragraph, less evidence will do.
_PARAGRAPH_THRESHOLD_SHARE = 0.5


@dataclasses.dataclass(frozen=True)
class Segment:
    """A run of text on one topic.

    Attributes:
        start: Its offset in the input, in characters.
        end: Likewise, so that `text` is `input[start:end]`.
        text: With the white space that follows it.
        topic: The commonest among its sentences, if the model has learned topics.
        score: The probability of the boundary at its start. It is 1 for the first segment, and 0
            where a limit has forced a cut inside a sentence.
    """

    start: int
    end: int
    text: str
    topic: str | None
    score: float


@dataclasses.dataclass(frozen=True)
class Reading:
    """For each unit of a text, its topic and the probability of a boundary before it."""

    units: Units
    probabilities: Float[np.ndarray, " n"]
    topics: list[str] | None
    threshold: float

    @classmethod
    def of(cls, units: Units, output: Output, threshold: float, options: Options) -> Self:
        gaps = output.probabilities
        if _by_paragraph(units, options):
            threshold *= _PARAGRAPH_THRESHOLD_SHARE
            if output.ungathered is not None:
                # A gap inside a paragraph must not take from one that can be cut.
                ends = units.opens_paragraph[1:]
                gaps = np.where(ends, gather_peaks(output.ungathered * ends), output.ungathered)
        found = np.concatenate([[1.0], gaps])[: len(units)]
        # The author has marked these boundaries. The model only ranks them.
        found = np.where(units.has_heading, 0.99 + 0.01 * found, found)
        return cls(units, found, output.topics, threshold)

    def cut(self, options: Options) -> list[Segment]:
        units = fitted(self.units, options)
        if not len(units):
            return []
        threshold = self.threshold if options.threshold is None else float(options.threshold)
        open_to_cuts = units.opens_paragraph if _by_paragraph(units, options) else None
        offsets = choose_cuts(units, self.probabilities - threshold, open_to_cuts, options)
        firsts = (np.searchsorted(units.starts, offsets, side="right") - 1).tolist()
        lasts = np.searchsorted(units.starts, offsets[1:]).tolist()
        segments = []
        for (start, end), first, last in zip(
            itertools.pairwise(offsets), firsts, lasts, strict=False
        ):
            topic = (
                self.topics and collections.Counter(self.topics[first:last]).most_common(1)[0][0]
            )
            score = float(self.probabilities[first]) if units.starts[first] == start else 0.0
            segments.append(Segment(start, end, units.text[start:end], topic or None, score))
        return segments


def _by_paragraph(units: Units, options: Options) -> bool:
    return options.unit == "paragraph" or (
        options.unit == "auto" and bool(units.opens_paragraph[1:].any())
    )
