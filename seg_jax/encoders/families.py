"""Every family of encoder, by the `model_type` in its config.json."""

from seg_jax.encoders.bert.model import FlaxBert
from seg_jax.encoders.bert.names import BERT, ROBERTA
from seg_jax.encoders.distilbert.names import DISTILBERT
from seg_jax.encoders.family import Family
from seg_jax.encoders.modernbert.model import FlaxModernBert
from seg_jax.encoders.modernbert.names import MODERNBERT
from seg_jax.encoders.mpnet.names import MPNET

EncoderModule = FlaxBert | FlaxModernBert

FAMILIES = {
    "bert": BERT,
    "distilbert": DISTILBERT,
    "modernbert": MODERNBERT,
    "mpnet": MPNET,
    "roberta": ROBERTA,
    "xlm-roberta": ROBERTA,
}


def family_of(module: EncoderModule) -> Family:
    return next(family for family in FAMILIES.values() if family.module is type(module))
