"""The named ways of computing P_k. Figures compare only under the same one."""

import bisect
import dataclasses
import itertools
from typing import Literal

from seg_jax.data.document import Document
from seg_jax.errors import InputError, check_choice
from seg_jax.metrics.predictions import Prediction
from seg_jax.metrics.segmentations import Lengths, lengths_between


@dataclasses.dataclass(frozen=True)
class Protocol:
    """One way of scoring.

    Attributes:
        k: A number, or half the mean reference length of each document or of the corpus.
        merge_topics: Whether neighbouring reference segments with the same topic become one.
        first_sentences: Where each document is cut off, if anywhere.
        by_paragraph: Whether paragraphs are the units, so that only their ends count.
        mean_over: What weighs the same in the corpus's mean.
    """

    k: int | Literal["document", "corpus"] = "document"
    merge_topics: bool = False
    first_sentences: int | None = None
    by_paragraph: bool = False
    mean_over: Literal["documents", "windows"] = "documents"

    def check(self, document: Document | Prediction) -> None:
        """Refuses a document that lacks what this protocol needs."""
        for field, needed in (("topics", self.merge_topics), ("paragraphs", self.by_paragraph)):
            if needed and getattr(document, field) is None:
                raise InputError(
                    f'this protocol needs "{field}", and document {document.id!r} has none. Add '
                    "them, or choose another protocol, such as standard."
                )

    def segmentations(self, prediction: Prediction) -> tuple[Lengths, Lengths]:
        """The reference and the hypothesis as this protocol sees them."""
        self.check(prediction)
        reference = list(itertools.accumulate(prediction.reference))
        hypothesis = list(itertools.accumulate(prediction.predicted))
        if self.merge_topics and (topics := prediction.topics):
            pairs = zip(reference, topics, [*topics[1:], None], strict=True)
            reference = [end for end, topic, after in pairs if topic is None or topic != after]

        def scored_lengths(ends: list[int]) -> Lengths:
            if (limit := self.first_sentences) and ends[-1] > limit:
                ends = [*ends[: bisect.bisect_left(ends, limit)], limit]
            if self.by_paragraph:
                cuts = set(ends)
                paragraph_ends = itertools.accumulate(prediction.paragraphs or ())
                ends = [count for count, end in enumerate(paragraph_ends, start=1) if end in cuts]
            return lengths_between(ends)

        return scored_lengths(reference), scored_lengths(hypothesis)


PROTOCOLS = {
    "standard": Protocol(),
    "k2": Protocol(k=2),
    "k10": Protocol(k=10),
    "lee2023": Protocol(k=2),
    "lo2021": Protocol(k=10, merge_topics=True, first_sentences=150),
    "sector": Protocol(k="corpus", merge_topics=True),
    "koshorek": Protocol(mean_over="windows"),
    "paragraph": Protocol(by_paragraph=True),
}


def get_protocol(name: str) -> Protocol:
    check_choice("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]
