"""A method from outside seg_jax: a head of dilated convolutions, trained with a focal loss."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from seg_jax import methods
from seg_jax.methods import neighbour, option


class ConvHead(nn.Module):
    """Each layer compares a sentence with one on either side, twice as far off as in the last."""

    hidden: int
    layers: int
    dropout: float

    @nn.compact
    def __call__(self, sentences: jax.Array, document_ids: jax.Array, train: bool) -> jax.Array:
        drop = nn.Dropout(self.dropout, deterministic=not train)
        states = nn.Dense(self.hidden)(drop(nn.LayerNorm()(sentences)))
        for layer in range(self.layers):
            # A row holds several documents. `neighbour` gives zeros past the ends of each.
            sides = [neighbour(states, document_ids, by) for by in (-(2**layer), 2**layer)]
            window = jnp.concatenate([states, *sides, *(states * side for side in sides)], axis=-1)
            states = nn.LayerNorm()(states + drop(nn.gelu(nn.Dense(self.hidden)(window))))
        before, after = states[:, :-1], states[:, 1:]
        return nn.Dense(1)(jnp.concatenate([before, after, before * after], axis=-1))[..., 0]


class FocalConv(methods.Method):
    """Its options become the config's `model` section, as in --config.model.gamma=0."""

    hidden: int = option(64, above=0)
    layers: int = option(3, at_least=0)
    dropout: float = option(0.2, at_least=0, below=1)
    gamma: float = option(2.0, at_least=0)

    def focal_loss(self, logits: jax.Array, labels: jax.Array) -> jax.Array:
        """(1 - p) ** gamma * -log(p), where p is that of the right answer: Lin et al. 2017."""
        cross_entropy = optax.sigmoid_binary_cross_entropy(logits, labels)
        log_of_wrong = jax.nn.log_sigmoid(logits * (1 - 2 * labels))
        return jnp.exp(self.gamma * log_of_wrong) * cross_entropy

    def build(self, encoder: methods.EncoderSource) -> methods.Network:
        head = ConvHead(self.hidden, self.layers, self.dropout)
        features = [methods.SentenceVectors(encoder)]
        return methods.Network(features, head, methods.gap_loss(self.focal_loss))
