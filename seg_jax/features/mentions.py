"""How a document comes back to its tokens.

A section tends to open by naming the document's subject again, or with words that the next few
sentences take up. One that goes on uses the words of the last few.
"""

import numpy as np
from jaxtyping import Float

from seg_jax.batching.rows import Rows, Sentences
from seg_jax.features.base import Arrays, Collate, Statistics, zeros
from seg_jax.features.tokens import (
    OPENING,
    TokenFeature,
    Uses,
    local_part,
    opening_positions,
)

_NEAR, _FAR = 4, 8  # In sentences.


def mentions(
    uses: Uses, rarities: Float[np.ndarray, " vocabulary"]
) -> tuple[Float[np.ndarray, "n opening 4"], Float[np.ndarray, "n 10"]]:
    """Facts about each of a sentence's opening tokens, and sums over all its different tokens.

    Args:
        uses: Of the sentences. Each run with one id is a document.
        rarities: What each token counts for in the sums.
    """
    n, slots = len(uses.ids), uses.slots
    opens_document = np.diff(uses.ids, prepend=-1) != 0
    documents = np.cumsum(opens_document) - 1
    # A chain is all the uses of one token in one document, which lie together.
    first = (np.diff(uses.tokens, prepend=-1) != 0) | (np.diff(documents[slots], prepend=-1) != 0)
    chains = np.cumsum(first) - 1
    back = np.where(first, np.inf, np.diff(slots, prepend=0))
    ahead = np.roll(back, -1)
    count = np.bincount(chains)[chains]
    is_subject = opens_document[slots[first]][chains] & ~first  # The first sentence has it too.

    facts = np.stack([back**-0.5, ahead**-0.5, np.log(count) / 3, is_subject], axis=-1)
    positions = opening_positions(uses.bags)
    keys = np.append(uses.bags.indices, 0)[positions].astype(np.int64) * n + np.arange(n)[:, None]
    opening_uses = np.where(positions < 0, -1, np.searchsorted(uses.keys, keys))
    of_openings = np.pad(facts, ((0, 1), (0, 0)))[opening_uses]

    # The share of the document that has the token, shrunk as if five more sentences lacked it.
    spread = (count - 1) / (np.bincount(documents)[documents[slots]] + 5)
    locality = count**-0.5  # A token that is everywhere says little of any one gap.
    terms = {
        "names the subject": is_subject,
        "is widespread": 5 * spread,  # Few shares pass a fifth,
        "is a widespread subject": 10 * spread * is_subject,  # and fewer tokens are both.
        "returns to the subject": is_subject & (back > 3),
        "is in the sentence before": locality * (back == 1),
        "is in the sentence after": locality * (ahead == 1),
        "was used lately": locality * (back <= _NEAR),
        "is used soon": locality * (ahead <= _NEAR),
        "starts a run": (back > _FAR) & (ahead <= _NEAR),
        "ends a run": (ahead > _FAR) & (back <= _NEAR),
    }
    weights = rarities[uses.tokens]
    sums = np.stack([np.bincount(slots, term * weights, n) for term in terms.values()], axis=-1)
    return of_openings.astype(np.float32), np.log1p(sums, dtype=np.float32)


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
