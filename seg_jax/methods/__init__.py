"""What a method of your own is made from. docs/extending.md shows how."""

from seg_jax.decoding.peaks import Peaks
from seg_jax.decoding.threshold import Threshold
from seg_jax.encoders.source import EncoderSource
from seg_jax.features.static import StaticVectors
from seg_jax.features.vectors import SentenceVectors, TextFeature
from seg_jax.methods.base import Method
from seg_jax.models.cue_lstm import neighbour
from seg_jax.models.lstm import BiLSTMStack
from seg_jax.options import option
from seg_jax.systems.losses import gap_loss
from seg_jax.systems.network import Network

__all__ = [
    "BiLSTMStack",
    "EncoderSource",
    "Method",
    "Network",
    "Peaks",
    "SentenceVectors",
    "StaticVectors",
    "TextFeature",
    "Threshold",
    "gap_loss",
    "neighbour",
    "option",
]
