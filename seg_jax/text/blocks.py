"""The parts of a text's layout: paragraphs, headings, list items, code and tables."""

import dataclasses
import enum
import re
from collections.abc import Iterable
from typing import Literal

from seg_jax.text.sentences import Span

Kind = Literal["blank", "prose", "item", "whole", "label", "heading", "anchor", "rule", "hidden"]

ITEM = re.compile(
    r"(?:[-*+•]|\d{1,3}[.)]|\(?(?:[a-z]|[ivx]{2,4}|\d{1,3})\)|(?:\d{1,3}\.)+\d{1,3}\.?(?!\s+[a-z]))\s"
)

_LINE = re.compile(r"\ufeff?([^\r\n]*+)(?:\r\n|\r|\n|\Z)")


class Opening(enum.IntEnum):
    """How strongly a line says that a section opens there."""

    NONE = 0
    ASIDE = 1  # Such as "Advertisement", which looks like a title and is none.
    TITLE = 2
    NUMBERED = 3
    MARKED = 4


@dataclasses.dataclass(slots=True)
class Block:
    """A run of whole lines of one kind, from offset `start` to `end`.

    Attributes:
        kind: An `item` goes on from the block above, within one paragraph. Code or a table stays
            `whole`. A `heading` is hidden from a model, and a `label` is one that it reads. An
            `anchor`, which goes with what follows it, a `rule` and what is `hidden` are in no unit.
        text: A heading's words, or else its last line without white space at the ends.
        level: That of a marked heading, from 1.
        width: The length of its longest line.
        words: A marked heading as a reader sees it, or a table's header row.
        body: The offset of the row below a table's header.
    """

    start: int
    end: int
    kind: Kind
    text: str = ""
    opening: Opening = Opening.NONE
    level: int = 0
    width: int = 0
    lines: int = 1
    words: str = ""
    body: int = 0


def find_lines(text: str) -> list[Block]:
    """A block for each line, which is `prose` or `blank`. The last is always blank."""
    lines = []
    for match in _LINE.finditer(text):
        stripped = match[1].strip()
        lines.append(Block(*match.span(1), "prose" if stripped else "blank", stripped))
    return lines


def blanked(text: str, spans: Iterable[Span]) -> str:
    """The text with a space for each character in those spans, so that no offset changes."""
    pieces, position = [], 0
    for start, end in sorted(spans):
        start, end = max(start, position), max(end, position)
        pieces += [text[position:start], " " * (end - start)]
        position = end
    return "".join([*pieces, text[position:]])
