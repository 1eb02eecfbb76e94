import numpy as np
import pytest
import segeval

from seg_jax import InputError
from seg_jax.data.corpus import read_corpus
from seg_jax.data.formats.lines import Wiki727KOptions
from seg_jax.data.sentences import get_splitter
from seg_jax.metrics.predictions import Prediction
from seg_jax.metrics.protocols import PROTOCOLS
from seg_jax.metrics.scores import bootstrap_interval, score

CORPUS = [
    Prediction("short", [4, 4, 6], [5, 3, 6], topics=["a", "a", "b"], paragraphs=[2, 2, 4, 3, 3]),
    Prediction("long", [60, 80, 20], [50, 105, 5], topics=[None, None, "a"], paragraphs=[10] * 16),
]
AS_GIVEN = [([4, 4, 6], [5, 3, 6]), ([60, 80, 20], [50, 105, 5])]
# What each protocol should hand to the oracle, worked out from its definition.
VIEWS = {
    "standard": (AS_GIVEN, [2, 27], None),
    "k2": (AS_GIVEN, [2, 2], None),
    "lee2023": (AS_GIVEN, [2, 2], None),
    "k10": (AS_GIVEN, [10, 10], None),
    "koshorek": (AS_GIVEN, [2, 27], [14 - 2, 160 - 27]),
    "lo2021": ([([8, 6], [5, 3, 6]), ([60, 80, 10], [50, 100])], [10, 10], None),
    "sector": ([([8, 6], [5, 3, 6]), AS_GIVEN[1]], [17, 17], None),
    "paragraph": ([([2, 1, 2], [3, 2]), ([6, 8, 2], [5, 11])], [2, 3], None),
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_protocol_equals_segeval_on_its_own_view(protocol):
    views, ks, weights = VIEWS[protocol]
    scores = score(CORPUS, protocol)
    for key, oracle in (("pk", segeval.pk), ("window_diff", segeval.window_diff)):
        values = [
            float(oracle(hypothesis, reference, window_size=k)) if sum(reference) > k else 0
            for (reference, hypothesis), k in zip(views, ks, strict=True)
        ]
        assert scores[key] == pytest.approx(np.average(values, weights=weights))
    assert scores["documents_without_window"] == (protocol == "sector")


def test_boundaries_count_only_when_exact_and_document_ends_never():
    scores = score([Prediction(0, [2, 2, 2], [2, 1, 2, 1]), Prediction(1, [3, 3], [3, 1, 2])])
    assert (scores["precision"], scores["recall"], scores["f1"]) == (2 / 5, 2 / 3, 1 / 2)
    assert (scores["documents"], scores["sentences"]) == (2, 12)


@pytest.mark.parametrize("protocol", ["standard", "koshorek"])
def test_a_corpus_without_windows_or_boundaries_divides_by_nothing(protocol):
    scores = score([Prediction(0, [1], [1])], protocol)
    assert (scores["pk"], scores["f1"], scores["pk_interval"]) == (0, 0, [0, 0])


def test_the_interval_is_close_to_the_normal_one_and_follows_the_weights():
    values = np.random.default_rng(1).random(400)
    half = 1.96 * values.std() / 20
    expected = [values.mean() - half, values.mean() + half]
    assert bootstrap_interval(values, np.ones(400)) == pytest.approx(expected, abs=0.1 * half)
    assert bootstrap_interval(values, 1 * (values > 0.9))[0] > 0.9


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ("sector", "needs \"topics\", and document 'x'"),
        ("lo2021", 'needs "topics"'),
        ("paragraph", 'needs "paragraphs"'),
        ("k3", "standard, k2, k10, lee2023, lo2021, sector, koshorek, paragraph"),
    ],
)
def test_a_protocol_that_cannot_apply_says_why(protocol, message):
    with pytest.raises(InputError, match=message):
        score([Prediction("x", [3, 3], [6])], protocol)


@pytest.mark.parametrize(
    ("path", "sentences", "expected"),
    [
        ("wikisection/wikisection_en_city_train.json", 10857, {"standard": 36.59}),
        ("wikisection/wikisection_en_city_validation.json", 2220, {"standard": 36.05}),
        ("wikisection/wikisection_en_city_test.json", 3782, {"standard": 38.73}),
        ("wikisection_pt", None, {"standard": 40.75, "k10": 70.25, "k2": 29.02}),
    ],
)
def test_no_boundaries_gets_the_known_scores_on_real_articles(real_data, path, sentences, expected):
    documents = read_corpus(real_data / path, get_splitter("english"), Wiki727KOptions())
    uncut = [Prediction(d.id, d.segments, [len(d)]) for d in documents]
    assert {name: round(100 * score(uncut, name)["pk"], 2) for name in expected} == expected
    assert sentences in (None, score(uncut)["sentences"])
