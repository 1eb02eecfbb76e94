"""SECTOR (Arnold et al. 2019): learns topics alone, and cuts where their embedding shifts."""

import functools
import hashlib

import numpy as np
from jaxtyping import Float, Int

from seg_jax.decoding.deviation import DEVIATIONS, Deviation
from seg_jax.encoders.source import EncoderSource
from seg_jax.encoders.word_vectors import WORD
from seg_jax.errors import InputError
from seg_jax.features.base import Feature
from seg_jax.features.labels import Topics
from seg_jax.features.vectors import TextFeature
from seg_jax.features.words import WeightedWordMeans
from seg_jax.methods.base import Method
from seg_jax.models.sector import Sector
from seg_jax.options import option
from seg_jax.systems.losses import topic_loss
from seg_jax.systems.network import Network

BLOOM_BITS, BLOOM_HASHES = 4096, 5


@functools.lru_cache(maxsize=2**18)
def _bits(word: str) -> Int[np.ndarray, " hashes"]:
    digest = hashlib.blake2b(word.encode(), digest_size=2 * BLOOM_HASHES).digest()
    return np.frombuffer(digest, "<u2") % BLOOM_BITS


def bloom(sentences: list[str]) -> Float[np.ndarray, "n bits"]:
    """For each sentence, the bits that its words' hashes set."""
    filters = np.zeros((len(sentences), BLOOM_BITS), np.float32)
    for row, sentence in zip(filters, sentences, strict=True):
        for word in WORD.findall(sentence.lower()):
            row[_bits(word)] = 1
    return filters


class SectorMethod(Method):
    features: str = option("words", choices=("words", "bloom"))
    word_vectors: str = option("", path=True)
    hidden: int = option(256, above=0, at_most=16_384)
    embedding: int = option(128, above=0, at_most=16_384)
    dropout: float = option(0.5, at_least=0, below=1)
    deviation: str = option("bidirectional", choices=DEVIATIONS)
    dropped_components: int = option(0, at_least=0, at_most=15)
    every_peak: bool = False

    def _feature(self, encoder: EncoderSource) -> Feature:
        if self.features == "words":
            return WeightedWordMeans(encoder, self.word_vectors)
        if self.word_vectors:
            raise InputError(
                "Bloom filters use no model.word_vectors. Set model.features to words."
            )
        return TextFeature(bloom, BLOOM_BITS, keep=False)

    def build(self, encoder: EncoderSource) -> Network:
        sizes = self.hidden, self.embedding, self.dropout
        return Network(
            [self._feature(encoder)],
            lambda statistics: Sector(len(statistics["topics"]), *sizes),
            topic_loss,
            Deviation(
                kind=self.deviation,
                dropped_components=self.dropped_components,
                every_peak=self.every_peak,
            ),
            labels=[Topics(required=True)],
        )
