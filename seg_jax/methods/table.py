"""Every method, by the name that configs and saved models give it."""

from collections.abc import Mapping
from typing import Any

from seg_jax.errors import check_choice
from seg_jax.methods import heads
from seg_jax.methods.base import Method
from seg_jax.methods.no_boundaries import NoBoundaries

METHODS: dict[str, type[Method]] = {
    "bilstm": heads.BiLSTMMethod,
    "dot_bilstm": heads.DotBiLSTMMethod,
    "transformer": heads.TransformerMethod,
    "local_transformer": heads.LocalTransformerMethod,
    "no_boundaries": NoBoundaries,
}


def build_method(settings: Mapping[str, Any]) -> Method:
    """The method of a config, or of a saved model's description."""
    check_choice("method", settings["method"], METHODS)
    return METHODS[settings["method"]](settings["model"], settings["encoder"])
