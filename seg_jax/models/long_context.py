"""The head of `long_context`, on the token vectors of an encoder that has read a whole window."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax.encoders.pooling import means

# RoBERTa and ModernBERT have a few huge features, whose products would reach 100 and 500, and swamp
# the rest. None of MiniLM's comes near this limit.
_LIMIT = 10.0
_PRIOR = -2.0  # A new head's logit: about one gap in eight is a boundary.


class WindowOutputs(NamedTuple):
    """As `HeadOutputs`, and what the side losses of Yu et al. 2023 need.

    Attributes:
        structure_logits: Of a gap's second sentence being from another section, the next in the
            same section, or another in the same.
        marker_vectors: The encoder's, at each sentence's marker.
    """

    boundary_logits: Float[Array, "rows gaps"]
    topic_logits: Float[Array, "rows slots topics"] | None
    structure_logits: Float[Array, "rows gaps 3"]
    marker_vectors: Float[Array, "rows slots d"]


class LongContextHead(nn.Module):
    """Judges a gap by the marker in it, and by the mean vectors of the sentences beside it.

    `markers` and `owners` are as `WindowTokens.batch` gives them.
    """

    topics: int = 0
    hidden: int = 256

    @nn.compact
    def __call__(
        self,
        states: Float[Array, "rows n d"],
        markers: Int[Array, "rows slots"],
        owners: Int[Array, "rows n"],
    ) -> WindowOutputs:
        marked = jnp.take_along_axis(states, markers[..., None], axis=1)
        sentences = means(states, owners - 1, markers.shape[1])
        before, after = sentences[:, :-1], sentences[:, 1:]
        gaps = jnp.concatenate([marked[:, 1:], after, before * after, abs(before - after)], -1)
        gaps = nn.gelu(nn.Dense(self.hidden, name="gap")(gaps.clip(-_LIMIT, _LIMIT)))
        return WindowOutputs(
            nn.Dense(1, name="boundary")(gaps)[..., 0] + _PRIOR,
            nn.Dense(self.topics, name="topic")(sentences) if self.topics else None,
            nn.Dense(3, name="structure")(gaps),
            marked,
        )
