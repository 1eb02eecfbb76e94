"""Gathers a boundary's probability from the gaps over which a model has spread it."""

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
