"""The baseline that never cuts: NoPred in Ghinassi et al. 2023."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from seg_jax.config.fields import check_field
from seg_jax.data.document import Document
from seg_jax.methods.base import Method, Probabilities
from seg_jax.parallel import Scalar, Tree


class NoBoundaries(Method[Sequence[Document]]):
    """Has no parameters and no encoder, so its epochs are empty."""

    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        for field in model:
            check_field(f"model.{field}", ())
        self.settings = {"model": {}, "encoder": {}}

    def prepare(self, documents: Sequence[Document]) -> Sequence[Document]:
        return documents

    def init(self, key: PRNGKeyArray) -> Tree:
        return {}

    def batches(
        self, inputs: Sequence[Document], batch_size: int, random: np.random.Generator
    ) -> tuple[int, Iterator[Tree]]:
        return 0, iter(())

    def loss(self, params: Tree, batch: Tree, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        return jnp.zeros(()), jnp.zeros(())

    def predict(self, params: Tree, inputs: Sequence[Document]) -> list[Probabilities]:
        return [np.zeros(len(document) - 1, np.float32) for document in inputs]
