"""The figures that compare the rows of one corpus."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from seg_jax.errors import InputError, located
from seg_jax.metrics import scores
from seg_jax.metrics.protocols import PROTOCOLS
from seg_jax.metrics.segmentations import boundaries
from seg_jax.metrics.windows import Windows
from seg_jax.reports.rows import Corpus, Row


@dataclasses.dataclass(frozen=True)
class Spread:
    """Over seeds: the mean, and the sample standard deviation if there are several."""

    mean: float
    deviation: float | None


def spread(values: Sequence[float]) -> Spread:
    deviation = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return Spread(float(np.mean(values)), deviation)


class Comparison:
    """A corpus's rows under one protocol.

    Attributes:
        best: The row with the least mean P_k on the test split.
    """

    def __init__(self, corpus: Corpus, protocol: str) -> None:
        self.corpus, self.protocol = corpus, protocol
        self.by_document = functools.cache(self._by_document)
        with located(corpus.name):
            self.best = min(corpus.rows, key=lambda row: self.figure(row).mean)

    def _by_document(self, row: Row, protocol: str) -> list[scores.ByDocument]:
        return [scores.score_documents(seed, protocol) for seed in row.seeds]

    def figure(self, row: Row, metric: str = "pk", protocol: str | None = None) -> Spread:
        seeds = self.by_document(row, protocol or self.protocol)
        return spread([seed.totals[metric] for seed in seeds])

    def without_window(self, protocol: str) -> int:
        """How many documents are too short for that protocol's window."""
        return self.by_document(self.best, protocol)[0].totals["documents_without_window"]

    def _pk(self, row: Row) -> Float[np.ndarray, " documents"]:
        return np.mean([seed.pk for seed in self.by_document(row, self.protocol)], axis=0)

    @functools.cached_property
    def _weights(self) -> np.ndarray:
        return self.by_document(self.best, self.protocol)[0].weights

    def interval(self, row: Row) -> list[float]:
        return scores.bootstrap_interval(self._pk(row), self._weights)

    @functools.cached_property
    def p_values(self) -> dict[Row, float]:
        """Of each other row against the best, on each document's mean over the seeds."""
        return {
            row: scores.paired_bootstrap(self._pk(row) - self._pk(self.best), self._weights)
            for row in self.corpus.rows
            if row is not self.best
        }

    @functools.cached_property
    def shown(self) -> Row:
        """The best row that is a system, for a closer look at its documents."""
        return min(self.corpus.rows, key=lambda r: (not r.cuts, self.figure(r).mean, not r.runs))

    def worst_first(self) -> list[tuple[int, float]]:
        """Each document's place in the corpus and its P_k, in the first seed of `shown`."""
        pk = self.by_document(self.shown, self.protocol)[0].pk
        return [(int(index), float(pk[index])) for index in np.argsort(-pk, kind="stable")]

    def rankings(self) -> dict[str, dict[Row, tuple[int, float]]]:
        """Each row's rank and P_k, under every protocol that this corpus allows."""
        found = {}
        for protocol in PROTOCOLS:
            try:
                means = {row: self.figure(row, "pk", protocol).mean for row in self.corpus.rows}
            except InputError:  # It needs topics or paragraphs, and the page names what is missing.
                continue
            found[protocol] = {
                row: (1 + sum(other < mean for other in means.values()), mean)
                for row, mean in means.items()
            }
        return found

    def pk_by_k(self, ks: Sequence[int]) -> dict[Row, Float[np.ndarray, " ks"]]:
        rows = self.corpus.rows
        references = [document.reference for document in self.corpus.documents]
        cuts = np.stack([boundaries(p.predicted for p in s) for row in rows for s in row.seeds])
        pk = np.stack([Windows(references, k).rates(cuts)[0].mean(axis=-1) for k in ks], axis=-1)
        seeds = np.split(pk, np.cumsum([len(row.seeds) for row in rows])[:-1])
        return {row: own.mean(axis=0) for row, own in zip(rows, seeds, strict=True)}
