"""A bidirectional LSTM over packed documents, with the equations of `torch.nn.LSTM`.

Only the recurrence is inside the scan. The input projection and the gradient of the recurrent
kernel are each one large matrix product outside it. The gradient is written out, because a derived
one stores a dozen arrays at every step.
"""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from seg_jax.runtime import packing
from seg_jax.runtime.dropout import Dropout

Gates = Float[Array, "n rows gates"]
Kernel = Float[Array, "hidden gates"]
Keep = Float[Array, "n rows 1"]
States = Float[Array, "n rows hidden"]


def _scan(reverse: bool, inputs: Gates, kernel: Kernel, keep: Keep) -> tuple[States, Any]:
    """The states, and what their gradient needs. `keep` is 0 where a document starts."""
    # sigmoid(x) = (1 + tanh(x / 2)) / 2, so one tanh, which XLA vectorises, serves all four gates.
    half = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), len(kernel))

    def step(carry: tuple[Array, Array], now: tuple[Array, Array]) -> Any:
        (state, cell), (projected, keep) = carry, now
        gates = jnp.tanh((projected + keep * (state @ kernel)) * half) * half + (1 - half)
        i, f, g, o = jnp.split(gates, 4, axis=-1)
        cell = f * cell * keep + i * g
        state = o * jnp.tanh(cell)
        return (state, cell), (state, cell, gates)

    zeros = jnp.zeros_like(inputs[0, :, : len(kernel)])
    states, cells, gates = jax.lax.scan(step, (zeros, zeros), (inputs, keep), reverse=reverse)[1]
    return states, (states, cells, gates, kernel, keep)


def _gradient(reverse: bool, saved: Any, d_states: States) -> tuple[Gates, Kernel, None]:
    states, cells, gates, kernel, keep = saved
    transposed = kernel.T

    def before(values: States) -> States:
        widths = [(0, 1) if reverse else (1, 0), (0, 0), (0, 0)]
        return jnp.pad(values[1:] if reverse else values[:-1], widths) * keep

    def step(carry: tuple[Array, Array], now: tuple[Array, ...]) -> Any:
        d_output, gates, squashed, previous, keep = now
        i, f, g, o = jnp.split(gates, 4, axis=-1)
        d_state = carry[0] + d_output
        d_cell = carry[1] + d_state * o * (1 - squashed**2)
        d_i, d_f = d_cell * g * i * (1 - i), d_cell * previous * f * (1 - f)
        d_g, d_o = d_cell * i * (1 - g**2), d_state * squashed * o * (1 - o)
        d_gates = jnp.concatenate([d_i, d_f, d_g, d_o], axis=-1)
        return (keep * (d_gates @ transposed), keep * d_cell * f), d_gates

    zeros = jnp.zeros_like(states[0])
    steps = (d_states, gates, jnp.tanh(cells), before(cells), keep)
    d_gates = jax.lax.scan(step, (zeros, zeros), steps, reverse=not reverse)[1]
    return d_gates, jnp.einsum("nrh,nrg->hg", before(states), d_gates), None


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _recur(reverse: bool, inputs: Gates, kernel: Kernel, keep: Keep) -> States:
    return _scan(reverse, inputs, kernel, keep)[0]


_recur.defvjp(_scan, _gradient)


class BiLSTMLayer(nn.Module):
    """`gain` scales the first input weights, which at 1 are PyTorch's.

    A sentence vector's entries are far smaller than 1, and at that gain barely move a gate.
    """

    hidden: int
    gain: float = 3.0

    @nn.compact
    def __call__(
        self, x: Float[Array, "rows n d"], document_ids: Int[Array, "rows n"]
    ) -> tuple[Float[Array, "rows n hidden"], Float[Array, "rows n hidden"]]:
        def param(name: str, shape: tuple[int, ...], gain: float = 1.0) -> Array:
            bound = gain * self.hidden**-0.5
            return self.param(
                name, lambda key: jax.random.uniform(key, shape, minval=-bound, maxval=bound)
            )

        gates = 4 * self.hidden
        input_kernel = param("input_kernel", (2, x.shape[-1], gates), self.gain)
        bias = param("bias", (2, gates))
        recurrent_kernel = param("recurrent_kernel", (2, self.hidden, gates))

        x = x.swapaxes(0, 1)
        firsts = packing.starts(document_ids), packing.starts(document_ids[:, ::-1])[:, ::-1]
        forward, backward = (
            _recur(
                bool(side),
                x @ input_kernel[side] + bias[side],
                recurrent_kernel[side],
                1 - firsts[side].T[..., None].astype(x.dtype),
            ).swapaxes(0, 1)
            for side in (0, 1)
        )
        return forward, backward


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
            x = Dropout(self.dropout, deterministic=not train)(x)
            forward, backward = BiLSTMLayer(self.hidden, name=f"layer_{index}")(x, document_ids)
            x = jnp.concatenate([forward, backward], axis=-1)
        return forward, backward
