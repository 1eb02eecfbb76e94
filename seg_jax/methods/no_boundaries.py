"""The baseline that never cuts: NoPred in Ghinassi et al. 2023."""

from collections.abc import Sequence

import numpy as np

from seg_jax.data.document import Document
from seg_jax.methods.base import Method, Output
from seg_jax.runtime.parallel import Tree


class NoBoundaries(Method[Sequence[Document]]):
    uses_encoder = False

    def prepare(self, documents: Sequence[Document]) -> Sequence[Document]:
        return documents

    def predict(self, params: Tree, inputs: Sequence[Document]) -> list[Output]:
        return [Output(np.zeros(len(document) - 1, np.float32)) for document in inputs]
