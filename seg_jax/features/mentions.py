"""The feature that tells a head how a document comes back to its tokens."""

import numpy as np

from seg_jax.batching.rows import Rows, Sentences
from seg_jax.features.base import Arrays, Collate, Statistics, zeros
from seg_jax.features.tokens import TokenFeature, local_part
from seg_jax.portable.recurrence import OPENING, mentions


class Mentions(TokenFeature):
    """Gives `mentions` as `openings` and `cues`, about as large as a standardised entry."""

    def fit(self, sentences: Sentences) -> Statistics:
        """A token's rarity, in sixths, is 0 if one sentence in 20 has it, and 13 if none does."""
        tokens = self._tokens(sentences).bags.indices
        shares = np.bincount(tokens, minlength=len(self._encoder.table)) / len(sentences)
        return {"rarities": (-1.5 * (np.log(shares + 1e-5) + 3)).clip(0).round().astype(np.uint8)}

    def prepare(self, sentences: Sentences, statistics: Statistics) -> Collate:
        tokens, rarities = self._tokens(sentences), statistics["rarities"] / 6

        def collate(rows: Rows) -> Arrays:
            facts, sums = (local_part(a, rows) for a in mentions(rows.once(tokens.uses), rarities))
            return {"openings": 2 * facts, "cues": 1.5 * sums - 1}

        return collate

    def blank(self) -> Arrays:
        return {"openings": zeros(OPENING, 4), "cues": zeros(10)}
