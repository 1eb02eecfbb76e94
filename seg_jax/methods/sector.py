"""SECTOR (Arnold et al. 2019): learns topics alone, and cuts where their embedding shifts."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from seg_jax.data.document import Document
from seg_jax.encoders.word_vectors import WORD, Words
from seg_jax.errors import InputError, check_choice
from seg_jax.methods import deviation, losses
from seg_jax.methods.base import Output
from seg_jax.methods.documents import Arrays, Batch, OnDemand, head_defaults
from seg_jax.methods.words import WordVectorMethod
from seg_jax.models.sector import Sector
from seg_jax.runtime.parallel import Scalar

BLOOM_BITS, BLOOM_HASHES = 4096, 5
_SMOOTHING = 1e-4  # A word of frequency p weighs a / (a + p): Arora et al. 2017.


@functools.lru_cache(maxsize=2**18)
def _bits(word: str) -> Int[np.ndarray, " hashes"]:
    digest = hashlib.blake2b(word.encode(), digest_size=2 * BLOOM_HASHES).digest()
    return np.frombuffer(digest, "<u2") % BLOOM_BITS


def bloom(document: Document) -> Float[np.ndarray, "n bits"]:
    """For each sentence, the bits that its words' hashes set."""
    filters = np.zeros((len(document), BLOOM_BITS), np.float32)
    for row, sentence in zip(filters, document.sentences, strict=True):
        for word in WORD.findall(sentence.lower()):
            row[_bits(word)] = 1
    return filters


class SectorMethod(WordVectorMethod):
    head_type = Sector
    defaults = head_defaults(Sector) | {
        "features": "words",
        "word_vectors": "",
        "deviation": "bidirectional",
        "dropped_components": 0,
        "every_peak": False,
    }
    thresholds = tuple(step / 100 for step in range(100))
    needs_topics = True

    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        super().__init__(model, encoder)
        check_choice("model.features", self.model["features"], ("words", "bloom"))
        check_choice("model.deviation", self.model["deviation"], deviation.DEVIATIONS)
        self._bloom = self.model["features"] == "bloom"
        if self._bloom and self.model["word_vectors"]:
            raise InputError(
                "Bloom filters use no model.word_vectors. Set model.features to words."
            )
        self.uses_encoder &= not self._bloom

    def study(self, documents: Sequence[Document]) -> None:
        super().study(documents)
        if not self._bloom:
            words = np.concatenate(
                [w for sentences in self.split_words(documents) for w in sentences]
            )
            rows, counts = np.unique(words, return_counts=True)
            self.learned["word_counts"] = dict(zip(map(str, rows), counts.tolist(), strict=True))

    @functools.cached_property
    def _weights(self) -> Float[np.ndarray, " vocabulary"]:
        counts = np.zeros(len(self.words.table), np.float32)
        counts[list(map(int, self.learned["word_counts"]))] = list(
            self.learned["word_counts"].values()
        )
        return _SMOOTHING / (_SMOOTHING + counts / counts.sum())

    def _weighted_means(self, sentences: list[Words]) -> Float[np.ndarray, "n d"]:
        weights = (self._weights[words] / self._weights[words].sum() for words in sentences)
        return np.stack(
            [w @ self.words.table[words] for w, words in zip(weights, sentences, strict=True)]
        )

    def features(self, documents: Sequence[Document]) -> Arrays:
        if self._bloom:
            return {"sentences": OnDemand(bloom, documents)}
        return {"sentences": OnDemand(self._weighted_means, self.split_words(documents))}

    def blank_features(self) -> dict[str, Array]:
        return {
            "sentences": jnp.zeros((1, 2, BLOOM_BITS if self._bloom else self.words.table.shape[1]))
        }

    def losses(self, found: Any, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        total = losses.topic(found[0], batch["topics"]).sum()
        return total, jnp.sum(batch["topics"] > 0, dtype=total.dtype)

    def outputs(self, found: Any) -> dict[str, Array]:
        return {"topics": found[0], "embeddings": found[1]}

    def read(self, outputs: dict[str, np.ndarray]) -> Output:
        if not np.isfinite(outputs["embeddings"]).all():
            return Output(np.full(len(outputs["topics"]) - 1, np.nan))  # The loop reports this.
        find = deviation.DEVIATIONS[self.model["deviation"]]
        forward, backward = outputs["embeddings"].swapaxes(0, 1)
        curve = find(forward, backward, self.model["dropped_components"])
        # A cosine distance is at most 2. The root spreads the small ones among the thresholds.
        heights = 1 if self.model["every_peak"] else np.sqrt(curve / 2)
        probabilities = (deviation.peaks(curve) * heights).astype(np.float32)
        return Output(probabilities, self.topic_names(outputs["topics"]))
