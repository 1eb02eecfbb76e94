"""What a system says of a document."""

import dataclasses

import numpy as np
from jaxtyping import Float

Probabilities = Float[np.ndarray, " gaps"]


@dataclasses.dataclass(frozen=True)
class Output:
    """A system's verdict on one document, before any threshold.

    Attributes:
        probabilities: One for each of the n - 1 gaps.
        topics: One for each sentence, if the system predicts them.
        tasks: For each side task, how many answers were right and how many there were.
        ungathered: The probabilities before `gather_peaks`, if the decoder applies that.
        major: For each gap, the probability that a boundary there is of the highest level.
    """

    probabilities: Probabilities
    topics: list[str] | None = None
    tasks: dict[str, list[int]] | None = None
    ungathered: Probabilities | None = None
    major: Probabilities | None = None

    @property
    def by_gap(self) -> Probabilities:
        """Each gap's own probability, with nothing gathered from its neighbours."""
        return self.probabilities if self.ungathered is None else self.ungathered
