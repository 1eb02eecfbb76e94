"""The methods of Ghinassi et al. 2023: a head that reads a document's sentence vectors."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from seg_jax import packing, parallel
from seg_jax.config.fields import check_field
from seg_jax.data.document import Document
from seg_jax.encoders import cache
from seg_jax.encoders.sentence_encoder import SentenceEncoder
from seg_jax.errors import InputError
from seg_jax.methods.base import Method, Probabilities
from seg_jax.metrics.segmentations import boundaries
from seg_jax.models.bilstm import BiLSTM
from seg_jax.models.dot_bilstm import DotBiLSTM
from seg_jax.models.local_transformer import LocalTransformer
from seg_jax.models.transformer import Transformer
from seg_jax.parallel import Scalar, Tree

_PREDICTION_ROW = 128
_PREDICTION_PLACES = 1024


@dataclasses.dataclass(frozen=True)
class Encoded:
    """For each document, its sentence vectors and which of its sentences end a segment."""

    vectors: Sequence[cache.Vectors]
    ends: Sequence[Bool[np.ndarray, " n"]]

    @functools.cached_property
    def lengths(self) -> list[int]:
        return [len(vectors) for vectors in self.vectors]


class HeadMethod(Method[Encoded]):
    """Trains `head_type` on frozen sentence vectors, with cross-entropy over the gaps."""

    head_type: ClassVar[type[nn.Module]]

    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        fields = [
            f.name for f in dataclasses.fields(self.head_type) if f.name not in ("name", "parent")
        ]
        for field in model:
            check_field(f"model.{field}", [f"model.{name}" for name in fields])
        self.head = self.head_type(**model)
        name = encoder["name"]
        options = {key: encoder[key] for key in ("revision", "pooling", "max_tokens", "dtype")}
        self.encoder = SentenceEncoder(name, **options)
        self.settings = {
            "model": {field: getattr(self.head, field) for field in fields},
            "encoder": {"name": name, "revision": self.encoder.revision, **self.encoder.identity},
        }
        self._predict_rows = parallel.map_rows(self._probabilities)

    def prepare(self, documents: Sequence[Document]) -> Encoded:
        ends = [boundaries([document.segments]) for document in documents]
        return Encoded(cache.document_vectors(self.encoder, documents), ends)

    def init(self, key: PRNGKeyArray) -> Tree:
        sentences, ids = jnp.zeros((1, 2, self.encoder.module.hidden)), jnp.ones((1, 2), jnp.int32)
        return jax.jit(functools.partial(self.head.init, train=False))(key, sentences, ids)[
            "params"
        ]

    def batches(
        self, inputs: Encoded, batch_size: int, random: np.random.Generator
    ) -> tuple[int, Iterator[Tree]]:
        # The shapes follow from the corpus alone, so no later epoch brings a new one.
        lengths = inputs.lengths
        layouts = packing.pack(
            lengths,
            random.permutation(len(lengths)).tolist(),
            row_length=max(2, 1 << (int(np.quantile(lengths, 0.75)) - 1).bit_length()),
            places=min(batch_size, len(lengths)) * sum(lengths) // len(lengths),
        )
        shuffled = (layouts[index] for index in random.permutation(len(layouts)))
        return len(layouts), (
            (layout.gather(inputs.vectors), layout.ids(), layout.gather(inputs.ends))
            for layout in shuffled
        )

    def loss(self, params: Tree, batch: Tree, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        sentences, ids, ends = batch
        logits: Any = self.head.apply(
            {"params": params}, sentences, ids, train=True, rngs={"dropout": key}
        )
        losses = optax.sigmoid_binary_cross_entropy(logits, ends[:, :-1].astype(logits.dtype))
        gaps = (ids[:, :-1] == ids[:, 1:]) & (ids[:, 1:] > 0)
        return losses.sum(where=gaps), gaps.sum(dtype=losses.dtype)

    def _probabilities(self, params: Tree, batch: Tree) -> Float[Array, "rows n"]:
        logits: Any = self.head.apply({"params": params}, *batch, train=False)
        return jnp.pad(jax.nn.sigmoid(logits), ((0, 0), (0, 1)))

    def predict(self, params: Tree, inputs: Encoded) -> list[Probabilities]:
        layouts = packing.pack(
            inputs.lengths,
            np.argsort(inputs.lengths)[::-1].tolist(),
            row_length=_PREDICTION_ROW,
            places=_PREDICTION_PLACES * jax.local_device_count(),
        )
        batches = ((layout.gather(inputs.vectors), layout.ids()) for layout in layouts)
        found: dict[int, np.ndarray] = {}
        for layout, rows in zip(layouts, self._predict_rows(params, batches), strict=True):
            found.update(layout.scatter(rows))
        return [found[index][:-1] for index in range(len(found))]


class BiLSTMMethod(HeadMethod):
    head_type: ClassVar[type[nn.Module]] = BiLSTM
    thresholds = tuple(step / 20 for step in range(1, 20))


class DotBiLSTMMethod(BiLSTMMethod):
    head_type = DotBiLSTM


class _AttentionMethod(HeadMethod):
    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        super().__init__(model, encoder)
        if (width := self.encoder.module.hidden) % self.head.heads:
            raise InputError(
                f"model.heads is {self.head.heads}, but must divide the encoder's width, {width}."
            )


class LocalTransformerMethod(_AttentionMethod):
    head_type = LocalTransformer


class TransformerMethod(_AttentionMethod):
    head_type = Transformer

    def check(self, documents: Sequence[Document], *, training: bool) -> None:
        super().check(documents, training=training)
        if len(longest := max(documents, key=len)) > self.head.max_sentences:
            raise InputError(
                f"Document {longest.id!r} has {len(longest)} sentences, and this Transformer takes "
                f"{self.head.max_sentences}. Train configs/local_transformer.py, which takes any "
                "length, or train with a larger model.max_sentences."
            )
