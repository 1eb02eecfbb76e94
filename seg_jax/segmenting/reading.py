"""What a model makes of a text, and the segments that follow from it."""

import collections
import dataclasses
import itertools
from typing import Self

import numpy as np
from jaxtyping import Bool, Float

from seg_jax.decoding.output import Output
from seg_jax.decoding.peaks import gather_peaks
from seg_jax.segmenting.cuts import choose_cuts, fitted
from seg_jax.segmenting.options import Options
from seg_jax.segmenting.units import Units

# A model is trained blind to layout. Once a gap is known to end a paragraph, less evidence will do.
_PARAGRAPH_THRESHOLD_SHARE = 0.5
_LONGEST_PARAGRAPH = 40  # Sentences. More than that is text whose paragraphs were lost.
_BODY_SHARE = 0.8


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
    thresholds: Float[np.ndarray, " n"]
    open_to_cuts: Bool[np.ndarray, " n"]

    @classmethod
    def of(cls, units: Units, output: Output, threshold: float, options: Options) -> Self:
        gaps, thresholds = output.probabilities, np.full(len(units), threshold)
        is_open = _open_to_cuts(units, options)
        if not is_open.all():
            thresholds[units.opens_paragraph] *= _PARAGRAPH_THRESHOLD_SHARE
            if (raw := output.ungathered) is not None:
                # A gap inside a paragraph must not take from one that can be cut.
                gaps = np.where(is_open[1:], gather_peaks(raw * is_open[1:]), raw)
        if options.unit in ("auto", "paragraph"):
            thresholds[_introduced(units)] = 1
        if options.threshold is not None:
            thresholds[:] = options.threshold
        probabilities = np.concatenate([[1.0], gaps])[: len(units)]
        # The author has marked these boundaries. The model only ranks them.
        probabilities = np.where(units.has_heading, 0.99 + 0.01 * probabilities, probabilities)
        return cls(units, probabilities, output.topics, thresholds, is_open)

    def cut(self, options: Options) -> list[Segment]:
        if not len(units := fitted(self.units, options)):
            return []
        offsets = choose_cuts(
            units, self.probabilities - self.thresholds, self.open_to_cuts, options
        )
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


def _introduced(units: Units) -> list[int]:
    """The paragraphs that a colon leads into. Code or a list looks like a new topic to a model."""
    opening = np.flatnonzero((units.opens_paragraph & ~units.has_heading)[1:]) + 1
    return [index for index in opening.tolist() if units.text[units.spans[index - 1, 1] - 1] == ":"]


def _open_to_cuts(units: Units, options: Options) -> Bool[np.ndarray, " n"]:
    """Whether each unit may start a segment that no limit has forced."""
    opens = units.opens_paragraph
    if options.unit == "paragraph":
        return opens
    if options.unit != "auto" or not opens[1:].any():
        return np.ones(len(units), bool)
    paragraphs = np.cumsum(opens)
    sizes = np.bincount(paragraphs)
    # A greeting and a signature don't make a text one with paragraphs.
    if (sizes > 1).sum() == 1 and sizes.max() >= _BODY_SHARE * len(units):
        return np.ones(len(units), bool)
    return opens | (sizes[paragraphs] > _LONGEST_PARAGRAPH)
