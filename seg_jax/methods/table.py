"""Every method, by the name that configs and saved models give it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from seg_jax.encoders.source import EncoderSource
from seg_jax.errors import InputError, users_code
from seg_jax.methods import baselines, ours, outside
from seg_jax.methods.any_genre import AnyGenre
from seg_jax.methods.base import Method
from seg_jax.methods.combined import Combined
from seg_jax.methods.long_context import LongContext
from seg_jax.methods.own_code import code_files
from seg_jax.methods.papers import heads, hierarchical
from seg_jax.methods.papers.cross_segment import CrossSegment
from seg_jax.methods.papers.pairseg import PairSeg
from seg_jax.methods.papers.sector import SectorMethod
from seg_jax.methods.papers.texttiling import TextTiling
from seg_jax.methods.papers.topictiling import TopicTiling
from seg_jax.systems.base import System

_TABLE: list[tuple[str, str, type[Method]]] = [
    ("no_boundaries", "No boundaries", baselines.NoBoundaries),
    ("equal_parts", "Equal parts (told the count)", baselines.EqualParts),
    ("random_cuts", "Random cuts (told the count)", baselines.RandomCuts),
    ("texttiling", "TextTiling", TextTiling),
    ("topictiling", "TopicTiling", TopicTiling),
    ("textseg", "TextSeg", hierarchical.TextSegMethod),
    ("sector", "SECTOR", SectorMethod),
    ("bilstm_bert", "BiLSTM+BERT", hierarchical.BiLSTMBertMethod),
    ("transformer2", "Transformer²", heads.Transformer2Method),
    ("cross_segment", "Cross-segment BERT", CrossSegment),
    ("pairseg", "PairSeg", PairSeg),
    ("bilstm", "BiLSTM", heads.BiLSTMMethod),
    ("transformer", "Transformer", heads.TransformerMethod),
    ("local_transformer", "Local Transformer", heads.LocalTransformerMethod),
    ("dot_bilstm", "Dot-BiLSTM", heads.DotBiLSTMMethod),
    ("fast", "seg_jax fast", ours.Fast),
    ("best", "seg_jax best", ours.Best),
    ("general", "seg_jax general", ours.General),
    ("any_genre", "seg_jax any_genre", AnyGenre),
    ("long_context", "seg_jax long_context", LongContext),
    ("combined", "Combined", Combined),
]
METHODS = {name: method for name, _, method in _TABLE}
TITLES = {name: title for name, title, _ in _TABLE}


def find_method(name: str) -> type[Method]:
    """One of ours or, for `module:Name`, the class that importing that module gives."""
    if outside.is_outside(name):
        return outside.import_method(name)
    if name not in METHODS:
        raise InputError(
            f"Unknown method {name!r}. Choose one of: {', '.join(sorted(METHODS))}; or name your "
            "own as module:Name."
        )
    return METHODS[name]


@dataclasses.dataclass(frozen=True)
class BuiltMethod:
    """A method's system, with what it was built from: its options, encoder and own code."""

    name: str
    options: dict[str, Any]
    encoder: EncoderSource
    system: System
    code: dict[str, bytes]


def build_method(settings: Mapping[str, Any]) -> BuiltMethod:
    """The method of a config, or of a saved model's description."""
    name, encoder = settings["method"], EncoderSource(settings["encoder"])
    method = find_method(name)(**settings["model"])
    if name in METHODS:
        system = method.build(encoder)
    else:
        with users_code(method.build.__code__.co_filename, "method"):
            if not isinstance(system := method.build(encoder), System):
                raise InputError(f"The build of {name} returns {system!r:.40}. Return a Network.")
            system.rehearse()
    if settings["encoder"].get("vectors") and not encoder.reads_own_vectors:
        raise InputError(f"{name} reads no sentence vectors here. Leave out encoder.vectors.")
    options = {key: getattr(method, key) for key in method.options}
    code = {} if name in METHODS else code_files(name.partition(":")[0])
    return BuiltMethod(name, options, encoder, system, code)
