"""The shipped model's method, for any genre and language."""

import dataclasses

from seg_jax.encoders.source import EncoderSource
from seg_jax.methods.base import Method
from seg_jax.models.any_genre import AnyGenreHead
from seg_jax.options import option
from seg_jax.systems.portable import PortableSystem, Recipe


class AnyGenre(Method):
    """It reads the token table in the package, and no encoder."""

    width: int = option(160, above=0, at_most=16_384)
    hidden: int = option(64, above=0, at_most=16_384)
    layers: int = option(2, above=0, at_most=256)
    dropout: float = option(0.1, at_least=0, below=1)
    restyle: float = option(0.1, at_least=0, at_most=1)
    rearrange: float = option(0.3, at_least=0, at_most=1)
    token_dropout: float = option(0.3, at_least=0, below=1)
    told: float = option(0.2, at_least=0, at_most=1)
    window_weight: float = option(1.0, at_least=0)
    level_weight: float = option(0.3, at_least=0)
    thresholds: tuple[float, ...] = option((0.5, 0.45, 0.55, 0.4), above=0, below=1)

    def build(self, encoder: EncoderSource) -> PortableSystem:
        head = AnyGenreHead(self.width, self.hidden, self.layers, self.dropout)
        recipe = Recipe(*(getattr(self, field.name) for field in dataclasses.fields(Recipe)))
        return PortableSystem(head, recipe, self.thresholds or (0.5,))
