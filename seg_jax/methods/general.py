"""The shipped model's method: `fast`, with what it needs for documents on any subject."""

import dataclasses
import functools
import logging
from collections.abc import Sequence
from typing import Any, ClassVar

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import optax
import scipy.sparse
from jaxtyping import Array, Float, Int

from seg_jax.data.document import Document
from seg_jax.methods import cues, headings, mentions
from seg_jax.methods.cue_lstm import Fast, Places, Sentences
from seg_jax.methods.documents import Batch, head_defaults
from seg_jax.models.general import GeneralHead
from seg_jax.runtime.parallel import Scalar, Tree

logger = logging.getLogger(__name__)


def centres(
    vectors: Float[np.ndarray, "n d"], ids: Int[np.ndarray, " n"]
) -> Float[np.ndarray, "n d"]:
    """For each sentence, the mean of its document, shrunk as if that had two more of zeros."""
    starts = np.append(np.flatnonzero(np.diff(ids, prepend=-1)), len(ids))
    sizes = np.diff(starts)
    shares = np.repeat(1 / (sizes + 2), sizes).astype(np.float32)
    means = scipy.sparse.csr_array((shares, np.arange(len(ids)), starts)) @ vectors
    return np.repeat(means, sizes, axis=0)


class General(Fast):
    """Its cues compare a sentence with its whole document, so a batch keeps documents together."""

    defaults: ClassVar[dict[str, Any]] = {
        **Fast.defaults,
        **head_defaults(GeneralHead),
        "heading_weight": 0.1,
        "shuffle": 0.3,
        "token_dropout": 0.25,
        "topic_weight": 0.0,
    }
    # On validation, P_k is flat from 0.4 to 0.55. On other kinds of text the heads are less sure,
    # and the higher of those cut too seldom, so chance must not pick one.
    thresholds = tuple(threshold for threshold in Fast.thresholds if threshold <= 0.45)
    scatters = False

    @functools.cached_property
    def head(self) -> nn.Module:
        sizes = {key: self.model[key] for key in head_defaults(GeneralHead)}
        return GeneralHead(len(self.learned["topics"]), len(self.learned["words"]), **sizes)

    @functools.cached_property
    def _rarities(self) -> Float[np.ndarray, " vocabulary"]:
        return np.array([int(digit, 16) for digit in self.learned["rarities"]]) / 6

    def study(self, documents: Sequence[Document]) -> None:
        super().study(documents)
        weight = self.model["heading_weight"]
        self.learned["words"] = headings.commonest_words(documents) if weight else []
        if weight and not self.learned["words"]:
            logger.info("The training documents have no headings, so the heading loss is dropped.")

    def prepare(self, documents: Sequence[Document]) -> Sentences:
        shares = headings.word_shares(documents, self.learned["words"])
        return dataclasses.replace(super().prepare(documents), heading_words=shares)

    def calibrate(self, inputs: Sentences) -> None:
        """A token's rarity is a hex digit: 0 if one sentence in 20 has it, and 13 if none does."""
        super().calibrate(inputs)
        uses = np.bincount(inputs.bags.indices, minlength=len(self.static.table))
        rarities = (-1.5 * (np.log(uses / inputs.starts[-1] + 1e-5) + 3)).clip(0).round()
        self.learned["rarities"] = "".join(f"{rarity:x}" for rarity in rarities.astype(int))
        vars(self).pop("_rarities", None)

    def shapes(self) -> Tree:
        if len(self._rarities) != len(self.static.table):
            raise ValueError("the tokens' rarities")
        return super().shapes()

    def features(
        self, inputs: Sentences, flat: Places, ids: Places, random: np.random.Generator | None
    ) -> dict[str, np.ndarray]:
        arrays = super().features(inputs, flat, ids, random)
        tokens, sums = mentions.mentions(inputs.bags_at(flat, ids > 0), ids, self._rarities)
        arrays |= {
            "centres": centres(arrays["sentences"], ids),
            # Both about as large as the standardised vectors' entries.
            "opening_mentions": 2 * tokens,
            "mentions": 1.5 * sums - 1,
        }
        if random:
            arrays["heading_words"] = inputs.heading_words[flat].toarray()
        return arrays

    def input_shapes(self) -> dict[str, tuple[int, ...]]:
        shapes = super().input_shapes()
        return shapes | {
            "centres": shapes["sentences"],
            "opening_mentions": (cues.OPENING, mentions.OF_TOKEN),
            "mentions": (mentions.OF_SENTENCE,),
        }

    def head_inputs(self, batch: Batch) -> tuple[Array, ...]:
        openings = jnp.concatenate([batch["openings"], batch["opening_mentions"]], axis=-1)
        found = jnp.concatenate([batch["length"], batch["repeats"], batch["mentions"]], axis=-1)
        return batch["sentences"], batch["centres"], openings, found, batch["ids"]

    def losses(self, found: Any, batch: Batch) -> tuple[Scalar, Scalar]:
        total, count = super().losses(found, batch)
        if self.learned["words"]:
            each = optax.softmax_cross_entropy(found[2], batch["heading_words"]).mean(axis=0)
            total += self.model["heading_weight"] * each.sum(where=batch["ids"] > 0)
        return total, count
