"""How a document comes back to its tokens.

A section tends to open by naming the document's subject again, or with words that the next few
sentences take up. One that goes on uses the words of the last few.
"""

import numpy as np
from jaxtyping import Float, Int

from seg_jax.encoders.static import Bags
from seg_jax.methods import cues

OF_TOKEN, OF_SENTENCE = 4, 10


def mentions(
    bags: Bags, ids: Int[np.ndarray, " n"], rarities: Float[np.ndarray, " vocabulary"]
) -> tuple[Float[np.ndarray, "n opening 4"], Float[np.ndarray, "n 10"]]:
    """Facts about each of a sentence's opening tokens, and sums over all its different tokens.

    Args:
        bags: The sentences. Each run with one id is a document.
        ids: For each sentence.
        rarities: What each token counts for in the sums.
    """
    n = len(ids)
    opens = np.diff(ids, prepend=-1) != 0
    documents = np.cumsum(opens) - 1
    owners = np.repeat(np.arange(n), np.diff(bags.indptr))
    # A use is a token in a sentence. In this order, its uses in one document lie together.
    keys, uses = np.unique(bags.indices.astype(np.int64) * n + owners, return_inverse=True)
    tokens, owners = np.divmod(keys, n)
    first = (np.diff(tokens, prepend=-1) != 0) | (np.diff(documents[owners], prepend=-1) != 0)
    chains = np.cumsum(first) - 1
    back = np.where(first, np.inf, np.diff(owners, prepend=0))
    ahead = np.roll(back, -1)
    count = np.bincount(chains)[chains]
    subject = opens[owners[first]][chains] & ~first  # The document's first sentence has it too.

    facts = np.stack([back**-0.5, ahead**-0.5, np.log(count) / 3, subject], axis=-1)
    of_openings = np.pad(facts, ((0, 1), (0, 0)))[np.append(uses, -1)[cues.opening_places(bags)]]

    spread, local = (count - 1) / (np.bincount(documents)[documents[owners]] + 5), count**-0.5
    terms = [
        subject,
        5 * spread,
        10 * spread * subject,
        subject & (back > 3),
        local * (back == 1),
        local * (ahead == 1),
        local * (back <= 4),
        local * (ahead <= 4),
        (back > 8) & (ahead <= 4),
        (ahead > 8) & (back <= 4),
    ]
    weights = rarities[tokens]
    sums = np.stack([np.bincount(owners, term * weights, n) for term in terms], axis=-1)
    return of_openings.astype(np.float32), np.log1p(sums, dtype=np.float32)
