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
    """A figure's mean over seeds, and its sample standard deviation if there are several."""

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
        """A row's metric over its seeds, by default under the comparison's own protocol."""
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
        """The 95% bootstrap interval of a row's P_k."""
        return scores.bootstrap_interval(self._pk(row), self._weights)

    @functools.cached_property
    def p_values(self) -> dict[Row, float]:
        """Each other row's p-value against the best, from each document's mean over the seeds."""
        return {
            row: scores.paired_bootstrap(self._pk(row) - self._pk(self.best), self._weights)
            for row in self.corpus.rows
            if row is not self.best
        }

    @functools.cached_property
    def shown(self) -> Row:
        """The row whose documents the report shows: the best that predicts any boundary."""
        return min(self.corpus.rows, key=lambda r: (not r.cuts, self.figure(r).mean, not r.runs))

    def worst_first(self) -> list[tuple[int, float]]:
        """Each document's index and P_k in the first seed of `shown`, the highest P_k first."""
        pk = self.by_document(self.shown, self.protocol)[0].pk
        return [(int(index), float(pk[index])) for index in np.argsort(-pk, kind="stable")]

    def rankings(self) -> dict[str, dict[Row, tuple[int, float]]]:
        """Each row's rank and P_k, under every protocol that this corpus allows."""
        rankings = {}
        for protocol in PROTOCOLS:
            try:
                means = {row: self.figure(row, "pk", protocol).mean for row in self.corpus.rows}
            except InputError:  # It needs topics or paragraphs, and the page names what is missing.
                continue
            rankings[protocol] = {
                row: (1 + sum(other < mean for other in means.values()), mean)
                for row, mean in means.items()
            }
        return rankings

    def pk_by_k(self, ks: Sequence[int]) -> dict[Row, Float[np.ndarray, " ks"]]:
        """Each row's mean P_k at each of the window sizes `ks`."""
        rows = self.corpus.rows
        references = [document.reference for document in self.corpus.documents]
        cuts = np.stack([boundaries(p.predicted for p in s) for row in rows for s in row.seeds])
        pk = np.stack([Windows(references, k).rates(cuts)[0].mean(axis=-1) for k in ks], axis=-1)
        by_row = np.split(pk, np.cumsum([len(row.seeds) for row in rows])[:-1])
        return {row: by_seed.mean(axis=0) for row, by_seed in zip(rows, by_row, strict=True)}
