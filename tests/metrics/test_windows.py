import itertools

import jax.numpy as jnp
import numpy as np
import pytest
import segeval
from hypothesis import given
from hypothesis import strategies as st

from seg_jax.metrics import pk, window_diff


@st.composite
def documents(draw):
    n = draw(st.integers(1, 60))

    def segmentation():
        ends = sorted(draw(st.sets(st.integers(1, n))) | {n})
        return [end - start for start, end in itertools.pairwise([0, *ends])]

    return segmentation(), segmentation()


@given(st.lists(documents(), min_size=1, max_size=8), st.none() | st.integers(1, 12))
def test_pk_and_window_diff_equal_segevals(corpus, k):
    references, hypotheses = zip(*corpus, strict=True)
    for ours, theirs in ((pk, segeval.pk), (window_diff, segeval.window_diff)):
        expected = [
            float(theirs(hypothesis, reference, window_size=k))
            if sum(reference) > (k or segeval.compute_window_size(reference))
            else 0
            for reference, hypothesis in corpus
        ]
        np.testing.assert_allclose(ours(references, hypotheses, k), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("metric", "reference", "hypothesis", "k", "expected"),
    [
        (pk, [10], [10], None, 0),
        (pk, [10], [5, 5], None, 1),
        (pk, [3, 3], [6], 2, 0.5),
        (pk, [5, 5], [10], None, 2 / 8),  # k = 2.5 rounds down to even,
        (pk, [7, 7], [14], None, 4 / 10),  # and 3.5 up.
        (window_diff, [6], [1] * 6, 3, 1),
        (pk, [1, 1], [2], None, 0),
        (window_diff, [1, 1], [2], None, 0),
        (pk, [3, 3], [6], 10**9, 0),
        (pk, [3, 3], [6], 10**30, 0),
    ],
)
def test_worked_examples(metric, reference, hypothesis, k, expected):
    assert metric([reference], [hypothesis], k).tolist() == [expected]


def test_arrays_do_as_well_as_lists():
    assert pk(np.array([[3, 3]]), [jnp.array([6])], np.int64(2)).tolist() == [0.5]


@pytest.mark.parametrize("metric", [pk, window_diff])
@pytest.mark.parametrize(
    ("references", "hypotheses", "k", "message"),
    [
        *(([[6]], [[6]], k, "k must be") for k in (0, -1, 2.5, True, "2")),
        ([[2], [3, 4]], [[2], [3, 3]], None, "document 1: .* 7 .* 6"),
        *(
            ([[6]], [bad], None, "document 0: the hypothesis")
            for bad in ([], [0, 6], [7, -1], [2.5, 3.5], "6", None)
        ),
        ([3, 3], [2, 4], None, "list of segment lengths"),
        ([[6]], [], None, "1 references and 0 hypotheses"),
        ([], [], None, "at least one"),
        (None, None, None, "lists of documents"),
        ([[10**20]], [[10**20]], None, "limit of 50000000"),
    ],
)
def test_bad_input_is_a_value_error(metric, references, hypotheses, k, message):
    with pytest.raises(ValueError, match=message):
        metric(references, hypotheses, k)
