"""Batches of sentence pairs in which a sentence is encoded once, however many pairs it is in.

Pairs are taken in the order given, and fill small trays: a few rows of packed tokens, with the
places of each pair's two sentences. A tray needs no other, so devices can share out a batch.
"""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Int

from seg_jax.encoders.tokenization import Tokens
from seg_jax.runtime import packing, parallel

Pairs = Int[np.ndarray, "pairs 2"]
Batch = dict[str, np.ndarray]

_TRAY_TOKENS = 512
_TRAY_PAIRS = 96


@dataclasses.dataclass
class _Tray:
    """The pairs from `start` to `stop`, and where their sentences lie."""

    layout: packing.Layout
    start: int
    stop: int


def _trays(tokens: Sequence[Tokens], pairs: Pairs, length: int) -> list[_Tray]:
    rows = max(2, _TRAY_TOKENS // length)
    trays: list[_Tray] = []
    used: list[int] = []
    placed: set[int] = set()

    def add(pair: list[int]) -> bool:
        slots, filled = [], list(used)
        for sentence in sorted(set(pair) - placed):
            size = len(tokens[sentence])
            fitting = [row for row in range(rows) if filled[row] + size <= length]
            if not fitting:
                return False
            row = max(fitting, key=filled.__getitem__)
            slots.append((sentence, row, slice(filled[row], filled[row] + size)))
            filled[row] += size
        trays[-1].layout.slots += slots
        trays[-1].stop += 1
        used[:] = filled
        placed.update(pair)
        return True

    for number, pair in enumerate(pairs.tolist()):
        if not trays or number - trays[-1].start == _TRAY_PAIRS or not add(pair):
            trays.append(_Tray(packing.Layout(rows, length), number, number))
            used[:] = [0] * rows
            placed.clear()
            add(pair)
    return trays


def _arrays(tray: _Tray, tokens: Sequence[Tokens], pairs: Pairs, labels: Batch) -> Batch:
    layout, own = tray.layout, slice(tray.start, tray.stop)
    # Where `pool` puts each sentence's vector, with the tray's rows end to end.
    slot = {
        index: row * (layout.length // 2) + span.start // 2 for index, row, span in layout.slots
    }
    by_pair = {
        "slots": np.array([[slot[a], slot[b]] for a, b in pairs[own].tolist()], np.int32),
        "real": np.ones(tray.stop - tray.start, bool),
        **{name: values[own] for name, values in labels.items()},
    }
    return {"tokens": layout.gather(tokens), "ids": layout.ids()} | {
        name: _padded(values, _TRAY_PAIRS) for name, values in by_pair.items()
    }


def _padded(array: np.ndarray, size: int) -> np.ndarray:
    return np.pad(array, [(0, size - len(array))] + [(0, 0)] * (array.ndim - 1))


def pairs_per_tray(tokens: Sequence[Tokens], pairs: Pairs, length: int) -> float:
    return len(pairs) / len(_trays(tokens, pairs, length)) if len(pairs) else 1.0


def batches(
    tokens: Sequence[Tokens],
    pairs: Pairs,
    labels: Batch,
    *,
    length: int,
    trays_per_batch: int,
    random: np.random.Generator,
) -> tuple[int, Iterator[Batch]]:
    """The number of batches, and the batches, whose trays are in random order.

    Args:
        tokens: Every sentence.
        pairs: Indices into `tokens`. Pairs that share a sentence should be close together.
        labels: Arrays with a value for each pair.
        length: Of a row, and so at least that of any sentence. It must be even.
        trays_per_batch: The size of each array's first axis.
        random: Orders the trays.
    """
    trays = _trays(tokens, pairs, length)
    order = random.permutation(len(trays))
    starts = range(0, len(trays), trays_per_batch)
    like = _arrays(trays[0], tokens, pairs, labels) if trays else {}
    own = parallel.own_rows(trays_per_batch)

    def batch(start: int) -> Batch:
        found = {k: np.zeros((trays_per_batch, *v.shape), v.dtype) for k, v in like.items()}
        for row, tray in enumerate(order[start : start + trays_per_batch]):
            if row in own:
                for name, array in _arrays(trays[tray], tokens, pairs, labels).items():
                    found[name][row] = array
        return found

    return len(starts), map(batch, starts)
