"""The rule by which validation chooses a decoder, a threshold, and a run's best parameters."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from seg_jax.data.document import Document
from seg_jax.decoding.cutting import DECODERS, Cutting
from seg_jax.decoding.output import Output
from seg_jax.decoding.threshold import pk_by_threshold, smoothed
from seg_jax.metrics.windows import Windows
from seg_jax.systems.base import System


class _Source:
    """The documents of one source. One with several references comes once for each."""

    def __init__(self, documents: Sequence[Document], indices: Sequence[int]) -> None:
        self._indices, references, shares = list[int](), list[tuple[int, ...]](), list[float]()
        for index in indices:
            own = documents[index].segments, *documents[index].other_references
            self._indices += [index] * len(own)
            references += own
            shares += [1 / len(own) / len(indices)] * len(own)
        self._windows, self._shares = Windows(references), np.array(shares)

    def pk(
        self, outputs: Sequence[Output], decoder: str, thresholds: Sequence[float]
    ) -> Float[np.ndarray, " thresholds"]:
        own = [outputs[index] for index in self._indices]
        if decoder == "threshold":
            by_document = [output.probabilities for output in own]
            return pk_by_threshold(self._windows, by_document, thresholds, self._shares)
        figures = []
        for threshold in thresholds:
            is_cut = [np.zeros(len(output.probabilities)) for output in own]
            for flags, output in zip(is_cut, own, strict=True):
                flags[Cutting(threshold, decoder).gaps(output)] = 1
            figures.append(pk_by_threshold(self._windows, is_cut, [0.5], self._shares)[0])
        return np.array(figures)


class Validation:
    """Goes by P_k. In a mixture, that is the plain mean over the sources that are trained on.

    Args:
        documents: The validation split.
        trained_sources: Those with a weight. Any other is scored, and plays no part in the choice.
        decoder: The config's: one of `DECODERS`, or `either`.
    """

    def __init__(
        self,
        documents: Sequence[Document],
        trained_sources: Collection[str] = (),
        decoder: str = "threshold",
    ) -> None:
        indices: dict[str | None, list[int]] = {}
        for index, document in enumerate(documents):
            indices.setdefault(document.source, []).append(index)
        self._sources = {name: _Source(documents, own) for name, own in indices.items()}
        self._counted = [name for name in indices if name is None or name in trained_sources]
        self._decoders = DECODERS if decoder == "either" else (decoder,)

    def _best(
        self, outputs: Sequence[Output], decoder: str, thresholds: Sequence[float], smooths: bool
    ) -> dict[str, Any]:
        curves = {name: s.pk(outputs, decoder, thresholds) for name, s in self._sources.items()}
        means = np.mean([curves[name] for name in self._counted], axis=0)
        best = int((smoothed(means, thresholds) if smooths else means).argmin())
        return {
            "validation_pk": float(means[best]),
            "threshold": thresholds[best],
            **({} if decoder == "threshold" else {"decoder": decoder}),
            **{f"validation_pk/{name}": float(pk[best]) for name, pk in curves.items() if name},
        }

    def choose(
        self,
        outputs: Sequence[Output],
        thresholds: Sequence[float],
        pk_thresholds: Sequence[float] = System.pk_thresholds,
        smooths: bool = False,
    ) -> dict[str, Any]:
        """The lowest of the best thresholds, with its `validation_pk` and that of each source.

        It names the `decoder` too, unless that is `threshold`. The arguments are a `System`'s.
        """
        candidates = {"threshold": thresholds, "expected_pk": pk_thresholds}
        choices = (
            self._best(outputs, d, candidates[d], smooths and d == "threshold")
            for d in self._decoders
        )
        return min(choices, key=lambda choice: choice["validation_pk"])
