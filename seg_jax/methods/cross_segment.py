"""Cross-segment BERT (Lukasik et al. 2020): the encoder reads both sides of a gap at once."""

from collections.abc import Iterator
from typing import Any, ClassVar

import jax
import numpy as np
import scipy
from jaxtyping import Array, Float, PRNGKeyArray

from seg_jax.data.document import Document
from seg_jax.encoders.tokenization import Tokens
from seg_jax.methods import losses
from seg_jax.methods.base import SEARCHED_THRESHOLDS, Output
from seg_jax.methods.pair_batches import Batch, Pairs
from seg_jax.methods.pairs import PairMethod
from seg_jax.metrics.segmentations import boundaries
from seg_jax.runtime.parallel import Tree


class CrossSegment(PairMethod):
    """Has one input for each gap, so an example is that input paired with itself."""

    defaults: ClassVar[dict[str, Any]] = {"context": 2}
    thresholds = SEARCHED_THRESHOLDS

    def encoder_inputs(self, sentences: list[Tokens]) -> list[Tokens]:
        side = self.model["context"] // 2
        return [
            self.encoder.join(sentences[max(0, gap - side) : gap], sentences[gap : gap + side])
            for gap in range(1, len(sentences))
        ]

    def init(self, key: PRNGKeyArray) -> Tree:
        kernel = 0.02 * jax.random.normal(key, (self.encoder.module.hidden,))
        return {**super().init(key), "head": {"kernel": kernel, "bias": np.zeros(1, np.float32)}}

    def examples(
        self, document: Document, random: np.random.Generator
    ) -> Iterator[tuple[Pairs, Batch]]:
        ends = boundaries([document.segments])
        for gap in range(len(document) - 1):
            yield np.full((1, 2), gap), {"boundary": ends[gap : gap + 1]}

    def pair_losses(
        self, params: Tree, vectors: Float[Array, "trays pairs 2 d"], batch: Tree
    ) -> Float[Array, "trays pairs"]:
        head = params["head"]
        return losses.binary(vectors[:, :, 0] @ head["kernel"] + head["bias"], batch["boundary"])

    def read(self, head: Tree, document: Document, vectors: Float[np.ndarray, "gaps d"]) -> Output:
        return Output(
            scipy.special.expit(vectors @ np.asarray(head["kernel"]) + np.asarray(head["bias"]))
        )
