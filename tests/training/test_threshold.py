import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seg_jax.inference.decoding import cuts
from seg_jax.methods.heads import DotBiLSTMMethod
from seg_jax.metrics import pk
from seg_jax.metrics.windows import Windows
from seg_jax.training.threshold import search_threshold


def test_only_a_strictly_greater_probability_cuts():
    assert cuts(np.float32([0.25, 0.5, 0.75]), [0.5]).tolist() == [[False, False, True]]


def test_the_search_finds_the_lowest_threshold_that_separates_the_boundaries():
    probabilities = [
        np.float32([0.1, 0.33, 0.42, 0.2, 0.1]),
        np.float32([]),
        np.float32([0.9, 0, 0]),
    ]
    windows = Windows([[3, 3], [1], [1, 3]])
    assert search_threshold(windows, probabilities, DotBiLSTMMethod.thresholds) == (0.35, 0)


def test_the_search_equals_trying_each_threshold_in_turn():
    random = np.random.default_rng(0)
    references = [random.integers(1, 9, 5).tolist() for _ in range(12)]
    probabilities = [random.random(sum(lengths) - 1) for lengths in references]

    def mean_pk(threshold):
        ends = [[0, *np.flatnonzero(gaps > threshold) + 1, len(gaps) + 1] for gaps in probabilities]
        return pk(references, [np.diff(x) for x in ends]).mean()

    best = min(np.arange(0.05, 0.96, 0.05), key=mean_pk)
    found = search_threshold(Windows(references), probabilities, DotBiLSTMMethod.thresholds)
    assert found == pytest.approx((best, mean_pk(best)))


@given(st.data(), st.sampled_from([None, 1, 3, 8]))
def test_one_pass_equals_scoring_each_threshold_apart(data, k):
    lengths = st.lists(st.integers(1, 12), min_size=1, max_size=4)
    windows = Windows(data.draw(st.lists(lengths, min_size=1, max_size=3)), k)
    size = len(windows.reference)
    levels = np.array(data.draw(st.lists(st.integers(0, 3), min_size=size, max_size=size)))
    expected = windows.rates(levels > np.arange(3)[:, None])[0].mean(axis=-1)
    assert windows.pk_by_level(levels, 3) == pytest.approx(expected)
