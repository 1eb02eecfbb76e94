"""The rule by which validation chooses a threshold, and a run's best parameters."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from seg_jax.data.document import Document
from seg_jax.decoding.output import Probabilities
from seg_jax.decoding.threshold import pk_by_threshold
from seg_jax.metrics.windows import Windows


class Validation:
    """Goes by P_k. In a mixture, that is the plain mean over the sources that are trained on.

    Args:
        documents: The validation split.
        trained_sources: Those with a weight. Any other is scored, and plays no part in the choice.
    """

    def __init__(
        self, documents: Sequence[Document], trained_sources: Collection[str] = ()
    ) -> None:
        self._indices: dict[str | None, list[int]] = {}
        for index, document in enumerate(documents):
            self._indices.setdefault(document.source, []).append(index)
        self._windows = {
            source: Windows([documents[index].segments for index in indices])
            for source, indices in self._indices.items()
        }
        self._counted = [s for s in self._indices if s is None or s in trained_sources]

    def choose(
        self, probabilities: Sequence[Probabilities], thresholds: Sequence[float]
    ) -> dict[str, Any]:
        """The lowest of the best thresholds, with its `validation_pk` and that of each source."""
        curves = {
            source: pk_by_threshold(
                self._windows[source], [probabilities[i] for i in indices], thresholds
            )
            for source, indices in self._indices.items()
        }
        means = np.mean([curves[source] for source in self._counted], axis=0)
        best = int(means.argmin())
        by_source = {
            f"validation_pk/{name}": float(pk[best]) for name, pk in curves.items() if name
        }
        return {"validation_pk": float(means[best]), "threshold": thresholds[best], **by_source}
