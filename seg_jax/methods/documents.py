"""The base of the methods in which a Flax head reads whole documents, packed in rows."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, PRNGKeyArray

from seg_jax.data.document import Document
from seg_jax.encoders import cache
from seg_jax.methods import losses
from seg_jax.methods.base import Method, Output
from seg_jax.metrics.segmentations import boundaries
from seg_jax.runtime import hosts, packing, parallel
from seg_jax.runtime.parallel import Scalar, Tree

Batch = dict[str, Any]
Arrays = dict[str, Sequence[np.ndarray]]


class OnDemand(Sequence[np.ndarray]):
    """An array for each item, made when it is asked for, since all at once would fill memory."""

    def __init__(self, make: Callable[[Any], np.ndarray], items: Sequence[Any]) -> None:
        self._make, self._items = make, items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._make(self._items[index])


@dataclasses.dataclass(frozen=True)
class Prepared:
    """For each document: its number of sentences, the places that it takes in a row, its arrays."""

    lengths: list[int]
    sizes: list[int]
    arrays: Arrays


def head_defaults(head_type: type[nn.Module]) -> dict[str, Any]:
    """The fields of a Flax module that a config may set."""
    hidden = ("name", "parent", "topics", "words")
    return {f.name: f.default for f in dataclasses.fields(head_type) if f.name not in hidden}


def gaps(batch: Batch) -> Bool[Array, "rows n-1"]:
    """True between two sentences of one document."""
    ids = batch["ids"]
    return (ids[:, :-1] == ids[:, 1:]) & (ids[:, 1:] > 0)


class DocumentMethod(Method[Prepared]):
    """As it stands, a head on frozen sentence vectors, with cross-entropy over the gaps.

    A batch has the arrays of `features`, and for each sentence its document's number (`ids`),
    whether it ends a segment (`ends`) and its topic label (`topics`).

    Attributes:
        head_type: The Flax module. It gets the number of topics too, if the method needs them.
        head_inputs: The arrays of a batch that it is called with.
        per_place: How many sentences one place in a row has room for.
    """

    head_type: ClassVar[type[nn.Module]]
    head_inputs: ClassVar[tuple[str, ...]] = ("sentences", "ids")
    per_place: ClassVar[int] = 1

    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        super().__init__(model, encoder)
        self._predict_rows = parallel.map_rows(
            lambda params, batch: self.outputs(self._apply(params, batch))
        )

    @functools.cached_property
    def head(self) -> nn.Module:
        topics = {"topics": len(self.learned["topics"])} if self.needs_topics else {}
        return self.head_type(
            **{key: self.model[key] for key in head_defaults(self.head_type)}, **topics
        )

    def features(self, documents: Sequence[Document]) -> Arrays:
        """The head's inputs, each with an array for every document."""
        return {"sentences": cache.document_vectors(self.encoder, documents)}

    def blank_features(self) -> dict[str, Array]:
        """A batch of one row of two sentences, which gives the parameters their shapes."""
        return {"sentences": jnp.zeros((1, 2, self.encoder.module.hidden))}

    def losses(self, found: Any, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        """The loss of what the head has `found`, as a sum and a count."""
        each = losses.binary(found, batch["ends"][:, :-1])
        return each.sum(where=gaps(batch)), gaps(batch).sum(dtype=each.dtype)

    def outputs(self, found: Any) -> dict[str, Array]:
        """What prediction keeps of the head's result, with a value for each sentence."""
        return {"probabilities": jnp.pad(jax.nn.sigmoid(found), ((0, 0), (0, 1)))}

    def read(self, outputs: dict[str, np.ndarray]) -> Output:
        """Turns one document's part of `outputs` into its prediction."""
        topics = self.topic_names(outputs["topics"]) if "topics" in outputs else None
        return Output(outputs["probabilities"][:-1], topics)

    def prepare(self, documents: Sequence[Document]) -> Prepared:
        lengths = [len(document) for document in documents]
        labels = {
            "ends": [boundaries([document.segments]) for document in documents],
            "topics": [self.topic_labels(document) for document in documents],
        }
        return Prepared(lengths, lengths, {**self.features(documents), **labels})

    def collate(self, inputs: Prepared, layout: packing.Layout) -> Batch:
        return {"ids": layout.ids(), **{k: layout.gather(v) for k, v in inputs.arrays.items()}}

    def _apply(self, params: Tree, batch: Batch, key: PRNGKeyArray | None = None) -> Any:
        rngs = {} if key is None else {"dropout": key}
        arguments = (batch[name] for name in self.head_inputs)
        return self.head.apply({"params": params}, *arguments, train=bool(rngs), rngs=rngs)

    def init(self, key: PRNGKeyArray) -> Tree:
        batch = {"ids": jnp.ones((1, 2), jnp.int32), **self.blank_features()}
        init = jax.jit(functools.partial(self.head.init, train=False))
        return init(key, *(batch[name] for name in self.head_inputs))["params"]

    def batches(
        self, inputs: Prepared, batch_size: int, random: np.random.Generator
    ) -> tuple[int, Iterator[Batch]]:
        # The shapes follow from the corpus alone, so no later epoch brings a new one.
        sizes = inputs.sizes
        layouts = packing.pack(
            sizes,
            random.permutation(len(sizes)).tolist(),
            row_length=max(2, 1 << (int(np.quantile(sizes, 0.75)) - 1).bit_length()),
            places=min(batch_size, len(sizes)) * sum(sizes) // len(sizes),
        )
        order = random.permutation(len(layouts))
        own = (layouts[index].within(parallel.own_rows(layouts[index].rows)) for index in order)
        return len(layouts), (self.collate(inputs, layout) for layout in own)

    def loss(self, params: Tree, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        return self.losses(self._apply(params, batch, key), batch, jax.random.fold_in(key, 0))

    def predict(self, params: Tree, inputs: Prepared) -> list[Output]:
        layouts = packing.pack(
            inputs.sizes,
            row_length=128 if self.per_place == 1 else 64,
            places=1024 // self.per_place * jax.local_device_count(),
        )
        mine = hosts.share(layouts)
        batches = (self.collate(inputs, layout) for layout in mine)
        parts: list[list[Any]] = []
        for layout, rows in zip(mine, self._predict_rows(params, batches), strict=True):
            for index, row, places in layout.slots:
                first = places.start * self.per_place
                own = slice(first, first + inputs.lengths[index])
                parts.append([index, {name: array[row, own] for name, array in rows.items()}])
        found = {index: self.read(arrays) for part in hosts.gather(parts) for index, arrays in part}
        return [found[index] for index in range(len(found))]
