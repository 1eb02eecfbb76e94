"""The one type that every method trains on and every protocol scores."""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from seg_jax.data.sentences import BLANK_LINE, Splitter, split_lines


@dataclasses.dataclass(frozen=True, eq=False)
class Document:
    """A text, its sentences, and its reference segments.

    Attributes:
        id: Names the document in messages and predictions.
        text: The sections, without their headings, joined by blank lines.
        spans: Each sentence's start and end in `text`, in characters.
        segments: The reference segments, as lengths in sentences.
        topics: One for each segment, or None if no segment has one.
        paragraphs: Lengths in sentences, or None if the file does not show paragraphs.
        headings: One for each segment, or None if no segment has one. Never a model's input.
        source: Its name in `data.sources`, if it is from a mixture.
    """

    id: str | int
    text: str
    spans: Int[np.ndarray, "n 2"]
    segments: tuple[int, ...]
    topics: tuple[str | None, ...] | None = None
    paragraphs: tuple[int, ...] | None = None
    headings: tuple[str | None, ...] | None = None
    source: str | None = None

    def __len__(self) -> int:
        return len(self.spans)

    @property
    def sentences(self) -> list[str]:
        """What a model may see. Line breaks would give boundaries away, so they become spaces.

        Accents are composed, since some tokenizers read a separate accent as another word.
        """
        pieces = (self.text[start:end] for start, end in self.spans.tolist())
        return [unicodedata.normalize("NFC", " ".join(piece.split())) for piece in pieces]


@dataclasses.dataclass(frozen=True)
class Section:
    text: str
    topic: str | None = None
    heading: str | None = None


@dataclasses.dataclass(frozen=True)
class Article:
    """A document as a reader finds it, before its sentences are split.

    Attributes:
        id: The one in the file or, failing that, the file's own name.
        sections: The text between the reference boundaries. Some may be empty.
        paragraph_break: What ends a paragraph. None means that the file has a sentence a line.
        group: What it shares with documents that must stay in one fold, such as its translations.
    """

    id: str | int
    sections: Sequence[Section]
    paragraph_break: re.Pattern[str] | None = BLANK_LINE
    group: str | None = None

    @property
    def has_text(self) -> bool:
        return any(section.text.strip() for section in self.sections)

    def split(self, splitter: Splitter) -> Document:
        """Splits each section into sentences, and drops the sections that have none."""
        sections = [section for section in self.sections if section.text.strip()]
        spans: list[tuple[int, int]] = []
        segments, paragraph_ends = [], [0]
        offset = 0
        for section in sections:
            if self.paragraph_break is None:
                sentences = split_lines(section.text)
            else:
                sentences = splitter(section.text, self.paragraph_break)
                paragraph_ends += [
                    len(spans) + count
                    for count, ((_, end), (start, _)) in enumerate(itertools.pairwise(sentences), 1)
                    if self.paragraph_break.search(section.text, end, start)
                ]
                paragraph_ends.append(len(spans) + len(sentences))
            spans += [(offset + start, offset + end) for start, end in sentences]
            segments.append(len(sentences))
            offset += len(section.text) + len("\n\n")
        topics = tuple(section.topic for section in sections)
        headings = tuple(section.heading for section in sections)
        return Document(
            id=self.id,
            text="\n\n".join(section.text for section in sections),
            spans=np.array(spans, np.int64).reshape(-1, 2),
            segments=tuple(segments),
            topics=topics if any(topics) else None,
            paragraphs=tuple(np.diff(paragraph_ends).tolist()) or None,
            headings=headings if any(headings) else None,
        )
