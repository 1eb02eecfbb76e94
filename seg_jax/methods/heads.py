"""The methods of Ghinassi et al. 2023: a head that reads a document's sentence vectors."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import flax.linen as nn

from seg_jax.data.document import Document
from seg_jax.errors import InputError
from seg_jax.methods.base import SEARCHED_THRESHOLDS
from seg_jax.methods.documents import DocumentMethod, head_defaults
from seg_jax.models.bilstm import BiLSTM
from seg_jax.models.dot_bilstm import DotBiLSTM
from seg_jax.models.local_transformer import LocalTransformer
from seg_jax.models.transformer import Transformer


class BiLSTMMethod(DocumentMethod):
    head_type = BiLSTM
    defaults = head_defaults(BiLSTM)
    thresholds = SEARCHED_THRESHOLDS


class DotBiLSTMMethod(DocumentMethod):
    head_type = DotBiLSTM
    defaults = head_defaults(DotBiLSTM)
    thresholds = SEARCHED_THRESHOLDS


class LocalTransformerMethod(DocumentMethod):
    head_type: ClassVar[type[nn.Module]] = LocalTransformer
    defaults = head_defaults(LocalTransformer)

    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        super().__init__(model, encoder)
        width = sum(array.shape[-1] for array in self.blank_features().values())
        if width % self.model["heads"]:
            raise InputError(
                f"model.heads is {self.model['heads']}, but must divide the input's width, {width}."
            )


class TransformerMethod(LocalTransformerMethod):
    head_type: ClassVar[type[nn.Module]] = Transformer
    defaults = head_defaults(Transformer)

    def check(self, documents: Sequence[Document]) -> None:
        if len(longest := max(documents, key=len)) > self.model["max_sentences"]:
            raise InputError(
                f"Document {longest.id!r} has {len(longest)} sentences, and this Transformer takes "
                f"{self.model['max_sentences']}. Train configs/local_transformer.py, which takes "
                "any length, or train with a larger model.max_sentences."
            )
