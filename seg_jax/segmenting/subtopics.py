"""Where to divide a topic that passes a limit.

The fewest cuts that the limit needs would fall where a segment is full, whatever is being said.
"""

import math

import numpy as np
from jaxtyping import Float, Int

from seg_jax.segmenting.partition import Partition, earliest_points

# As shares of the limit.
MEAN_SIZE, LEAST_SIZE = 0.5, 0.2

_SCALE = 10**6  # Costs are integers.
_SHORTNESS = 10  # What an empty part would cost, in the logarithm of a probability.


def subtopic_starts(
    offsets: Int[np.ndarray, " gaps_and_two"],
    probabilities: Float[np.ndarray, " gaps"],
    excess: float,
    sentences: int,
) -> Int[np.ndarray, " cuts"]:
    """The likeliest gaps that give parts of about `MEAN_SIZE`, and no slivers.

    Args:
        offsets: Of the topic's start, of each gap that may be cut, and of its end.
        probabilities: Of a boundary at each of those gaps.
        excess: The topic's size, as a multiple of the limit.
        sentences: How many it has. A subtopic needs two.
    """
    limit = (offsets[-1] - offsets[0]) / excess
    shortest = max(1, round(LEAST_SIZE * limit))
    surprises = np.round(-_SCALE * np.log(probabilities.clip(1e-9))).astype(int).tolist()
    earliest = earliest_points(np.diff(offsets), limit).tolist()
    partition = Partition(
        offsets.tolist(), [0, *surprises, 0], earliest, shortest, _SHORTNESS * _SCALE // shortest
    )
    parts = min(math.ceil(excess / MEAN_SIZE), len(offsets) - 1, sentences // 2)
    path = np.array(partition.best_with(max(parts, len(partition.fewest()) - 1)))
    sizes = np.diff(offsets[path])
    # With few gaps to choose from, that many parts may have needed a sliver.
    return path[1:-1][np.minimum(sizes[:-1], sizes[1:]) >= shortest / 2] - 1
