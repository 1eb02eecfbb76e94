"""The threshold search of Ghinassi et al. 2023, section 3.1.1."""

from collections.abc import Sequence

import numpy as np

from seg_jax.inference.decoding import cuts
from seg_jax.methods.base import Probabilities
from seg_jax.metrics.windows import Windows


def search_threshold(
    windows: Windows, probabilities: Sequence[Probabilities], thresholds: Sequence[float]
) -> tuple[float, float]:
    """The threshold with the least mean P_k, the first of any equals, and that P_k."""
    # No window reaches past a document's last sentence, so the value put there plays no part.
    flat = np.concatenate([part for gaps in probabilities for part in (gaps, np.zeros(1))])
    pk = windows.rates(cuts(flat, thresholds))[0].mean(axis=-1)
    best = int(pk.argmin())
    return thresholds[best], float(pk[best])
