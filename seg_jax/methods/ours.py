"""Our own methods, which differ in their features: `fast`, `best` and `general`."""

from seg_jax.batching.shuffled_sections import ShuffledSections
from seg_jax.decoding.peaks import Peaks
from seg_jax.decoding.threshold import SEARCHED_THRESHOLDS
from seg_jax.encoders.source import EncoderSource
from seg_jax.features.base import Feature
from seg_jax.features.cues import RepeatedTokens, SentenceLength
from seg_jax.features.labels import HeadingWords, Topics
from seg_jax.features.mentions import Mentions
from seg_jax.features.static import OpeningTokens, StaticVectors
from seg_jax.features.vectors import SentenceVectors
from seg_jax.methods.base import Method
from seg_jax.models.cue_lstm import CueLSTM
from seg_jax.models.general import GeneralHead
from seg_jax.options import option
from seg_jax.systems import losses
from seg_jax.systems.network import Network


class CueOptions(Method):
    """The options that the three share."""

    hidden: int = option(64, above=0, at_most=16_384)
    layers: int = option(2, above=0, at_most=256)
    dropout: float = option(0.45, at_least=0, below=1)
    members: int = option(3, above=0, at_most=256)
    length_prior: float = option(0.0, at_least=0, below=1)
    shuffle: float = option(0.5, at_least=0, at_most=1)
    token_dropout: float = option(0.4, at_least=0, below=1)
    topic_weight: float = option(0.3, at_least=0)


def token_cues(encoder: EncoderSource) -> list[Feature]:
    """The features that all three read beside their sentence vectors."""
    return [OpeningTokens(encoder), SentenceLength(encoder), RepeatedTokens(encoder)]


def cue_ensemble(options: CueOptions, features: list[Feature]) -> Network:
    """An ensemble of `CueLSTM` heads on some features, which learns any topics too."""
    sizes = options.hidden, options.layers, options.dropout
    return Network(
        features,
        lambda statistics: CueLSTM(len(statistics["topics"]), *sizes),
        losses.weighted_sum((1.0, losses.boundary_loss), (options.topic_weight, losses.topic_loss)),
        Peaks(length_prior=options.length_prior),
        members=options.members,
        averages=True,
        labels=[Topics(wanted=options.topic_weight > 0)],
        batching=ShuffledSections(options.shuffle),
    )


class Fast(CueOptions):
    """Reads an encoder's token table alone."""

    def build(self, encoder: EncoderSource) -> Network:
        static = StaticVectors(encoder, token_dropout=self.token_dropout, cosines=True)
        return cue_ensemble(self, [*token_cues(encoder), static])


class Best(CueOptions):
    """Beside each sentence's static vector, it reads the one from the whole encoder."""

    def build(self, encoder: EncoderSource) -> Network:
        encoded = SentenceVectors(encoder, standardise=True, cosines=True)
        static = StaticVectors(encoder, token_dropout=self.token_dropout, cosines=True)
        return cue_ensemble(self, [*token_cues(encoder), static, encoded])


class General(CueOptions):
    """For documents on any subject. It learns from headings too."""

    dropout = 0.15
    shuffle = 0.3
    token_dropout = 0.25
    topic_weight = 0.0
    projection: int = option(96, above=0, at_most=16_384)
    heading_weight: float = option(0.1, at_least=0)

    def build(self, encoder: EncoderSource) -> Network:
        static = StaticVectors(encoder, token_dropout=self.token_dropout)
        sizes = self.hidden, self.layers, self.dropout, self.projection
        return Network(
            [*token_cues(encoder), static, Mentions(encoder)],
            lambda statistics: GeneralHead(
                len(statistics["topics"]), len(statistics["words"]), *sizes
            ),
            losses.weighted_sum(
                (1.0, losses.boundary_loss),
                (self.topic_weight, losses.topic_loss),
                (self.heading_weight, losses.heading_loss),
            ),
            # On validation, P_k is flat from 0.4 to 0.55. On other kinds of text the heads are less
            # sure, and the higher of those cut too seldom, so chance must not pick one.
            Peaks([t for t in SEARCHED_THRESHOLDS if t <= 0.45], self.length_prior),
            members=self.members,
            averages=True,
            labels=[Topics(wanted=self.topic_weight > 0), HeadingWords(self.heading_weight > 0)],
            # Mentions compare a sentence with its whole document, so a batch keeps that together.
            batching=ShuffledSections(self.shuffle, scatter=False),
        )
