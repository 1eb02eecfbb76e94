"""The baseline that never cuts: NoPred in Ghinassi et al. 2023."""

import numpy as np

from seg_jax.decoding.output import Output
from seg_jax.encoders.source import EncoderSource
from seg_jax.methods.base import Method
from seg_jax.systems.base import Untrained


class NoBoundaries(Method):
    def build(self, encoder: EncoderSource) -> Untrained:
        return Untrained(
            lambda documents, _: [Output(np.zeros(len(d) - 1, np.float32)) for d in documents]
        )
