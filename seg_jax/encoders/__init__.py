"""BERT, RoBERTa and XLM-RoBERTa in Flax, and the sentence vectors that they give."""

from seg_jax.encoders.bert import FlaxBert, FlaxRoberta
from seg_jax.encoders.sentence_encoder import SentenceEncoder

__all__ = ["FlaxBert", "FlaxRoberta", "SentenceEncoder"]
