"""The base of the methods that train the encoder itself, on pairs of its inputs."""

import abc
import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray
from tqdm.auto import tqdm

from seg_jax.data.document import Document
from seg_jax.encoders import pretrained
from seg_jax.encoders.tokenization import Tokens
from seg_jax.methods import pair_batches
from seg_jax.methods.base import Method, Output
from seg_jax.methods.pair_batches import Batch, Pairs
from seg_jax.runtime.parallel import Scalar, Tree


@dataclasses.dataclass
class Tokenized:
    """The encoder's inputs for all the documents end to end, and where each document's begin."""

    documents: Sequence[Document]
    tokens: list[Tokens]
    starts: list[int]
    pairs_per_tray: float | None = None


def neighbours(n: int) -> Pairs:
    return np.stack([np.arange(n - 1), np.arange(1, n)], axis=-1)


class PairMethod(Method[Tokenized]):
    """A subclass says which pairs to train on, what each one's loss is, and how to predict."""

    def encoder_inputs(self, sentences: list[Tokens]) -> list[Tokens]:
        """What the encoder reads of one document."""
        return sentences

    @abc.abstractmethod
    def examples(
        self, document: Document, random: np.random.Generator
    ) -> Iterator[tuple[Pairs, Batch]]:
        """Runs of pairs with their labels. A run is kept together, and the runs are shuffled."""

    @abc.abstractmethod
    def pair_losses(
        self, params: Tree, vectors: Float[Array, "trays pairs 2 d"], batch: Tree
    ) -> Float[Array, "trays pairs"]:
        """The loss of each pair, from its two vectors and its labels in `batch`."""

    @abc.abstractmethod
    def read(self, head: Tree, document: Document, vectors: Float[np.ndarray, "n d"]) -> Output:
        """A document's prediction, from the vectors of its inputs and the `head` parameters."""

    def prepare(self, documents: Sequence[Document]) -> Tokenized:
        found = iter(
            self.encoder.tokenize([s for document in documents for s in document.sentences])
        )
        inputs = [self.encoder_inputs(list(itertools.islice(found, len(d)))) for d in documents]
        starts = list(itertools.accumulate(map(len, inputs), initial=0))
        return Tokenized(documents, [tokens for own in inputs for tokens in own], starts)

    def init(self, key: PRNGKeyArray) -> Tree:
        return {"encoder": pretrained.load_params(self.encoder.folder, self.encoder.module)}

    def _sample(self, inputs: Tokenized, random: np.random.Generator) -> tuple[Pairs, Batch]:
        runs = [
            (pairs + start, labels)
            for document, start in zip(inputs.documents, inputs.starts, strict=False)
            for pairs, labels in self.examples(document, random)
        ]
        pairs, labels = zip(*(runs[index] for index in random.permutation(len(runs))), strict=True)
        return np.concatenate(pairs), {
            name: np.concatenate([x[name] for x in labels]) for name in labels[0]
        }

    def batches(
        self, inputs: Tokenized, batch_size: int, random: np.random.Generator
    ) -> tuple[int, Iterator[Batch]]:
        length = self.encoder.max_tokens + self.encoder.max_tokens % 2
        if inputs.pairs_per_tray is None:
            # From a fixed draw, so that the shape is the same in every epoch, and after a resume.
            pairs, _ = self._sample(inputs, np.random.default_rng(0))
            inputs.pairs_per_tray = pair_batches.pairs_per_tray(
                inputs.tokens, pairs[:20_000], length
            )
        trays = max(1, round(batch_size / inputs.pairs_per_tray))
        return pair_batches.batches(
            inputs.tokens,
            *self._sample(inputs, random),
            length=length,
            trays_per_batch=trays,
            random=random,
        )

    def loss(self, params: Tree, batch: Tree, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
        trays, _, length = batch["ids"].shape
        rows = batch["tokens"].reshape(-1, length, 2), batch["ids"].reshape(-1, length)
        pooled = self.encoder.apply(params["encoder"], rows, key)
        vectors = pooled.reshape(trays, -1, pooled.shape[-1])[
            jnp.arange(trays)[:, None, None], batch["slots"]
        ]
        # An empty tray has no vector to point at, and junk there would make the gradient NaN.
        vectors = jnp.where(batch["real"][..., None, None], vectors, 1)
        losses = self.pair_losses(params, vectors, batch)
        return losses.sum(where=batch["real"]), batch["real"].sum(dtype=losses.dtype)

    def predict(self, params: Tree, inputs: Tokenized) -> list[Output]:
        with tqdm(desc="Encoding", total=len(inputs.tokens), leave=False, disable=None) as bar:
            vectors = self.encoder.encode_tokens(params["encoder"], inputs.tokens, bar.update)
        parts = zip(inputs.documents, np.split(vectors, inputs.starts[1:-1]), strict=True)
        return [self.read(params.get("head"), document, own) for document, own in parts]
