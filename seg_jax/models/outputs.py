"""What a head returns, if it has more to say than a logit for each gap."""

from typing import NamedTuple

from jaxtyping import Array, Float


class HeadOutputs(NamedTuple):
    """Each is None unless the head has it.

    Attributes:
        boundary_logits: Of each gap being a boundary.
        topic_logits: Of each sentence's topic.
        heading_logits: Of the words in each sentence's heading.
        coherence_logits: Of the two sentences at each gap belonging together.
        embeddings: Each sentence's forward and backward topic embeddings.
    """

    boundary_logits: Float[Array, "rows gaps"] | None = None
    topic_logits: Float[Array, "rows n topics"] | None = None
    heading_logits: Float[Array, "rows n words"] | None = None
    coherence_logits: Float[Array, "rows gaps"] | None = None
    embeddings: Float[Array, "rows n 2 d"] | None = None
