"""What transformers calls the settings and the weights of MPNet."""

from typing import Any

from seg_jax.encoders.bert import names as bert
from seg_jax.encoders.family import Family, read_fields
from seg_jax.encoders.mpnet.model import BUCKETS, FlaxMPNet
from seg_jax.errors import check_choice

_WEIGHTS = bert.WEIGHTS | {
    "offsets": "encoder.relative_attention_bias",
    "layers/query": "encoder.layer.{}.attention.attn.q",
    "layers/key": "encoder.layer.{}.attention.attn.k",
    "layers/value": "encoder.layer.{}.attention.attn.v",
    "layers/attention_output": "encoder.layer.{}.attention.attn.o",
    "layers/attention_norm": "encoder.layer.{}.attention.LayerNorm",
}


def _settings(config: Any) -> dict[str, Any]:
    check_choice("encoder activation", config.hidden_act, ["gelu"])
    check_choice("number of buckets", str(config.relative_attention_num_buckets), [str(BUCKETS)])
    return read_fields(config, bert.FIELDS)


MPNET = Family(FlaxMPNet, _settings, _WEIGHTS, separators=2)
