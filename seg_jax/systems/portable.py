"""The system of `any_genre`. It trains in JAX, and predicts in NumPy, as users will run it."""

import collections
import dataclasses
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from seg_jax.batching.pools import Pools
from seg_jax.batching.retelling import Retelling, Style, Telling
from seg_jax.batching.rows import Batch, Indices, Sentences
from seg_jax.decoding.output import Output
from seg_jax.decoding.threshold import SEARCHED_THRESHOLDS
from seg_jax.features.base import Statistics
from seg_jax.models.any_genre import AnyGenreHead
from seg_jax.portable import prediction
from seg_jax.portable.cues import CUES, OPENING_WIDTH, Inputs
from seg_jax.portable.recurrence import OPENING, Uses
from seg_jax.portable.tokens import VOCABULARY, WIDTH
from seg_jax.runtime.parallel import Scalar, Tree
from seg_jax.systems.base import Trainable
from seg_jax.systems.losses import cross_entropy, real_gaps


def _written(sentences: Sentences) -> list[Telling]:
    return [Telling.of(document, Style.WRITTEN) for document in sentences.documents]


def _gap_weights(sentences: Sentences) -> Float[np.ndarray, " documents"]:
    """More for a short document, since P_k counts each alike. Every source's mean is 1."""
    lengths = np.array(sentences.lengths)
    weights = lengths.clip(16, 1024) ** -0.5
    sources = np.unique([d.source or "" for d in sentences.documents], return_inverse=True)[1]
    return (
        weights * (np.bincount(sources, lengths) / np.bincount(sources, weights * lengths))[sources]
    )


def window_losses(
    logits: Float[Array, "rows gaps"],
    is_boundary: Bool[Array, "rows gaps"],
    is_real: Bool[Array, "rows gaps"],
    k: Int[Array, "rows gaps"],
) -> Float[Array, "rows gaps"]:
    """For the k gaps from each, the cross-entropy of their holding a boundary, as P_k asks it.

    The probability is the one that the decoder `expected_pk` works out. A window that leaves its
    document or its row has no loss.
    """
    gaps = logits.shape[1]
    ends = jnp.arange(gaps) + k

    def sums(values: Array) -> Array:
        totals = jnp.pad(values.cumsum(axis=1), ((0, 0), (1, 0)))
        return jnp.take_along_axis(totals, jnp.minimum(ends, gaps), axis=1) - totals[:, :-1]

    surprise = jnp.maximum(sums(jax.nn.softplus(logits) * is_real), 0) + 1e-4  # -log P(none)
    losses = jnp.where(sums(is_boundary) > 0, -jnp.log(-jnp.expm1(-surprise)), surprise)
    return jnp.where(sums(is_real) == k, losses, 0)


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The options of the method that shape its training. docs/methods.md explains them."""

    restyle: float
    rearrange: float
    token_dropout: float
    told: float
    window_weight: float
    level_weight: float


class PortableSystem(Trainable):
    """An `AnyGenreHead` on the shipped token table. `train.batch_size` counts its rows."""

    averages = True
    thresholds = SEARCHED_THRESHOLDS

    def __init__(self, head: AnyGenreHead, recipe: Recipe, pk_thresholds: Sequence[float]) -> None:
        super().__init__()
        self.head, self._recipe, self.pk_thresholds = head, recipe, pk_thresholds

    def fit(self, sentences: Sentences, seed: int) -> Statistics:
        """A token is as common as it is in the source and language that use it most."""
        groups = collections.defaultdict(list)
        for document, telling in zip(sentences.documents, sentences.once(_written), strict=True):
            groups[document.source, document.language].append(telling.tokens)
        shares = np.zeros(VOCABULARY)
        for group in groups.values():
            uses = [Uses.of(tokens, np.ones(len(tokens), int)).tokens for tokens in group]
            by_document = [np.unique(tokens, return_counts=True) for tokens in uses]
            tokens, counts = map(np.concatenate, zip(*by_document, strict=True))
            # What only a few documents use is their subject, and not their language.
            spread = np.bincount(tokens, minlength=VOCABULARY) / (len(group) + 2)
            own = np.bincount(tokens, counts, VOCABULARY) / (sum(map(len, group)) + 200)
            shares = np.maximum(shares, own * np.minimum(2 * spread, 1) ** 0.5)
        return {"rarities": (-1.5 * (np.log(shares + 1e-5) + 3)).clip(0).round().astype(np.uint8)}

    def prepare(self, sentences: Sentences) -> Sentences:
        sentences.once(_written)
        return sentences

    def _init(self, key: PRNGKeyArray) -> Tree:
        inputs = (jnp.zeros((1, 2, *s)) for s in ([WIDTH], [OPENING, OPENING_WIDTH], [CUES]))
        return self.head.init(key, *inputs, jnp.ones((1, 2), jnp.int32), train=False)["params"]

    def init(self, key: PRNGKeyArray) -> Tree:
        return jax.jit(self._init)(key)

    def shapes(self) -> Tree:
        return jax.eval_shape(lambda: self._init(jax.random.key(0)))

    def _pools(self, sentences: Sentences) -> Pools:
        recipe, written = self._recipe, sentences.once(_written)
        return Pools(
            Retelling(sentences.documents, written, recipe.restyle, recipe.rearrange),
            self.statistics["rarities"],
            sentences.lengths,
            _gap_weights(sentences),
            recipe.told,
            recipe.token_dropout,
        )

    def batches(
        self, inputs: Sentences, drawn: Indices, batch_size: int, random: np.random.Generator
    ) -> list[Callable[[], Batch]]:
        return inputs.once(self._pools).plan(drawn, batch_size, random)

    def loss(
        self, params: Tree, constants: Tree, batch: Tree, key: PRNGKeyArray
    ) -> tuple[Scalar, Scalar]:
        inputs = (batch[name] for name in (*Inputs._fields, "document_ids"))
        logits: Tree = self.head.apply(
            {"params": params}, *inputs, train=True, rngs={"dropout": key}
        )
        levels, has_levels, k, weights = (
            batch[name][:, :-1] for name in ("levels", "has_levels", "k", "weights")
        )
        is_real, is_boundary = real_gaps(batch), levels > 0
        # Each gap lies in k windows, which would let long segments drown out the rest.
        windows = window_losses(logits[..., 0], is_boundary, is_real, k) / jnp.sqrt(k.clip(1))
        of_level = cross_entropy(logits[..., 1], levels == 1) * (is_boundary & has_levels)
        losses = cross_entropy(logits[..., 0], is_boundary)
        losses += self._recipe.window_weight * windows + self._recipe.level_weight * of_level
        return (weights * losses).sum(where=is_real), is_real.sum(dtype=losses.dtype)

    def predict(self, params: Tree, inputs: Sentences) -> list[Output]:
        tokens = [telling.tokens for telling in inputs.once(_written)]
        wanted = [document.wanted_segments for document in inputs.documents]
        params, rarities = jax.device_get(params), self.statistics["rarities"]
        return prediction.predict(params, rarities, tokens, wanted)
