"""The forward pass of `models/any_genre.py` in NumPy. A test holds the two equal."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from seg_jax.portable.cues import CUES, OPENING_WIDTH, Inputs
from seg_jax.portable.recurrence import OPENING
from seg_jax.portable.tokens import WIDTH

Params = Mapping[str, Any]

TOKEN_WIDTH, PROJECTION, GAP_WIDTH = 24, 64, 64
REACH = range(1, 6)
"""How far away the sentences are that each is compared with, in a learned projection."""


def shapes(width: int, hidden: int, layers: int, **_: object) -> dict[str, tuple[int, ...]]:
    """Each parameter's shape, by its path, from the options of the method."""
    dense = {
        "token": (OPENING_WIDTH, TOKEN_WIDTH),
        "sentence": (WIDTH + OPENING * TOKEN_WIDTH + CUES + 2 * len(REACH), width),
        "projection": (WIDTH, PROJECTION),
        "sides": (2 * hidden, 2 * GAP_WIDTH),
        "gap": (GAP_WIDTH, 2),
    }
    found: dict[str, tuple[int, ...]] = {}
    for name, shape in dense.items():
        found |= {f"{name}/kernel": shape, f"{name}/bias": shape[1:]}
    for index in range(layers):
        found |= {
            f"layer_{index}/input_kernel": (2, 2 * hidden if index else width, 4 * hidden),
            f"layer_{index}/recurrent_kernel": (2, hidden, 4 * hidden),
            f"layer_{index}/bias": (2, 4 * hidden),
        }
    return found


def _dense(params: Params, x: np.ndarray) -> np.ndarray:
    product = x.reshape(-1, x.shape[-1]) @ params["kernel"]
    product += params["bias"]
    return product.reshape(*x.shape[:-1], -1)


def _bilstm(
    params: Params, x: Float[np.ndarray, "n d"], orders: Int[np.ndarray, "2 n"], counts: list[int]
) -> Float[np.ndarray, "n both"]:
    """Both directions at once. Each reads `x` in its order, and `counts` sentences at each step."""
    hidden = params["recurrent_kernel"].shape[1]
    # sigmoid(x) = (1 + tanh(x / 2)) / 2, so one tanh serves all four gates.
    half = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), hidden)
    inputs = x[orders] @ params["input_kernel"]
    inputs += params["bias"][:, None]
    states = np.empty((2, len(x), hidden), np.float32)
    state = cell = np.zeros((2, counts[0], hidden), np.float32)
    start, rest = 0, 1 - half
    for count in counts:
        gates = state[:, :count] @ params["recurrent_kernel"]
        gates += inputs[:, start : start + count]
        gates *= half
        np.tanh(gates, out=gates)
        gates *= half
        gates += rest
        i, f, g, o = gates.reshape(2, count, 4, hidden).transpose(2, 0, 1, 3)
        cell = f * cell[:, :count] + i * g
        state = np.multiply(o, np.tanh(cell), out=states[:, start : start + count])
        start += count
    outputs = np.empty((len(x), 2, hidden), np.float32)
    outputs[orders[0], 0], outputs[orders[1], 1] = states
    return outputs.reshape(len(x), -1)


def read_sentences(params: Params, inputs: Inputs) -> Float[np.ndarray, "n width"]:
    """The layers before the BiLSTM, for one document."""
    tokens = np.maximum(_dense(params["token"], inputs.openings), 0)
    units = _dense(params["projection"], inputs.sentences)
    units /= np.sqrt(np.vecdot(units, units) + 1e-6)[:, None]
    alike = np.zeros((len(units), 2, len(REACH)), np.float32)
    for column, by in enumerate(REACH):
        alike[by:, 0, column] = alike[:-by, 1, column] = 4 * np.vecdot(units[by:], units[:-by])
    parts = inputs.sentences, tokens, inputs.cues, alike
    joined = np.hstack([part.reshape(len(units), -1) for part in parts])
    return np.maximum(_dense(params["sentence"], joined), 0)


def read_runs(
    params: Params, x: Float[np.ndarray, "n width"], lengths: Int[np.ndarray, " runs"]
) -> Float[np.ndarray, "n 2"]:
    """The logits of the gap after each sentence, for runs of them that lie end to end in `x`."""
    longest_first = np.argsort(-lengths, stable=True)
    is_running = np.arange(lengths.max())[:, None] < lengths[longest_first]
    steps, ranks = np.nonzero(is_running)
    ends, sizes = lengths.cumsum()[longest_first][ranks], lengths[longest_first][ranks]
    orders, counts = np.stack([ends - sizes + steps, ends - 1 - steps]), is_running.sum(axis=1)
    for index in range(sum(name.startswith("layer_") for name in params)):
        x = _bilstm(params[f"layer_{index}"], x, orders, counts.tolist())
    before, after = np.split(_dense(params["sides"], x), 2, axis=-1)
    return _dense(params["gap"], np.maximum(before + np.roll(after, -1, axis=0), 0))
