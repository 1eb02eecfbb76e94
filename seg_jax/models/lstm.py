"""A bidirectional LSTM over packed documents, with the equations of `torch.nn.LSTM`.

Only the recurrence is inside the scan, for both directions at once. The input projection and the
gradient of the recurrent kernel are each one large matrix product outside it.
"""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from seg_jax import packing

Gates = Float[Array, "n 2 rows gates"]
Kernel = Float[Array, "2 hidden gates"]
Keep = Float[Array, "n 2 rows 1"]
States = Float[Array, "n 2 rows hidden"]


def _scan(inputs: Gates, kernel: Kernel, keep: Keep) -> States:
    def step(carry: tuple[Array, Array], now: tuple[Array, Array]) -> tuple[Any, Array]:
        (state, cell), (projected, keep) = carry, now
        i, f, g, o = jnp.split(projected + (state * keep) @ kernel, 4, axis=-1)
        cell = nn.sigmoid(f) * cell * keep + nn.sigmoid(i) * jnp.tanh(g)
        state = nn.sigmoid(o) * jnp.tanh(cell)
        return (state, cell), state

    zeros = jnp.zeros_like(inputs[0, ..., : kernel.shape[1]])
    return jax.lax.scan(step, (zeros, zeros), (inputs, keep))[1]


_recur = jax.custom_vjp(_scan)


def _recur_forward(inputs: Gates, kernel: Kernel, keep: Keep) -> tuple[States, Any]:
    states, pull_back = jax.vjp(lambda inputs: _scan(inputs, kernel, keep), inputs)
    return states, (pull_back, jnp.roll(states, 1, axis=0) * keep)


def _recur_backward(saved: Any, d_states: States) -> tuple[Gates, Kernel, None]:
    pull_back, previous = saved
    (d_gates,) = pull_back(d_states)
    return d_gates, jnp.einsum("ndrh,ndrg->dhg", previous, d_gates), None


_recur.defvjp(_recur_forward, _recur_backward)


class BiLSTMLayer(nn.Module):
    hidden: int

    @nn.compact
    def __call__(
        self, x: Float[Array, "rows n d"], document_ids: Int[Array, "rows n"]
    ) -> tuple[Float[Array, "rows n hidden"], Float[Array, "rows n hidden"]]:
        def param(name: str, shape: tuple[int, ...], gain: float = 1.0) -> Array:
            bound = gain * self.hidden**-0.5  # PyTorch's, at a gain of 1.
            return self.param(
                name, lambda key: jax.random.uniform(key, shape, minval=-bound, maxval=bound)
            )

        gates = 4 * self.hidden
        # A sentence vector's entries are far smaller than 1, and at a gain of 1 barely move a gate.
        input_kernel = param("input_kernel", (2, x.shape[-1], gates), gain=3.0)
        bias = param("bias", (2, gates))
        recurrent_kernel = param("recurrent_kernel", (2, self.hidden, gates))

        x = x.swapaxes(0, 1)
        inputs = jnp.stack([x @ input_kernel[0] + bias[0], x[::-1] @ input_kernel[1] + bias[1]], 1)
        first = jnp.stack(
            [packing.starts(document_ids).T, packing.starts(document_ids[:, ::-1]).T], 1
        )
        states = _recur(inputs, recurrent_kernel, 1.0 - first[..., None].astype(x.dtype))
        return states[:, 0].swapaxes(0, 1), states[::-1, 1].swapaxes(0, 1)


class BiLSTMStack(nn.Module):
    """Gives the last layer's forward and backward states. Dropout comes before every layer."""

    hidden: int
    layers: int
    dropout: float

    @nn.compact
    def __call__(
        self, x: Float[Array, "rows n d"], document_ids: Int[Array, "rows n"], *, train: bool
    ) -> tuple[Float[Array, "rows n hidden"], Float[Array, "rows n hidden"]]:
        for index in range(self.layers):
            x = nn.Dropout(self.dropout, deterministic=not train)(x)
            forward, backward = BiLSTMLayer(self.hidden, name=f"layer_{index}")(x, document_ids)
            x = jnp.concatenate([forward, backward], axis=-1)
        return forward, backward
