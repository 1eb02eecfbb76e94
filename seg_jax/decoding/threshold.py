"""A head's probabilities as they are, and the search for a threshold on them."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float

from seg_jax.decoding.output import Output, Probabilities
from seg_jax.errors import InputError
from seg_jax.metrics.windows import Windows

SEARCHED_THRESHOLDS = tuple(step / 20 for step in range(1, 20))
_SMOOTHING = 0.1  # The deviation of the Gaussian in `smoothed`.


@dataclasses.dataclass(frozen=True)
class Threshold:
    """The plain decoder, which takes a head's probabilities as they are.

    Attributes:
        thresholds: Those among which validation chooses.
    """

    thresholds: Sequence[float] = SEARCHED_THRESHOLDS

    def __post_init__(self) -> None:
        values = sorted(np.ravel(self.thresholds).astype(float).tolist())
        if not values or not all(0 <= value <= 1 for value in values):
            raise InputError(
                f"A decoder's thresholds are {self.thresholds}. List some from 0 to 1."
            )
        object.__setattr__(self, "thresholds", tuple(values))

    def read(self, scores: Mapping[str, np.ndarray]) -> Output:
        """One document's output, from the arrays that have a row for each of its sentences."""
        return Output(scores["probabilities"][:-1])


def smoothed(
    pk: Float[np.ndarray, "*curves thresholds"], thresholds: Sequence[float]
) -> Float[np.ndarray, "*curves thresholds"]:
    """Each threshold's P_k as a mean over those near it. Its least value owes less to chance."""
    weights = np.exp(-0.5 * (np.subtract.outer(thresholds, thresholds) / _SMOOTHING) ** 2)
    return pk @ (weights / weights.sum(axis=0))


def pk_by_threshold(
    windows: Windows,
    probabilities: Sequence[Probabilities],
    thresholds: Sequence[float],
    shares: Float[np.ndarray, " documents"] | None = None,
) -> Float[np.ndarray, " thresholds"]:
    """The mean P_k at each of some ascending thresholds: Ghinassi et al. 2023, section 3.1.1."""
    # No window reaches past a document's last sentence, so the value put there plays no part.
    last = np.zeros(1, np.float32)
    flat = np.concatenate([part for gaps in probabilities for part in (gaps, last)])
    return windows.pk_by_level(np.searchsorted(thresholds, flat), len(thresholds), shares)
