import jax
import numpy as np
import pytest

from seg_jax.runtime.dropout import Dropout


def test_entries_are_dropped_independently_at_the_rate_and_the_mean_is_kept():
    layer, ones = Dropout(0.3, deterministic=False), np.ones((300, 384), np.float32)
    first, second = (
        np.asarray(layer.apply({}, ones, rngs={"dropout": jax.random.key(n)})) for n in (0, 1)
    )
    assert np.unique(first) == pytest.approx([0, 1 / 0.7])
    assert first.mean() == pytest.approx(1, abs=0.01)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1), np.roll(first, 128, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.015
