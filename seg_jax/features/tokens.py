"""The tokens of a batch's sentences, in the forms that several features share."""

import numpy as np
from jaxtyping import Bool, Int

from seg_jax.batching.rows import Indices, Rows, Sentences
from seg_jax.encoders.source import EncoderSource
from seg_jax.encoders.static import Bags, StaticEncoder
from seg_jax.features.base import Feature
from seg_jax.portable.recurrence import Uses


def select(bags: Bags, indices: Indices, wanted: Bool[np.ndarray, " indices"]) -> Bags:
    """The tokens of the chosen sentences, with an empty row for each that is not wanted."""
    chosen = bags[indices[wanted]]
    starts = chosen.indptr[np.cumulative_sum(wanted, include_initial=True)]
    return Bags((chosen.data, chosen.indices, starts), (len(indices), bags.shape[1]))


class BatchTokens:
    """A split's tokens, and each batch's share of them."""

    def __init__(self, sentences: Sentences, encoder: StaticEncoder) -> None:
        self.bags = encoder.tokenize(s for d in sentences.documents for s in d.sentences)
        self._counts = np.diff(self.bags.indptr).astype(np.int32)

    def counts(self, rows: Rows) -> Int[np.ndarray, "all_rows n"]:
        """The number of tokens in each slot, in every process's rows."""
        return np.where(rows.all_ids > 0, self._counts[rows.all_indices], 0)

    def local(self, rows: Rows) -> Bags:
        """The tokens of this process's slots."""
        return select(self.bags, rows.indices.ravel(), rows.ids.ravel() > 0)

    def uses(self, rows: Rows) -> Uses:
        """The token uses of the documents in this process's rows, even in another's rows."""
        ids = rows.all_ids.ravel()
        wanted = (ids > 0) & np.isin(ids, rows.ids)
        return Uses.of(select(self.bags, rows.all_indices.ravel(), wanted), ids)


def local_part(values: np.ndarray, rows: Rows) -> np.ndarray:
    """This process's rows, of an array with a value for every slot of the batch."""
    return values.reshape(*rows.all_ids.shape, *values.shape[1:])[rows.local]


class TokenFeature(Feature):
    """A feature of the encoder's tokens, which may look them up in its table on the device."""

    def __init__(self, encoder: EncoderSource) -> None:
        self._encoder = encoder.static

    def _tokens(self, sentences: Sentences) -> BatchTokens:
        return sentences.once(BatchTokens, self._encoder)

    def tables(self) -> dict[str, np.ndarray]:
        return {"token_table": self._encoder.table}
