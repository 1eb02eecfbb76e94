"""What transformers calls the settings and the weights of ModernBERT."""

from collections.abc import Callable
from typing import Any

from seg_jax.encoders.family import Family, read_fields
from seg_jax.encoders.modernbert.model import FlaxModernBert
from seg_jax.errors import InputError, check_choice

_FIELDS = {
    "vocabulary": "vocab_size",
    "hidden": "hidden_size",
    "layers": "num_hidden_layers",
    "heads": "num_attention_heads",
    "feed_forward": "intermediate_size",
    "longest": "max_position_embeddings",
    "epsilon": "norm_eps",
    "dropout": "mlp_dropout",
    "attention_dropout": "attention_dropout",
    "embedding_dropout": "embedding_dropout",
}


def _next_norm(layer: int, layers: int) -> str:
    return f"layers.{layer + 1}.attn_norm" if layer + 1 < layers else "final_norm"


_WEIGHTS: dict[str, str | Callable[[int, int], str]] = {
    "tokens": "embeddings.tok_embeddings",
    "embedding_norm": "embeddings.norm",
    "layers/query_key_value": "layers.{}.attn.Wqkv",
    "layers/attention_output": "layers.{}.attn.Wo",
    "layers/feed_forward_norm": "layers.{}.mlp_norm",
    "layers/expand": "layers.{}.mlp.Wi",
    "layers/contract": "layers.{}.mlp.Wo",
    "layers/output_norm": _next_norm,
}


def _settings(config: Any) -> dict[str, Any]:
    check_choice("encoder activation", config.hidden_activation, ["gelu"])
    for name in ("attention_bias", "mlp_bias", "norm_bias"):
        if getattr(config, name):
            raise InputError(f"its config.json sets {name}. Choose a ModernBERT without biases.")
    for rope in config.rope_parameters.values():
        check_choice("encoder position embedding", rope["rope_type"], ["default"])
    kinds = enumerate(config.layer_types)
    return read_fields(config, _FIELDS) | {
        "global_layers": tuple(layer for layer, kind in kinds if kind == "full_attention"),
        "reach": config.local_attention // 2,
        "global_base": config.rope_parameters["full_attention"]["rope_theta"],
        "local_base": config.rope_parameters["sliding_attention"]["rope_theta"],
    }


MODERNBERT = Family(FlaxModernBert, _settings, _WEIGHTS)
