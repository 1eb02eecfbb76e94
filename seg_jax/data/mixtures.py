"""Which training documents an epoch has, when they come from sources with weights."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Int
from ml_collections import ConfigDict

from seg_jax.data.document import Document


def weights_of(data: ConfigDict) -> dict[str, float]:
    """The weight of each source that is trained on. There are none without a mixture."""
    return {name: source.weight for name, source in data.sources.items() if source.weight}


class Mixture:
    """An epoch has as many sentences as all the sources together, shared in proportion to weight.

    Documents of no source, such as those of `data.extra_train`, come once in each epoch.
    """

    def __init__(self, documents: Sequence[Document], weights: Mapping[str, float]) -> None:
        indices: dict[str | None, list[int]] = {}
        for index, document in enumerate(documents):
            indices.setdefault(document.source, []).append(index)
        sizes = {name: sum(len(documents[index]) for index in indices[name]) for name in weights}
        per_weight = sum(sizes.values()) / (sum(weights.values()) or 1)
        self.passes = {name: per_weight * weights[name] / sizes[name] for name in weights}
        self._sources = [
            (np.array(i), self.passes.get(name or "", 1)) for name, i in indices.items()
        ]

    def draw(self, random: np.random.Generator) -> Int[np.ndarray, " drawn"]:
        """One epoch's documents, in random order. None repeats before its source is used up."""
        drawn = []
        for indices, passes in self._sources:
            whole, rest = divmod(max(1, round(passes * len(indices))), len(indices))
            drawn += [np.tile(indices, whole), random.choice(indices, rest, replace=False)]
        return random.permutation(np.concatenate(drawn))
