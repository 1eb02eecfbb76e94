"""The layout of plain text or Markdown: its paragraphs, headings, list items, code and tables.

A Markdown parser would misread plain text, and take longer than the model does.
"""

import collections
import dataclasses
import functools
import re
from collections.abc import Iterator
from typing import Literal

Kind = Literal["prose", "item", "heading", "whole", "rule"]

SENTENCE_MARK = re.compile(r"[.!?。！？]")  # noqa: RUF001
CLOSED = re.compile(r"[.!?:…。！？][\W_]{0,3}$")  # noqa: RUF001

_LINE = re.compile(r"\ufeff?([^\r\n]*+)(?:\r\n|\r|\n|\Z)")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s")
_FENCE = re.compile(rf"[>\s]*+(?:{_ITEM.pattern}\s*+)?(`{{3,}}+(?!.*`)|~{{3,}}+)")
_MARKED_HEADING = re.compile(r"#{1,6}\s|={2,6}+[^=].{0,200}==$")
_UNDERLINE = re.compile(r"={3,}+$|-{3,}+$")
_RULE = re.compile(r"([-*_=])(?: *+\1){2,}+$")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|:>\s]++$")
_FIELD = re.compile(r"[\w-]+ ?[:=]")
# It has a letter, and no time of day.
_TITLE = re.compile(r"(?=.{1,90}$)(?=.*[^\W\d_])(?!.*\d:\d\d)[*_]{0,3}+\w.*[^,;]")
_MAX_TITLES = 3  # More short lines in a row than this are a list or a poem.


@dataclasses.dataclass(slots=True)
class Block:
    """A run of whole lines of one kind, from offset `start` to `end`.

    Attributes:
        kind: An `item` goes on from the block above, within one paragraph. What is `whole` is code
            or a table. Front matter counts as a `heading`.
        width: The length of its longest line.
    """

    start: int
    end: int
    kind: Kind
    width: int = 0
    lines: int = 1


class _Lines:
    """A text's lines, without the white space at their ends, and an empty one after the last."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.spans = [match.span(1) for match in _LINE.finditer(text)] + [(len(text), len(text))]
        self.texts = [text[start:end].strip() for start, end in self.spans]
        self._unclosed: dict[str, int] = {}

    @functools.cached_property
    def _speakers(self) -> collections.Counter[str]:
        """How many lines start with each name, or are that name alone."""
        return collections.Counter(line.partition(":")[0][:90] for line in self.texts)

    def _neighbour(self, number: int, step: int) -> str:
        """The line above or below, past one blank line."""
        nearby = (n for n in (number + step, number + 2 * step) if 0 <= n < len(self.texts))
        return next((self.texts[n] for n in nearby if self.texts[n]), "")

    def front_matter_end(self, number: int) -> int | None:
        if number or self.texts[0] not in ("---", "+++") or not _FIELD.match(self.texts[1]):
            return None
        return next((n for n, line in enumerate(self.texts) if n and line == self.texts[0]), None)

    def fence_end(self, number: int) -> int | None:
        """The line that closes a code fence opened here. One that never closes is plain text."""
        if not (opening := _FENCE.match(self.texts[number])):
            return None
        mark, size = opening[1][0], len(opening[1])
        if size < self._unclosed.get(mark, size + 1):
            for later in range(number + 1, len(self.texts)):
                line = self.texts[later].lstrip("> ")
                if line.startswith(opening[1]) and not line.strip(mark):
                    return later
            self._unclosed[mark] = size
        return None

    def table_end(self, number: int) -> int | None:
        if "|" not in self.texts[number] or not _TABLE_RULE.match(self.texts[number + 1]):
            return None
        while "|" in self.texts[number + 1] and not self.is_marked_heading(number + 1):
            number += 1
        return number

    def is_marked_heading(self, number: int) -> bool:
        """Whether a line has a heading's marks, and is not indented like a comment in code."""
        indented = self._text.startswith(("    ", "\t"), self.spans[number][0])
        return bool(_MARKED_HEADING.match(self.texts[number])) and not indented

    def is_underlined(self, number: int) -> bool:
        """Whether a line is an underlined heading, not a paragraph's end above a rule."""
        above, line = self.texts[number - 1], self.texts[number]
        return bool(_UNDERLINE.match(self.texts[number + 1])) and (
            len(line) <= 100 and line[-1] != "." and (not above or bool(CLOSED.search(above)))
        )

    def is_bare_heading(self, number: int) -> bool:
        """Whether a line is short and has no full stop, and is not part of a wrapped one."""
        above, line, below = (self.texts[number + step] for step in (-1, 0, 1))
        if not _TITLE.fullmatch(line) or CLOSED.search(line):
            return False
        if above and not CLOSED.search(above):
            return False
        if line.lstrip("*_")[:1].islower() or len(line.split()) > 10:
            return False
        if _ITEM.match(line) and any(
            _ITEM.match(self._neighbour(number, step)) for step in (-1, 1)
        ):
            return False
        name, colon, _ = line.partition(":")
        if self._speakers[name] > (1 if colon else 2):
            return False
        if not below or _ITEM.match(below):
            return True
        room = max(len(above), len(below)) - len(line)
        return not below[0].islower() and len(below.split(maxsplit=1)[0]) < room


def _scan(lines: _Lines, guess: bool) -> Iterator[tuple[int, int, Kind | Literal["bare"]]]:
    """The first line, the last line and the kind of everything that is not blank."""
    number = 0
    while number < len(lines.texts) - 1:
        line, first = lines.texts[number], number
        if not line:
            pass
        elif last := lines.front_matter_end(number):
            yield first, (number := last), "heading"
        elif lines.is_marked_heading(number):
            yield first, first, "heading"
        elif last := lines.fence_end(number) or lines.table_end(number):
            yield first, (number := last), "whole"
        elif _RULE.match(line):
            yield first, first, "rule"
        elif lines.is_underlined(number):
            yield first, (number := number + 1), "heading"
        elif guess and lines.is_bare_heading(number):
            yield first, first, "bare"
        else:
            yield first, first, "item" if _ITEM.match(line) else "prose"
        number += 1


def _is_list(text: str, block: Block) -> bool:
    return bool(_ITEM.match(text[block.start : block.start + 40].lstrip()))


def _demote_false_headings(text: str, blocks: list[Block], bare: list[int]) -> None:
    """Turns unmarked headings back into prose, unless sentences, a list or code soon follow."""
    run: list[Block] = []
    unmarked = set(bare)
    for index in bare:
        run.append(blocks[index])
        if index + 1 in unmarked:
            continue
        below = blocks[index + 1] if index + 1 < len(blocks) else None
        has_body = below and (
            below.kind in ("heading", "whole")
            or _is_list(text, below)
            or SENTENCE_MARK.search(text, below.start, below.end)
        )
        for block in run if not has_body else run[:-1] if len(run) > _MAX_TITLES else []:
            block.kind = "prose"
        run = []


def find_blocks(text: str, *, guess_headings: bool) -> list[Block]:
    """A text's blocks in order. Only white space lies between them."""
    lines = _Lines(text)
    blocks: list[Block] = []
    bare, previous = [], -2
    for first, last, kind in _scan(lines, guess_headings):
        start, end, line = lines.spans[first][0], lines.spans[last][1], lines.texts[first]
        follows = first == previous + 1 and blocks[-1].kind in ("prose", "item")
        # In the middle of a sentence, wrapping may put a dash or "12." first in a line.
        if kind == "item" and not (
            follows and (_is_list(text, blocks[-1]) or CLOSED.search(lines.texts[previous]))
        ):
            kind = "prose"
        if follows and kind == "prose":
            block = blocks[-1]
            block.end, block.width, block.lines = end, max(block.width, len(line)), block.lines + 1
        else:
            if kind == "bare":
                bare.append(len(blocks))
            blocks.append(Block(start, end, "heading" if kind == "bare" else kind, len(line)))
        previous = last
    _demote_false_headings(text, blocks, bare)
    return blocks
