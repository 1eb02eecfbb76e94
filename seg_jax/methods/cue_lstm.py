"""Our own methods: `fast` reads an encoder's token table alone, and `best` its vectors too."""

import dataclasses
import functools
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from seg_jax.data.document import Document
from seg_jax.encoders import cache, files
from seg_jax.encoders.static import Bags, StaticEncoder
from seg_jax.methods import cues, losses
from seg_jax.methods.base import SEARCHED_THRESHOLDS, Method, Output
from seg_jax.methods.documents import Batch, gaps, head_defaults
from seg_jax.methods.peaks import by_length, gather_peaks
from seg_jax.methods.remix import remix
from seg_jax.metrics.segmentations import boundaries
from seg_jax.models.cue_lstm import CueLSTM, window_cosines
from seg_jax.runtime import hosts, packing, parallel
from seg_jax.runtime.parallel import Scalar, Tree

logger = logging.getLogger(__name__)

Places = Int[np.ndarray, " places"]
Vectors = Float[np.ndarray, "places d"]

_WINDOW, _MARGIN = 256, 32  # A longer document is predicted in overlapping windows.
_SAMPLE = 20_000  # Sentences from which the inputs are standardised.
_COMMON = 0.02  # A token that occurs more often than this, per sentence, shows no topic.


@dataclasses.dataclass(frozen=True)
class Sentences:
    """A split's sentences end to end. `starts` has each document's first, and then their number.

    Static vectors are cheap, so they are made batch by batch, and only the tokens are kept.
    """

    segments: list[tuple[int, ...]]
    starts: Int[np.ndarray, " documents_and_one"]
    bags: Bags
    ends: Bool[np.ndarray, " n"]
    topics: Int[np.ndarray, " n"]
    encoded: Sequence[np.ndarray] = ()
    heading_words: Any = None

    def bags_at(self, places: Places, wanted: Bool[np.ndarray, " places"]) -> Bags:
        """The others are empty. Padding points at the first sentence, which may be of any size."""
        found = self.bags[places[wanted]]
        starts = found.indptr[np.cumulative_sum(wanted, include_initial=True)]
        return Bags((found.data, found.indices, starts), (len(places), found.shape[1]))


def _windows(start: int, end: int) -> Iterator[tuple[range, range]]:
    """Runs of a document's sentences to read, each with the part of it to keep."""
    kept = start
    while kept < end:
        first = max(start, kept - _MARGIN)
        last = min(end, first + _WINDOW)
        stop = end if last == end else last - _MARGIN
        yield range(first, last), range(kept, stop)
        kept = stop


class Fast(Method[Sentences]):
    """An ensemble of `CueLSTM` heads, trained at once on the same batches.

    Attributes:
        views: How many vectors a sentence has, side by side.
        scatters: Whether the rows of one document may go to different batches.
    """

    defaults: ClassVar[dict[str, Any]] = {
        **head_defaults(CueLSTM),
        "members": 3,
        "length_prior": 0.0,
        "shuffle": 0.5,
        "token_dropout": 0.4,
        "topic_weight": 0.3,
    }
    thresholds = SEARCHED_THRESHOLDS
    averages = True
    views = 1
    scatters = True

    def __init__(self, model: Mapping[str, Any], encoder: Mapping[str, Any]) -> None:
        super().__init__(model, encoder)
        self._predict_rows = parallel.map_rows(self._outputs)

    @functools.cached_property
    def static(self) -> StaticEncoder:
        return StaticEncoder(self._encoder_settings["name"], self._encoder_settings["revision"])

    @functools.cached_property
    def head(self) -> nn.Module:
        sizes = {key: self.model[key] for key in head_defaults(CueLSTM)}
        return CueLSTM(len(self.learned["topics"]), **sizes)

    def settings(self) -> dict[str, Any]:
        encoder = {
            "name": self._encoder_settings["name"],
            "revision": self.static.revision,
            "sha256": files.digest(self.static.folder),
        }
        return {"model": self.model, "encoder": encoder}

    def study(self, documents: Sequence[Document]) -> None:
        topics = {topic for d in documents for topic in d.topics or () if topic}
        self.learned["topics"] = sorted(topics) if self.model["topic_weight"] else []
        if self.model["topic_weight"] and not topics:
            logger.info("The training documents have no topics, so the topic loss is dropped.")

    def prepare(self, documents: Sequence[Document]) -> Sentences:
        segments = [document.segments for document in documents]
        return Sentences(
            segments,
            np.cumsum([0, *map(len, documents)]),
            self.static.tokenize(s for document in documents for s in document.sentences),
            boundaries(segments),
            np.concatenate([self.topic_labels(document) for document in documents]),
        )

    def vectors(self, inputs: Sentences, places: Places, bags: Bags) -> Vectors:
        return self.static.vectors(bags)

    def calibrate(self, inputs: Sentences) -> None:
        places = np.arange(0, inputs.starts[-1], 1 + inputs.starts[-1] // _SAMPLE)
        bags = inputs.bags[places]
        vectors, tokens = self.vectors(inputs, places, bags), bags.indices
        # Some dimensions of MiniLM never vary.
        deviations = np.sqrt(vectors.var(axis=0) + 1e-3 * vectors.var(axis=0).mean() + 1e-12)
        self.learned |= {
            "means": vectors.mean(axis=0).tolist(),
            "deviations": deviations.tolist(),
            "token_deviation": float(self.static.table[tokens[:_SAMPLE]].std() + 1e-6),
            "common_tokens": np.flatnonzero(np.bincount(tokens) > _COMMON * len(places)).tolist(),
        }

    def shapes(self) -> Tree:
        """Loading asks for these, so it is where what `calibrate` found is checked."""
        learned, (vocabulary, width) = self.learned, self.static.table.shape
        scales = np.array([*learned["deviations"], learned["token_deviation"]], float)
        means = np.array(learned["means"], float)
        if not (
            means.shape == scales[1:].shape == (self.views * width,)
            and np.isfinite([*means, *scales]).all()
            and (scales > 0).all()
            and all(type(t) is int and 0 <= t < vocabulary for t in learned["common_tokens"])
        ):
            raise ValueError("the statistics of the inputs")
        return super().shapes()

    def collate(
        self,
        inputs: Sentences,
        places: np.ndarray,
        ids: np.ndarray,
        random: np.random.Generator | None = None,
    ) -> Batch:
        """Takes rows of places among the sentences, and of their documents' numbers."""
        arrays = self.features(inputs, places.ravel(), ids.ravel(), random)
        return {"ids": ids, **{k: v.reshape(*ids.shape, *v.shape[1:]) for k, v in arrays.items()}}

    def features(
        self, inputs: Sentences, flat: Places, ids: Places, random: np.random.Generator | None
    ) -> dict[str, np.ndarray]:
        """A row for each place. With a generator, the static vectors lack some of the tokens."""
        learned = self.learned
        # In training, little is padding, and its tokens are part of what a seed draws for.
        bags = inputs.bags[flat] if random else inputs.bags_at(flat, ids > 0)
        common = np.zeros(len(self.static.table), bool)
        common[learned["common_tokens"]] = True
        if random:
            rate = self.model["token_dropout"]
            bags.data = (random.random(bags.nnz) >= rate) / np.float32(1 - rate)
        vectors = self.vectors(inputs, flat, bags)
        vectors -= np.float32(learned["means"])
        vectors /= np.float32(learned["deviations"])
        length = np.log1p(np.diff(bags.indptr), dtype=np.float32)
        arrays = {
            "sentences": vectors,
            "openings": self.static.table.take(cues.openings(bags), axis=0),
            # Both about as large as the standardised vectors' entries.
            "length": length[:, None] - 3,
            "repeats": 2 * cues.repeats(bags, ids, common) - 1,
            "ends": inputs.ends[flat],
            "topics": inputs.topics[flat],
        }
        arrays["openings"] /= learned["token_deviation"]
        return arrays

    def head_inputs(self, batch: Batch) -> tuple[Array, ...]:
        views = jnp.split(batch["sentences"], self.views, axis=-1)
        cosines = [5 * window_cosines(view, batch["ids"]) - 1 for view in views]
        found = jnp.concatenate([batch["length"], batch["repeats"], *cosines], axis=-1)
        return batch["sentences"], batch["openings"], found, batch["ids"]

    def input_shapes(self) -> dict[str, tuple[int, ...]]:
        """Of what `head_inputs` takes from a batch, for one sentence."""
        width = self.static.table.shape[1]
        return {
            "sentences": (self.views * width,),
            "openings": (cues.OPENING, width),
            "length": (1,),
            "repeats": (cues.REPEATS,),
        }

    def init(self, key: PRNGKeyArray) -> Tree:
        shapes = self.input_shapes()

        def member(key: PRNGKeyArray) -> Tree:
            batch = {name: jnp.zeros((1, 2, *shape)) for name, shape in shapes.items()}
            inputs = self.head_inputs({**batch, "ids": jnp.ones((1, 2), jnp.int32)})
            return self.head.init(key, *inputs, train=False)["params"]

        return jax.jit(jax.vmap(member))(jax.random.split(key, self.model["members"]))

    def _apply(self, params: Tree, batch: Batch, key: PRNGKeyArray | None = None) -> Any:
        """Each member's logits of the gaps and of the topics."""
        inputs = self.head_inputs(batch)

        def member(params: Tree, key: PRNGKeyArray | None) -> Any:
            rngs = {} if key is None else {"dropout": key}
            return self.head.apply({"params": params}, *inputs, train=bool(rngs), rngs=rngs)

        keys = None if key is None else jax.random.split(key, self.model["members"])
        return jax.vmap(member)(params, keys)

    def batches(
        self, inputs: Sentences, batch_size: int, random: np.random.Generator
    ) -> tuple[int, Iterator[Batch]]:
        shuffle = self.model["shuffle"]
        places, ids = remix(inputs.segments, shuffle, batch_size, random, scatter=self.scatters)
        return len(ids), (self.collate(inputs, places[n], ids[n], random) for n in range(len(ids)))

    def loss(self, params: Tree, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        return self.losses(self._apply(params, batch, key), batch)

    def losses(self, found: Any, batch: Batch) -> tuple[Scalar, Scalar]:
        logits, topics, *_ = found
        each = jax.vmap(losses.binary, (0, None))(logits, batch["ends"][:, :-1])
        total = each.mean(axis=0).sum(where=gaps(batch))
        if self.learned["topics"]:
            each = jax.vmap(losses.topic, (0, None))(topics, batch["topics"])
            total += self.model["topic_weight"] * each.mean(axis=0).sum(where=batch["ids"] > 0)
        return total, gaps(batch).sum(dtype=total.dtype)

    def _outputs(self, params: Tree, batch: Batch) -> tuple[Array, Array]:
        """For each sentence, the probability of the gap after it, and its likeliest topic."""
        logits, topics, *_ = self._apply(params, batch)
        probabilities = jnp.pad(jax.nn.sigmoid(logits).mean(axis=0), ((0, 0), (0, 1)))
        if not self.learned["topics"]:
            return probabilities, batch["topics"]
        return probabilities, jax.nn.softmax(topics).mean(axis=0).argmax(axis=-1)

    def predict(self, params: Tree, inputs: Sentences) -> list[Output]:
        documents = list(zip(inputs.starts[:-1].tolist(), inputs.starts[1:].tolist(), strict=True))
        windows = [window for document in documents for window in _windows(*document)]
        places = [np.arange(read.start, read.stop) for read, _ in windows]
        size = 4 * _WINDOW * jax.local_device_count()
        mine = hosts.share(packing.pack(list(map(len, places)), row_length=_WINDOW, places=size))
        batches = (self.collate(inputs, layout.gather(places), layout.ids()) for layout in mine)
        found = [np.zeros(inputs.starts[-1], dtype) for dtype in (np.float32, np.int32)]
        for layout, outputs in zip(mine, self._predict_rows(params, batches), strict=True):
            for index, row, span in layout.slots:
                read, kept = windows[index]
                first = span.start + kept.start - read.start
                for flat, rows in zip(found, outputs, strict=True):
                    flat[kept.start : kept.stop] = rows[row, first : first + len(kept)]
        probabilities, topics = (np.sum(own, 0) for own in zip(*hosts.gather(found), strict=True))
        return [self.read(probabilities[a : b - 1], topics[a:b]) for a, b in documents]

    def read(self, probabilities: np.ndarray, topics: np.ndarray) -> Output:
        names = self.learned["topics"]
        found = [names[topic] for topic in topics] if names else None
        gathered, ungathered = (
            by_length(own, self.model["length_prior"])
            for own in (gather_peaks(probabilities), probabilities)
        )
        return Output(gathered, found, ungathered=ungathered)


class Best(Fast):
    """Beside each sentence's static vector, it reads the one from the whole encoder."""

    views = 2

    def settings(self) -> dict[str, Any]:
        return Method.settings(self)

    def prepare(self, documents: Sequence[Document]) -> Sentences:
        encoded = list(map(np.asarray, cache.document_vectors(self.encoder, documents)))
        return dataclasses.replace(super().prepare(documents), encoded=encoded)

    def vectors(self, inputs: Sentences, places: Places, bags: Bags) -> Vectors:
        owners = np.searchsorted(inputs.starts, places, side="right") - 1
        within = zip(owners.tolist(), (places - inputs.starts[owners]).tolist(), strict=True)
        encoded = np.array([inputs.encoded[owner][index] for owner, index in within])
        return np.concatenate([super().vectors(inputs, places, bags), encoded], axis=-1)
