"""A corpus's scores under a protocol, with a confidence interval."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Real

from seg_jax.metrics.predictions import Prediction
from seg_jax.metrics.protocols import get_protocol
from seg_jax.metrics.segmentations import boundaries
from seg_jax.metrics.windows import Windows, half_mean_length

Scores = dict[str, Any]

_RESAMPLES = 2000


@dataclasses.dataclass(frozen=True)
class ByDocument:
    """Each document's P_k and its weight in the mean, with the corpus's totals."""

    pk: Float[np.ndarray, " documents"]
    weights: Real[np.ndarray, " documents"]
    totals: Scores


def _mean(values: Float[np.ndarray, " n"], weights: Real[np.ndarray, " n"]) -> float:
    return float((values * weights).sum() / max(weights.sum(), 1))


def _resamples(documents: int) -> Iterator[Int[np.ndarray, " documents"]]:
    random = np.random.default_rng(0)  # The same predictions always get the same answer.
    return (random.integers(documents, size=documents) for _ in range(_RESAMPLES))


def bootstrap_interval(
    values: Float[np.ndarray, " documents"], weights: Real[np.ndarray, " documents"]
) -> list[float]:
    """The 95% percentile interval of a weighted mean, from resampling whole documents."""
    means = [_mean(values[draw], weights[draw]) for draw in _resamples(len(values))]
    return np.percentile(means, [2.5, 97.5]).tolist()


def paired_bootstrap(
    differences: Float[np.ndarray, " documents"], weights: Real[np.ndarray, " documents"]
) -> float:
    """The two-sided p-value of two systems' mean difference on the same documents.

    The statistic is the mean over its standard error. The bare mean would call one in nine chance
    differences significant on ten documents.
    """

    def t_statistic(values: np.ndarray, weights: np.ndarray) -> float:
        mean = _mean(values, weights)
        return abs(mean) * weights.sum() / (np.linalg.norm(weights * (values - mean)) + 1e-12)

    observed = t_statistic(differences, weights)
    centred = differences - _mean(differences, weights)
    # Ties are common, and a resample that holds a single value has no standard error.
    draws = [draw for draw in _resamples(len(weights)) if np.ptp(centred[draw]) > 1e-12]
    larger = sum(t_statistic(centred[draw], weights[draw]) >= observed for draw in draws)
    p = (1 + larger) / (1 + (len(draws) or _RESAMPLES))
    # However alike they are, n differences all have one sign by chance as often as this.
    min_p = 0.5 ** (np.count_nonzero(differences * weights) - 1)
    return float(min(1, max(min_p, p)))


def _topic_accuracy(predictions: Sequence[Prediction]) -> Scores:
    right: list[bool] = []
    for p in predictions:
        if p.topics and p.predicted_topics:
            expected = (t for t, n in zip(p.topics, p.reference, strict=True) for _ in range(n))
            pairs = zip(expected, p.predicted_topics, strict=True)
            right += [topic == predicted for topic, predicted in pairs if topic is not None]
    return {"topic_accuracy": sum(right) / len(right)} if right else {}


def task_f1(predictions: Sequence[Prediction]) -> Scores:
    """Each task's micro F1. With one label a question, that is the share of right answers."""
    tallies: dict[str, np.ndarray] = {}
    for prediction in predictions:
        for task, tally in (prediction.tasks or {}).items():
            tallies[task] = tallies.get(task, 0) + np.array(tally)
    by_task = {task: float(right / asked) for task, (right, asked) in tallies.items() if asked}
    return {"task_f1": by_task} if by_task else {}


def score_documents(predictions: Sequence[Prediction], protocol: str) -> ByDocument:
    """Each document's P_k under a protocol, and the corpus's totals."""
    rules = get_protocol(protocol)
    references, hypotheses = zip(*map(rules.segmentations, predictions), strict=True)
    k = rules.k if isinstance(rules.k, int) else None
    if rules.k == "corpus":
        k = half_mean_length(sum(map(sum, references)), sum(map(len, references)))
    windows, hypothesis = Windows(references, k), boundaries(hypotheses)
    pk, window_diff = windows.rates(hypothesis[None])[:, 0]
    weights = windows.counts if rules.mean_over == "windows" else np.ones(len(predictions))

    # Every document's last sentence ends a segment, but no boundary follows it.
    hits, expected, predicted = (
        int(ends.sum()) - len(predictions)
        for ends in (windows.reference & hypothesis, windows.reference, hypothesis)
    )
    totals = {
        "pk": _mean(pk, weights),
        "window_diff": _mean(window_diff, weights),
        "precision": hits / max(predicted, 1),
        "recall": hits / max(expected, 1),
        "f1": 2 * hits / max(expected + predicted, 1),
        "documents": len(predictions),
        "documents_without_window": int((windows.counts == 0).sum()),
        "sentences": sum(sum(prediction.reference) for prediction in predictions),
    }
    return ByDocument(pk, weights, totals)


def score(predictions: Sequence[Prediction], protocol: str = "standard") -> Scores:
    """Every metric, as fractions. docs/metrics.md defines the keys."""
    by_document = score_documents(predictions, protocol)
    return {
        "protocol": protocol,
        "pk": by_document.totals["pk"],
        "pk_interval": bootstrap_interval(by_document.pk, by_document.weights),
        **by_document.totals,
        **_topic_accuracy(predictions),
        **task_f1(predictions),
    }


def without_boundaries(predictions: Sequence[Prediction]) -> list[Prediction]:
    """The same documents, each predicted to be one segment."""
    return [
        Prediction(p.id, p.reference, (sum(p.reference),), None, p.topics, p.paragraphs)
        for p in predictions
    ]


def score_no_boundaries(predictions: Sequence[Prediction], protocol: str = "standard") -> Scores:
    """What the same documents score when nothing is cut: the figure that a system must beat."""
    return score(without_boundaries(predictions), protocol)
