"""What transformers calls the settings and the weights of BERT and RoBERTa."""

from typing import Any

from seg_jax.encoders.bert.model import FlaxBert, FlaxRoberta
from seg_jax.encoders.family import Family, read_fields
from seg_jax.errors import check_choice

FIELDS = {
    "vocabulary": "vocab_size",
    "hidden": "hidden_size",
    "layers": "num_hidden_layers",
    "heads": "num_attention_heads",
    "feed_forward": "intermediate_size",
    "positions": "max_position_embeddings",
    "epsilon": "layer_norm_eps",
    "dropout": "hidden_dropout_prob",
    "attention_dropout": "attention_probs_dropout_prob",
}
WEIGHTS = {
    "tokens": "embeddings.word_embeddings",
    "token_types": "embeddings.token_type_embeddings",
    "positions": "embeddings.position_embeddings",
    "embedding_norm": "embeddings.LayerNorm",
    "layers/query": "encoder.layer.{}.attention.self.query",
    "layers/key": "encoder.layer.{}.attention.self.key",
    "layers/value": "encoder.layer.{}.attention.self.value",
    "layers/attention_output": "encoder.layer.{}.attention.output.dense",
    "layers/attention_norm": "encoder.layer.{}.attention.output.LayerNorm",
    "layers/expand": "encoder.layer.{}.intermediate.dense",
    "layers/contract": "encoder.layer.{}.output.dense",
    "layers/output_norm": "encoder.layer.{}.output.LayerNorm",
}


def _bert_settings(config: Any) -> dict[str, Any]:
    check_choice("encoder activation", config.hidden_act, ["gelu"])
    embedding = getattr(config, "position_embedding_type", "absolute")
    check_choice("encoder position embedding", embedding, ["absolute"])
    return read_fields(config, FIELDS | {"token_types": "type_vocab_size"})


def _roberta_settings(config: Any) -> dict[str, Any]:
    return _bert_settings(config) | {"first_position": config.pad_token_id + 1}


BERT = Family(FlaxBert, _bert_settings, WEIGHTS)
ROBERTA = Family(FlaxRoberta, _roberta_settings, WEIGHTS, separators=2)
