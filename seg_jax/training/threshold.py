"""The threshold search of Ghinassi et al. 2023, section 3.1.1."""

from collections.abc import Sequence

import numpy as np

from seg_jax.methods.base import Probabilities
from seg_jax.metrics.windows import Windows


def search_threshold(
    windows: Windows, probabilities: Sequence[Probabilities], thresholds: Sequence[float]
) -> tuple[float, float]:
    """The threshold with the least mean P_k, the lowest of any equals, and that P_k."""
    thresholds = sorted(thresholds)
    # No window reaches past a document's last sentence, so the value put there plays no part.
    last = np.zeros(1, np.float32)
    flat = np.concatenate([part for gaps in probabilities for part in (gaps, last)])
    pk = windows.pk_by_level(np.searchsorted(thresholds, flat), len(thresholds))
    best = int(pk.argmin())
    return thresholds[best], float(pk[best])
