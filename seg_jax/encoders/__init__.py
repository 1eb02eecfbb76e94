"""Pretrained encoders in Flax, and the sentence vectors that they give."""

from seg_jax.encoders.bert.model import FlaxBert, FlaxRoberta
from seg_jax.encoders.distilbert.model import FlaxDistilBert
from seg_jax.encoders.modernbert.model import FlaxModernBert
from seg_jax.encoders.mpnet.model import FlaxMPNet
from seg_jax.encoders.sentence_encoder import SentenceEncoder

__all__ = [
    "FlaxBert",
    "FlaxDistilBert",
    "FlaxMPNet",
    "FlaxModernBert",
    "FlaxRoberta",
    "SentenceEncoder",
]
