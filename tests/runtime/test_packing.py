import jax.numpy as jnp
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from seg_jax.runtime import packing

LENGTHS = st.lists(st.integers(1, 70), min_size=1, max_size=40)


@given(LENGTHS, st.integers(1, 100))
def test_every_sequence_comes_back_whole(lengths, slots):
    sequences = [1000 * index + np.arange(1, n + 1) for index, n in enumerate(lengths)]
    found = []
    for layout in packing.pack(lengths, range(len(lengths)), row_length=16, slots=slots):
        batch = layout.gather(sequences)
        np.testing.assert_array_equal(layout.ids() > 0, batch > 0)
        found += [(index, batch[row, span]) for index, row, span in layout.slots]
    assert sorted((i, s.tolist()) for i, s in found) == [
        (i, s.tolist()) for i, s in enumerate(sequences)
    ]


@given(LENGTHS, st.randoms())
def test_shapes_come_from_one_short_list_in_any_order(lengths, random):
    order = random.sample(range(len(lengths)), len(lengths))
    layouts = packing.pack(lengths, order, row_length=16, slots=64)
    assert {(x.rows, x.length) for x in layouts} <= {(4, 16), (2, 32), (1, 64), (1, 128)}


def test_short_sequences_fill_the_room_beside_a_long_one():
    (layout,) = packing.pack([2, 5, 1], range(3), row_length=4, slots=8)
    assert layout.ids().tolist() == [[1, 1, 1, 1, 1, 2, 2, 3]]


def test_positions_restart_with_each_sequence():
    assert packing.positions(jnp.array([[4, 4, 4, 2, 2, 0, 0]])).tolist() == [[0, 1, 2, 0, 1, 0, 0]]


def test_a_small_input_gets_a_small_row():
    def shapes(*lengths):
        return [
            (x.rows, x.length) for x in packing.pack_snugly(lengths, row_length=128, slots=1024)
        ]

    assert [shapes(3), shapes(9, 8), shapes(240), shapes(*[100] * 3)] == [
        [(1, 16)],
        [(1, 64)],
        [(1, 256)],
        [(8, 128)],
    ]
