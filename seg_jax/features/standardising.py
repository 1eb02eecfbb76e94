"""What the kinds of sentence vector share: their scaling, and the cosines across their gaps."""

import numpy as np
from jaxtyping import Array, Float, Int

from seg_jax.features.base import Arrays, Statistics, zeros
from seg_jax.models.cue_lstm import WIDTHS, window_cosines

SAMPLE = 20_000
"""The most sentences that statistics are taken from."""


def fit(name: str, vectors: Float[np.ndarray, "n d"]) -> Statistics:
    """The mean and the deviation of each dimension."""
    vectors = vectors.astype(np.float32)
    variances = vectors.var(axis=0)
    floor = 1e-3 * variances.mean() + 1e-12  # Some dimensions of MiniLM never vary.
    return {f"{name}_means": vectors.mean(axis=0), f"{name}_deviations": np.sqrt(variances + floor)}


def apply(
    name: str, vectors: Float[Array, "rows n d"], constants: Arrays
) -> Float[Array, "rows n d"]:
    return (vectors - constants[f"{name}_means"]) / constants[f"{name}_deviations"]


def head_inputs(
    vectors: Float[Array, "rows n d"], ids: Int[Array, "rows n"], cosines: bool
) -> Arrays:
    """The vectors, and any cosines, scaled to be about as large as a standardised entry."""
    return {"sentences": vectors} | (
        {"cues": 5 * window_cosines(vectors, ids) - 1} if cosines else {}
    )


def blank(width: int, cosines: bool) -> Arrays:
    return {"sentences": zeros(width)} | ({"cues": zeros(2 * len(WIDTHS))} if cosines else {})
