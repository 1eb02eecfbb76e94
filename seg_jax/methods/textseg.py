"""TextSeg (Koshorek et al. 2018): LSTMs over words and over sentences, trained on boundaries."""

from seg_jax.methods.base import SEARCHED_THRESHOLDS
from seg_jax.methods.documents import head_defaults
from seg_jax.methods.words import HierarchicalMethod
from seg_jax.models.textseg import TextSeg


class TextSegMethod(HierarchicalMethod):
    head_type = TextSeg
    head_inputs = ("words", "owners", "ids")
    defaults = head_defaults(TextSeg) | {"word_vectors": ""}
    thresholds = SEARCHED_THRESHOLDS
