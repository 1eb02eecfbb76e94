"""The DistilBERT encoder (Sanh et al. 2019)."""

from seg_jax.encoders.bert.model import FlaxBert


class FlaxDistilBert(FlaxBert):
    """BERT without token types. The defaults are those of distilbert-base-uncased.

    In training it has dropout after the attention block, as BERT does and the original does not.
    """

    layers: int = 6
    token_types: int = 0
