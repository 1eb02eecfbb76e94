"""What a sentence's tokens show of a boundary, apart from their meaning."""

import numpy as np
from jaxtyping import Bool, Float

from seg_jax.batching.rows import Sentences
from seg_jax.features import standardising
from seg_jax.features.base import Arrays, Collate, Statistics, zeros
from seg_jax.features.tokens import TokenFeature, Uses, local_part

_DISTANCES = (1, 2, 4, 8, 16, 32)
_BANDS = len(_DISTANCES) + 1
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


def repeats(uses: Uses, is_common: Bool[np.ndarray, " vocabulary"]) -> Float[np.ndarray, "n 14"]:
    """How far back, and how far ahead, each sentence's uncommon tokens occur again.

    It counts them in bands that end at `_DISTANCES`, with a last band for farther or never. Only
    sentences with one id are compared.
    """
    n, uncommon = len(uses.ids), ~is_common[uses.tokens]
    tokens, slots = uses.tokens[uncommon], uses.slots[uncommon]
    again = (tokens[1:] == tokens[:-1]) & (uses.ids[slots[1:]] == uses.ids[slots[:-1]])
    bands = np.where(again, np.searchsorted(_DISTANCES, np.diff(slots)), _BANDS - 1)
    bands = np.pad(bands, 1, constant_values=_BANDS - 1)
    counts = [
        np.bincount(slots * _BANDS + side[: len(slots)], minlength=n * _BANDS).reshape(n, _BANDS)
        for side in (bands, bands[1:])
    ]
    return np.log1p(np.concatenate(counts, axis=1), dtype=np.float32)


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
        return {"cues": zeros(2 * _BANDS)}
