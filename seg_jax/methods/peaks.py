"""Adjusts a document's probabilities so that one threshold cuts it well."""

import numpy as np

from seg_jax.methods.base import Probabilities

_REACH = 4


def gather_peaks(probabilities: Probabilities) -> Probabilities:
    """Highest first, each gap takes a share of its free neighbours, less with their distance.

    A model that is sure of a boundary but not of its place gives several gaps a little each. A
    threshold would then cut at all of them or at none, and P_k charges for both. A peak stops at 1,
    so that two sure boundaries can stand side by side.
    """
    found, free = probabilities.tolist(), [True] * len(probabilities)
    for peak in np.argsort(-probabilities, kind="stable").tolist():
        if not free[peak]:
            continue
        free[peak] = False
        for near in range(max(0, peak - _REACH + 1), min(len(found), peak + _REACH)):
            if free[near]:
                taken = min(found[near] * (1 - abs(near - peak) / _REACH), 1 - found[peak])
                found[peak] += taken
                found[near], free[near] = found[near] - taken, False
    return np.array(found, probabilities.dtype)


def by_length(probabilities: Probabilities, power: float) -> Probabilities:
    """Multiplies the odds by (100 / sentences) ** power, counting from 16 sentences to 256.

    A short article has short sections, and a head can't tell how long its document is.
    """
    if not power:
        return probabilities
    raised = probabilities * (100 / min(max(len(probabilities) + 1, 16), 256)) ** power
    return raised / (raised + (1 - probabilities))
