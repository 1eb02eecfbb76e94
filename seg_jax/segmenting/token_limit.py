"""Keeps segments within a number of tokens, as the caller's own tokenizer counts them.

Counts don't quite add up over the pieces of a text, and counting every possible segment would be
slow. So the cuts are chosen on estimates, and chosen again wherever a segment proves too long.
"""

import bisect
import itertools
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float, Int

from seg_jax.segmenting.options import Options
from seg_jax.segmenting.partition import Path, earliest_points

Earliest = Int[np.ndarray, " points"]

_GROUP = 256  # Pieces that are counted together, and share out that count.


def _estimate_tokens(count: Callable[[int, int], int], pieces: int) -> Float[np.ndarray, " pieces"]:
    sizes = np.maximum([count(piece, piece + 1) for piece in range(pieces)], 1e-9)
    for start in range(0, pieces, _GROUP):
        end = min(pieces, start + _GROUP)
        sizes[start:end] *= max(count(start, end), 1e-9) / sizes[start:end].sum()
    return sizes


def _longest_segments(fits: Callable[[int, int], bool], pieces: int) -> Earliest:
    """Each point's segment start, if every segment in turn is as long as true counts allow."""
    earliest, start = np.zeros(pieces + 1, int), 0
    while start < pieces:
        reach = 2
        while start + reach < pieces and fits(start, start + reach):
            reach *= 2
        ends = range(start + 2, min(pieces, start + reach) + 1)
        end = start + 1 + bisect.bisect(ends, False, key=lambda end: not fits(start, end))
        earliest[start + 1 : end + 1], start = start, end
    return earliest


def within_tokens(
    text: str,
    offsets: Sequence[int],
    by_chars: Earliest,
    solve: Callable[[Earliest], Path],
    options: Options,
) -> Path:
    """The path from `solve` once no segment is too long. A single piece is taken to fit."""
    assert options.max_tokens
    overhead, pieces = options.count_tokens(""), len(offsets) - 1

    def count(start: int, end: int) -> int:
        return options.count_tokens(text[offsets[start] : offsets[end]]) - overhead

    def fits(start: int, end: int) -> bool:
        return end - start == 1 or options.fits(text[offsets[start] : offsets[end]])

    sizes, room = _estimate_tokens(count, pieces), max(options.max_tokens - overhead, 0) + 0.5
    # An estimate must not be the reason to refuse a number of segments.
    allowed = _longest_segments(fits, pieces) if options.num_segments else np.arange(pieces + 1)
    while True:
        path = solve(np.maximum(by_chars, np.minimum(allowed, earliest_points(sizes, room))))
        if not (too_long := [span for span in itertools.pairwise(path) if not fits(*span)]):
            return path
        for start, end in too_long:
            sizes[start:end] *= count(start, end) / sizes[start:end].sum()
            allowed[end] = max(allowed[end], start + 1)
        allowed = np.maximum.accumulate(allowed)
