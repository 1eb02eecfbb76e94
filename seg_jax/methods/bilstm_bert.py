"""BiLSTM+BERT (Xing et al. 2020): word and sentence vectors, with a coherence task."""

from collections.abc import Mapping, Sequence
from typing import Any

from jaxtyping import Array, PRNGKeyArray

from seg_jax.data.document import Document
from seg_jax.methods.base import SEARCHED_THRESHOLDS
from seg_jax.methods.documents import Arrays, Batch, DocumentMethod, head_defaults
from seg_jax.methods.words import HierarchicalMethod
from seg_jax.models.bilstm_bert import BiLSTMBert
from seg_jax.runtime.parallel import Scalar


class BiLSTMBertMethod(HierarchicalMethod):
    head_type = BiLSTMBert
    head_inputs = ("words", "owners", "sentences", "ids")
    defaults = head_defaults(BiLSTMBert) | {"coherence_weight": 0.2, "word_vectors": ""}
    thresholds = SEARCHED_THRESHOLDS

    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        super().__init__(model, encoder)
        self.uses_encoder = True

    def features(self, documents: Sequence[Document]) -> Arrays:
        return DocumentMethod.features(self, documents)

    def blank_features(self) -> dict[str, Array]:
        return {**super().blank_features(), **DocumentMethod.blank_features(self)}

    def losses(self, found: Any, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        (boundary, coherence), weight = found, self.model["coherence_weight"]
        main, count = super().losses(boundary, batch, key)
        # Two neighbours are coherent exactly where there is no boundary.
        auxiliary, _ = super().losses(-coherence, batch, key)
        return (1 - weight) * main + weight * auxiliary, count

    def outputs(self, found: Any) -> dict[str, Array]:
        return super().outputs(found[0])
