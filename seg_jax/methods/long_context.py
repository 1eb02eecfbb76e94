"""The token-level method, after Yu et al. 2023: the encoder reads many sentences at once."""

from seg_jax.batching.token_windows import LEAST_WINDOW
from seg_jax.decoding.peaks import Peaks
from seg_jax.encoders.source import EncoderSource
from seg_jax.errors import InputError
from seg_jax.features.labels import Topics
from seg_jax.methods.base import Method
from seg_jax.options import option
from seg_jax.systems import losses
from seg_jax.systems.coherence_losses import contrast_loss, structure_loss
from seg_jax.systems.windows import WindowRecipe, WindowSystem


class LongContext(Method):
    """`tssp_weight` and `cssl_weight` are those of the paper's two side losses."""

    window: int = option(256, at_least=LEAST_WINDOW)
    overlap: float = option(0.5, at_least=0, at_most=0.9)
    hidden: int = option(256, above=0, at_most=16_384)
    shuffle: float = option(0.5, at_least=0, at_most=1)
    encoder_dropout: bool = option(False)
    topic_weight: float = option(0.3, at_least=0)
    tssp_weight: float = option(0.0, at_least=0)
    cssl_weight: float = option(0.0, at_least=0)

    def build(self, encoder: EncoderSource) -> WindowSystem:
        layers = encoder.layers
        least, most = LEAST_WINDOW + layers.prefix_tokens, layers.module.longest
        if not least <= self.window <= most:
            raise InputError(
                f"model.window is {self.window}, but this encoder takes {least} to {most} tokens."
            )
        terms: list[tuple[float, losses.Loss]] = [
            (1.0, losses.boundary_loss),
            (self.topic_weight, losses.topic_loss),
            (self.tssp_weight, structure_loss),
            (self.cssl_weight, contrast_loss),
        ]
        return WindowSystem(
            layers,
            WindowRecipe(
                self.window, self.overlap, self.shuffle, self.tssp_weight > 0, self.encoder_dropout
            ),
            self.hidden,
            Topics(wanted=self.topic_weight > 0),
            losses.weighted_sum(*(term for term in terms if term[0])),
            Peaks(),
        )
