"""PairSeg's heads: Lee et al. 2023, figure 2."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float


class PairSegHeads(nn.Module):
    """The logits of each task, for pairs of sentence vectors u and v.

    `stp` says that they share a topic and `nsp` that v follows u. `tc` is the topic of each.
    """

    tasks: tuple[str, ...]
    topics: int

    @nn.compact
    def __call__(self, pairs: Float[Array, "*pairs 2 d"]) -> dict[str, Array]:
        u, v = pairs[..., 0, :], pairs[..., 1, :]
        features = jnp.concatenate([u, v, abs(u - v)], axis=-1)
        return {
            task: nn.Dense(self.topics, name=task)(pairs)
            if task == "tc"
            else nn.Dense(1, name=task)(features)[..., 0]
            for task in self.tasks
        }
