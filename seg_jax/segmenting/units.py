"""The units of a text, between which it may be cut, and what a model gets to see of them."""

import dataclasses
import functools
from collections.abc import Container, Iterator

import numpy as np
from jaxtyping import Bool, Int

from seg_jax.data.document import Document
from seg_jax.data.sentences import BLANK_LINE, LINE_BREAK, Span, Splitter, split_lines
from seg_jax.segmenting.blocks import CLOSED, SENTENCE_MARK, Block, find_blocks
from seg_jax.segmenting.options import tokenizable

_WIDEST_WRAP = 120  # Longer lines were not wrapped, so a line break among them ends a paragraph.


@dataclasses.dataclass(frozen=True)
class Units:
    """Sentences or lines, each with any heading above it. Code or a table is one unit.

    Attributes:
        starts: Where each begins, from 0. It runs up to the next, white space included.
        spans: The part of each that a model reads. Headings are hidden, as they were in training.
        opens_paragraph: Whether each one is the first of a paragraph.
        has_heading: Whether each one begins with a heading.
        known_to_fit: The indices of those that `cuts.fitted` has measured within the limits.
    """

    text: str
    starts: Int[np.ndarray, " n"]
    spans: Int[np.ndarray, "n 2"]
    opens_paragraph: Bool[np.ndarray, " n"]
    has_heading: Bool[np.ndarray, " n"]
    known_to_fit: Container[int] = ()

    def __len__(self) -> int:
        return len(self.starts)

    @functools.cached_property
    def document(self) -> Document:
        """The text as a model reads it: one segment, with a sentence for each unit."""
        return Document("", tokenizable(self.text), self.spans, (len(self),))


def _is_transcript(text: str, lines: int) -> bool:
    """Whether a text has several lines, and hardly any punctuation to find sentences by."""
    if lines < 4:
        return False
    return 20 * (len(SENTENCE_MARK.findall(text)) or bool(CLOSED.search(text.rstrip()))) < lines


def _sentences(text: str, block: Block, splitter: Splitter | None) -> Iterator[Span]:
    body = text[block.start : block.end]
    if block.kind == "whole":
        spans = [(0, len(body))]
    elif splitter and not _is_transcript(body, block.lines):
        spans = splitter(body, BLANK_LINE)
    else:
        spans = split_lines(body)
    start = None
    for number, (first, last) in enumerate(spans, start=1):
        start = first if start is None else start
        # A list's "1." belongs to what follows it.
        if number == len(spans) or last - first > 4 or not body[first : last - 1].isdigit():
            yield block.start + start, block.start + last
            start = None


def find_units(text: str, splitter: Splitter | None) -> Units:
    """A text's sentences, or its lines if `splitter` is None. Only a blank text has none."""
    rows: list[tuple[int, int, int, bool, bool]] = []
    headings: list[Block] = []
    for block in find_blocks(text, guess_headings=splitter is not None):
        if block.kind == "heading":
            headings.append(block)
        elif block.kind != "rule":
            for number, (start, end) in enumerate(_sentences(text, block, splitter)):
                if number:
                    broken = bool(LINE_BREAK.search(text, rows[-1][2], start))
                    rows.append((start, start, end, broken and block.width > _WIDEST_WRAP, False))
                else:
                    first = (headings or [block])[0].start
                    opens = bool(headings) or block.kind != "item"
                    rows.append((first, start, end, opens, bool(headings)))
                    headings = []
    if headings:
        rows.append((headings[0].start, headings[0].start, headings[-1].end, True, True))
    if not rows and text.strip():
        rows.append((0, 0, len(text), True, False))
    table = np.array(rows, np.int64).reshape(-1, 5)
    table[:1, 0] = 0
    return Units(text, table[:, 0], table[:, 1:3], table[:, 3] > 0, table[:, 4] > 0)
