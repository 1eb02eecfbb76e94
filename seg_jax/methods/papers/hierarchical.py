"""The methods that read the words of each sentence, and then the sentences."""

from typing import Any

from jaxtyping import PRNGKeyArray

from seg_jax.batching.whole_documents import WholeDocuments
from seg_jax.encoders.source import EncoderSource
from seg_jax.features.vectors import SentenceVectors
from seg_jax.features.words import WordLines
from seg_jax.methods.papers.heads import LSTMOptions
from seg_jax.models.bilstm_bert import BiLSTMBert
from seg_jax.models.textseg import TextSeg
from seg_jax.options import option
from seg_jax.runtime.parallel import Scalar
from seg_jax.systems import losses
from seg_jax.systems.network import Network

_BATCHING = WholeDocuments(row_length=512)  # With its lines of words, a document takes more slots.


class _WordOptions(LSTMOptions):
    hidden = 256
    dropout = 0.0
    word_vectors: str = option("", path=True)


class TextSegMethod(_WordOptions):
    """TextSeg (Koshorek et al. 2018): LSTMs over words and over sentences."""

    def build(self, encoder: EncoderSource) -> Network:
        head = TextSeg(self.hidden, self.layers, self.dropout)
        return Network([WordLines(encoder, self.word_vectors)], head, batching=_BATCHING)


def _coherence_loss(outputs: Any, batch: losses.Batch, key: PRNGKeyArray) -> tuple[Scalar, Scalar]:
    """Two neighbours are coherent exactly where there is no boundary."""
    return losses.boundary_loss(-outputs.coherence_logits, batch, key)


class BiLSTMBertMethod(_WordOptions):
    """BiLSTM+BERT (Xing et al. 2020): word and sentence vectors, with a coherence task."""

    window: int = option(3, above=0)
    coherence_weight: float = option(0.2, at_least=0, below=1)

    def build(self, encoder: EncoderSource) -> Network:
        weight = self.coherence_weight
        return Network(
            [WordLines(encoder, self.word_vectors), SentenceVectors(encoder)],
            BiLSTMBert(self.hidden, self.layers, self.window, self.dropout),
            losses.weighted_sum((1 - weight, losses.boundary_loss), (weight, _coherence_loss)),
            batching=_BATCHING,
        )
