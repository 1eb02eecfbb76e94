"""What a segmenter returns."""

import dataclasses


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
        start_time: In seconds, if the input has times. So is `end_time`.
        unit_range: From `segment_units`, the indices of the units that it has.
    """

    start: int
    end: int
    text: str
    topic: str | None
    score: float
    start_time: float | None = None
    end_time: float | None = None
    unit_range: range | None = None
