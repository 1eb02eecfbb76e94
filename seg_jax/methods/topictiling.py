"""TopicTiling (Riedl and Biemann 2012): TextTiling over the LDA topics of the words."""

import collections
import logging
from collections.abc import Sequence
from typing import Any, ClassVar

import jax
import numpy as np
import scipy
from jaxtyping import Float, Int, PRNGKeyArray

from seg_jax.data.document import Document
from seg_jax.errors import InputError
from seg_jax.methods import tiling
from seg_jax.methods.base import Method, Output
from seg_jax.runtime.parallel import Tree

logger = logging.getLogger(__name__)

Sentences = list[list[int]]

_BETA = 0.01
_MAX_VOCABULARY = 50_000
_INFERENCE_STEPS = 50


def assign_topics(
    likelihoods: Float[np.ndarray, "words topics"], alpha: float
) -> Int[np.ndarray, " words"]:
    """The most probable topic of each word of a document, by LDA's variational inference."""
    shares = likelihoods / likelihoods.sum(axis=1, keepdims=True)
    for _ in range(_INFERENCE_STEPS):
        shares = likelihoods * np.exp(scipy.special.digamma(alpha + shares.sum(axis=0)))
        shares /= shares.sum(axis=1, keepdims=True)
    return shares.argmax(axis=1)


class TopicTiling(Method[list[Sentences]]):
    """Fits LDA to the training documents, whole, and never sees their boundaries."""

    defaults: ClassVar[dict[str, Any]] = {
        "topics": 100,
        "window": 2,
        "iterations": 50,
        "stop_share": 0.05,
    }
    uses_encoder = False

    @property
    def _alpha(self) -> float:
        return min(50 / self.model["topics"], 1)  # scikit-learn takes no more than 1.

    def study(self, documents: Sequence[Document]) -> None:
        stop = set(tiling.stop_words(documents, self.model["stop_share"]))
        words = (word for d in documents for sentence in tiling.words_of(d) for word in sentence)
        counts = collections.Counter(word for word in words if word not in stop)
        if not counts:
            raise InputError(
                "Every training word is a stop word. Add text, or raise model.stop_share."
            )
        self.learned["vocabulary"] = [word for word, _ in counts.most_common(_MAX_VOCABULARY)]
        self._training = documents

    def prepare(self, documents: Sequence[Document]) -> list[Sentences]:
        columns = {word: column for column, word in enumerate(self.learned["vocabulary"])}
        return [
            [[columns[word] for word in words if word in columns] for words in tiling.words_of(d)]
            for d in documents
        ]

    def init(self, key: PRNGKeyArray) -> Tree:
        from sklearn.decomposition import LatentDirichletAllocation

        logger.info("Fitting LDA to %d documents.", len(self._training))
        lda = LatentDirichletAllocation(
            self.model["topics"],
            doc_topic_prior=self._alpha,
            topic_word_prior=_BETA,
            max_iter=self.model["iterations"],
            random_state=int(jax.random.bits(key)),
        )
        rows = [[word for sentence in d for word in sentence] for d in self.prepare(self._training)]
        lda.fit(tiling.count_matrix(rows, len(self.learned["vocabulary"])))
        return {"topic_words": lda.components_.astype(np.float32)}

    def shapes(self) -> Tree:
        shape = (self.model["topics"], len(self.learned["vocabulary"]))
        return {"topic_words": jax.ShapeDtypeStruct(shape, np.float32)}

    def predict(self, params: Tree, inputs: list[Sentences]) -> list[Output]:
        counts = np.asarray(params["topic_words"], np.float64)
        likelihoods = np.exp(
            scipy.special.digamma(counts) - scipy.special.digamma(counts.sum(axis=1, keepdims=True))
        ).T
        outputs = []
        for sentences in inputs:
            topics = assign_topics(
                likelihoods[[word for s in sentences for word in s]], self._alpha
            )
            by_sentence = np.split(topics, np.cumsum([len(s) for s in sentences])[:-1])
            matrix = tiling.count_matrix(by_sentence, len(counts))
            outputs.append(tiling.cut_valleys(tiling.window_cosines(matrix, self.model["window"])))
        return outputs
