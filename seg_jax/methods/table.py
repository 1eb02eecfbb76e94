"""Every method, by the name that configs and saved models give it."""

from collections.abc import Mapping
from typing import Any

from seg_jax.errors import check_choice
from seg_jax.methods import heads
from seg_jax.methods.base import Method
from seg_jax.methods.bilstm_bert import BiLSTMBertMethod
from seg_jax.methods.cross_segment import CrossSegment
from seg_jax.methods.cue_lstm import Best, Fast
from seg_jax.methods.general import General
from seg_jax.methods.no_boundaries import NoBoundaries
from seg_jax.methods.pairseg import PairSeg
from seg_jax.methods.sector import SectorMethod
from seg_jax.methods.textseg import TextSegMethod
from seg_jax.methods.texttiling import TextTiling
from seg_jax.methods.topictiling import TopicTiling
from seg_jax.methods.transformer2 import Transformer2Method

METHODS: dict[str, type[Method]] = {
    "bilstm": heads.BiLSTMMethod,
    "dot_bilstm": heads.DotBiLSTMMethod,
    "transformer": heads.TransformerMethod,
    "local_transformer": heads.LocalTransformerMethod,
    "pairseg": PairSeg,
    "cross_segment": CrossSegment,
    "transformer2": Transformer2Method,
    "bilstm_bert": BiLSTMBertMethod,
    "textseg": TextSegMethod,
    "sector": SectorMethod,
    "topictiling": TopicTiling,
    "texttiling": TextTiling,
    "no_boundaries": NoBoundaries,
    "fast": Fast,
    "best": Best,
    "general": General,
}


def build_method(settings: Mapping[str, Any]) -> Method:
    """The method of a config, or of a saved model's description."""
    check_choice("method", settings["method"], METHODS)
    return METHODS[settings["method"]](settings["model"], settings["encoder"])
