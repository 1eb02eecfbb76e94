"""The two side losses of Yu et al. 2023. A batch's `sections` number each slot's section."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, PRNGKeyArray

from seg_jax.encoders.pooling import unit_length
from seg_jax.models.long_context import WindowOutputs
from seg_jax.runtime.parallel import Scalar
from seg_jax.systems.losses import Batch, real_gaps

_POSITIVES, _NEGATIVES, _TEMPERATURE = 1, 3, 0.1  # As in their code.


def structure_loss(
    outputs: WindowOutputs, batch: Batch, key: PRNGKeyArray
) -> tuple[Scalar, Scalar]:
    """Topic-aware sentence structure prediction (TSSP), on the gaps of disarrayed documents."""
    follows = jnp.diff(batch["indices"]) == 1
    labels = jnp.where(batch["is_boundary"], 0, jnp.where(follows, 1, 2))
    losses = optax.softmax_cross_entropy_with_integer_labels(outputs.structure_logits, labels)
    counted = real_gaps(batch) & batch["disarrayed"][:, 1:]
    return losses.sum(where=counted), counted.sum(dtype=losses.dtype)


def _nearest(allowed: Bool[Array, "rows n n"], count: int) -> Bool[Array, "rows n n"]:
    """For each slot, at most so many of those allowed: the nearest, and of two the earlier."""
    slots = jnp.arange(allowed.shape[-1])
    offsets = slots - slots[:, None]
    nearness = jnp.where(allowed, -abs(offsets + 0.25), -jnp.inf)
    return allowed & (nearness >= jax.lax.top_k(nearness, min(count, len(slots)))[0][..., -1:])


def contrast_loss(outputs: WindowOutputs, batch: Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
    """Contrastive semantic similarity learning (CSSL), in documents that are not disarrayed.

    A sentence's marker must pick out the nearest of its own section, from among that and the
    nearest of other sections. One whose window lacks either kind has no loss.
    """
    ids, sections = jnp.where(batch["disarrayed"], 0, batch["document_ids"]), batch["sections"]
    others = (
        (ids[..., None] == ids[:, None]) & (ids[..., None] > 0) & ~jnp.eye(ids.shape[1], dtype=bool)
    )
    together = sections[..., None] == sections[:, None]
    positive = _nearest(others & together, _POSITIVES)
    negative = _nearest(others & ~together, _NEGATIVES)
    vectors = unit_length(outputs.marker_vectors)
    weights = jnp.exp(vectors @ vectors.mT / _TEMPERATURE)
    counted = positive.any(-1) & negative.any(-1)
    right = jnp.where(counted, weights.sum(-1, where=positive), 1)
    losses = jnp.log1p(weights.sum(-1, where=negative) / right)
    return losses.sum(where=counted), counted.sum(dtype=losses.dtype)
