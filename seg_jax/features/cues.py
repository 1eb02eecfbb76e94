"""What a sentence's tokens show of a boundary, apart from their meaning."""

import numpy as np

from seg_jax.batching.rows import Sentences
from seg_jax.features import standardising
from seg_jax.features.base import Arrays, Collate, Statistics, zeros
from seg_jax.features.tokens import TokenFeature, local_part
from seg_jax.portable.recurrence import BANDS, repeats

_COMMON = 0.02  # A token that occurs more often than this, per sentence, shows no topic.


class SentenceLength(TokenFeature):
    """Gives one of the `cues`: the logarithm of the number of tokens, less a usual one."""

    def prepare(self, sentences: Sentences, statistics: Statistics) -> Collate:
        tokens = self._tokens(sentences)
        return lambda rows: {
            "cues": np.log1p(tokens.counts(rows)[rows.local, :, None], dtype=np.float32) - 3
        }

    def blank(self) -> Arrays:
        return {"cues": zeros(1)}


class RepeatedTokens(TokenFeature):
    """Gives `repeats` as `cues`, scaled to be about as large as a standardised entry."""

    def fit(self, sentences: Sentences) -> Statistics:
        sample = sentences.sample(standardising.SAMPLE)
        tokens = self._tokens(sentences).bags[sample].indices
        counts = np.bincount(tokens, minlength=len(self._encoder.table))
        return {"is_common": counts > _COMMON * len(sample)}

    def prepare(self, sentences: Sentences, statistics: Statistics) -> Collate:
        tokens, is_common = self._tokens(sentences), statistics["is_common"]
        return lambda rows: {
            "cues": 2 * local_part(repeats(rows.once(tokens.uses), is_common), rows) - 1
        }

    def blank(self) -> Arrays:
        return {"cues": zeros(2 * BANDS)}
