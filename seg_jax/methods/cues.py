"""What a sentence's tokens show of a boundary, apart from their meaning."""

import numpy as np
from jaxtyping import Bool, Float, Int

from seg_jax.encoders.static import Bags

DISTANCES = (1, 2, 4, 8, 16, 32)
REPEATS = 2 * (len(DISTANCES) + 1)
OPENING = 4


def opening_places(bags: Bags) -> Int[np.ndarray, "n opening"]:
    """Where among all the tokens `openings` finds its own, with -1 for an empty sentence."""
    places = np.minimum(bags.indptr[:-1, None] + np.arange(OPENING), bags.indptr[1:, None] - 1)
    return np.where(np.diff(bags.indptr)[:, None], places, -1)


def openings(bags: Bags) -> Int[np.ndarray, "n opening"]:
    """Each sentence's first tokens. A shorter one repeats its last, and an empty one has token 0.

    The last token is left out on purpose. A corpus is split into sentences section by section, so
    one without a full stop nearly always ends a section there, which is not so in users' text.
    """
    return np.append(bags.indices, 0)[opening_places(bags)]


def repeats(
    bags: Bags, ids: Int[np.ndarray, " n"], common: Bool[np.ndarray, " vocabulary"]
) -> Float[np.ndarray, "n repeats"]:
    """How far back, and how far ahead, each sentence's uncommon tokens occur again.

    It counts them in bands that end at `DISTANCES`, with a last band for farther or never. Only
    sentences with one id are compared.
    """
    n, bands = len(ids), len(DISTANCES) + 1
    owners = np.repeat(np.arange(n), np.diff(bags.indptr))
    keys = np.sort((bags.indices.astype(np.int64) * n + owners)[~common[bags.indices]])
    tokens, owners = np.divmod(keys[np.diff(keys, prepend=-1) > 0], n)  # np.unique is slower.
    again = (tokens[1:] == tokens[:-1]) & (ids[owners[1:]] == ids[owners[:-1]])
    band = np.where(again, np.searchsorted(DISTANCES, np.diff(owners)), bands - 1)
    band = np.pad(band, 1, constant_values=bands - 1)
    counts = [
        np.bincount(owners * bands + side[: len(owners)], minlength=n * bands).reshape(n, bands)
        for side in (band, band[1:])
    ]
    return np.log1p(np.concatenate(counts, axis=1), dtype=np.float32)
