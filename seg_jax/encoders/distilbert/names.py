"""What transformers calls the settings and the weights of DistilBERT."""

from typing import Any

from seg_jax.encoders.distilbert.model import FlaxDistilBert
from seg_jax.encoders.family import Family, read_fields
from seg_jax.errors import check_choice

_FIELDS = {
    "vocabulary": "vocab_size",
    "hidden": "dim",
    "layers": "n_layers",
    "heads": "n_heads",
    "feed_forward": "hidden_dim",
    "positions": "max_position_embeddings",
    "dropout": "dropout",
    "attention_dropout": "attention_dropout",
}
_WEIGHTS = {
    "tokens": "embeddings.word_embeddings",
    "positions": "embeddings.position_embeddings",
    "embedding_norm": "embeddings.LayerNorm",
    "layers/query": "transformer.layer.{}.attention.q_lin",
    "layers/key": "transformer.layer.{}.attention.k_lin",
    "layers/value": "transformer.layer.{}.attention.v_lin",
    "layers/attention_output": "transformer.layer.{}.attention.out_lin",
    "layers/attention_norm": "transformer.layer.{}.sa_layer_norm",
    "layers/expand": "transformer.layer.{}.ffn.lin1",
    "layers/contract": "transformer.layer.{}.ffn.lin2",
    "layers/output_norm": "transformer.layer.{}.output_layer_norm",
}


def _settings(config: Any) -> dict[str, Any]:
    check_choice("encoder activation", config.activation, ["gelu"])
    return read_fields(config, _FIELDS)


DISTILBERT = Family(FlaxDistilBert, _settings, _WEIGHTS)
