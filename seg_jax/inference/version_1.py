"""Reads a model of format 1, which kept its statistics as lists in model.json."""

from typing import Any

import numpy as np

from seg_jax.encoders.source import EncoderSource
from seg_jax.features.base import Statistics
from seg_jax.runtime.parallel import Tree


def _standardisation(
    learned: dict[str, Any], record: dict[str, Any], encoder: EncoderSource
) -> Statistics:
    vocabulary, width = encoder.static.table.shape
    both = np.array([learned.pop("means"), learned.pop("deviations")], np.float32)
    views = ("static", "encoder") if "pooling" in record else ("static",)
    means, deviations = both.reshape(2, len(views), width)
    token_deviation = np.array(float(learned.pop("token_deviation")), np.float32)
    is_common = np.zeros(vocabulary, bool)
    is_common[learned.pop("common_tokens")] = True
    if not (np.isfinite(both).all() and deviations.min() > 0 and token_deviation > 0):
        raise ValueError("the statistics of the inputs")
    return {
        **{f"{view}_means": values for view, values in zip(views, means, strict=True)},
        **{f"{view}_deviations": values for view, values in zip(views, deviations, strict=True)},
        "token_deviation": token_deviation,
        "is_common": is_common,
    }


def statistics(description: dict[str, Any], params: Tree, encoder: EncoderSource) -> Statistics:
    """Today's statistics. It takes from `params` what is no longer a parameter."""
    learned = dict(description["learned"])
    arrays: Statistics = {}
    if description["method"] in ("fast", "best", "general"):
        arrays |= _standardisation(learned, description["encoder"], encoder)
    if description["method"] == "general":  # A hex digit for each token.
        digits = bytes.fromhex("0" + "0".join(learned.pop("rarities")))
        arrays["rarities"] = np.frombuffer(digits, np.uint8).reshape(len(encoder.static.table))
    if counts := learned.pop("word_counts", None):
        arrays["word_rows"] = np.array(list(map(int, counts)), np.int32)
        arrays["word_counts"] = np.array(list(counts.values()), np.float32)
    if "topic_words" in params:
        topic_words = params.pop("topic_words")
        arrays["topic_words"] = topic_words.reshape(len(topic_words), len(learned["vocabulary"]))
    return learned | arrays
