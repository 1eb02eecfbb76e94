"""The layout of plain text or Markdown: its paragraphs, headings, list items, code and tables."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Literal

Kind = Literal["prose", "item", "heading", "whole", "rule"]

_LINE = re.compile(r"([^\r\n]*+)(?:\r\n|\r|\n|\Z)")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s")
_FENCE = re.compile(rf"[>\s]*+(?:{_ITEM.pattern}\s*+)?(`{{3,}}+(?!.*`)|~{{3,}}+)")
_MARKED_HEADING = re.compile(r"#{1,6}\s|={2,6}+[^=].{0,200}==$")
_UNDERLINE = re.compile(r"={3,}+$|-{3,}+$")
_RULE = re.compile(r"([-*_=])(?: *+\1){2,}+$")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|:>\s]++$")
_CLOSED = re.compile(r"""[.!?:…。！？][\W_]{0,3}$""")  # noqa: RUF001
_HAS_SENTENCE = re.compile(r"[.!?。！？]")  # noqa: RUF001
_TITLE = re.compile(r"[*_]{0,3}+(?:[\dIVX]{1,4}(?:\.\d+)*[.)]? )?\w.{0,80}")
_MOST_TITLES = 3  # More short lines in a row than this are a list, a poem or a transcript.


@dataclasses.dataclass(slots=True)
class Block:
    """Some whole lines.

    Attributes:
        kind: An `item` goes on from the block above, within one paragraph. What is `whole` is code
            or a table.
        width: Of its longest line.
    """

    start: int
    end: int
    kind: Kind
    width: int = 0


class _Lines:
    """A text's lines, without the white space at their ends, and an empty one after the last."""

    def __init__(self, text: str) -> None:
        self.spans = [match.span(1) for match in _LINE.finditer(text)] + [(len(text), len(text))]
        self.texts = [text[start:end].lstrip("\ufeff").strip() for start, end in self.spans]
        self._unclosed: dict[str, int] = {}

    def fence_end(self, number: int) -> int | None:
        """The line that closes a fence. One that never closes is ordinary text."""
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
        while "|" in self.texts[number + 1]:
            number += 1
        return number

    def looks_like_title(self, number: int) -> bool:
        line = self.texts[number]
        return (
            bool(_TITLE.fullmatch(line))
            and not line.lstrip("*_")[0].islower()
            and not _CLOSED.search(line)
            and line[-1] not in ",;"
            and len(line.split()) <= 10
        )

    def is_bare_heading(self, number: int) -> bool:
        """A short line with no full stop, which is not just where a long one was wrapped."""
        above, line, below = (
            self.texts[number - 1 : number + 2] if number else ["", *self.texts[:2]]
        )
        if not self.looks_like_title(number) or (above and not _CLOSED.search(above)):
            return False
        if _ITEM.match(line) and (_ITEM.match(above) or _ITEM.match(below)):
            return False
        if not below:
            return True
        room = max(len(above), len(below)) - len(line)
        return not below[0].islower() and len(below.split(maxsplit=1)[0]) < room


def _scan(lines: _Lines) -> Iterator[tuple[int, int, Kind | Literal["bare"]]]:
    """The first line, the last line and the kind of everything that is not blank."""
    number = 0
    while number < len(lines.texts) - 1:
        line, first = lines.texts[number], number
        if not line:
            pass
        elif last := lines.fence_end(number) or lines.table_end(number):
            yield first, (number := last), "whole"
        elif _MARKED_HEADING.match(line):
            yield first, first, "heading"
        elif _RULE.match(line):
            yield first, first, "rule"
        elif _UNDERLINE.match(lines.texts[number + 1]) and lines.looks_like_title(number):
            yield first, (number := number + 1), "heading"
        elif lines.is_bare_heading(number):
            yield first, first, "bare"
        else:
            yield first, first, "item" if _ITEM.match(line) else "prose"
        number += 1


def _invites_item(text: str, above: Block) -> bool:
    """Not in the middle of a sentence, where wrapping may put a dash or "12." first in a line."""
    own = text[above.start : above.start + 40].lstrip()
    return bool(_ITEM.match(own) or _CLOSED.search(text, above.end - 6, above.end))


def find_blocks(text: str) -> list[Block]:
    """The blocks in order. Only white space lies between them."""
    lines = _Lines(text)
    blocks: list[Block] = []
    bare, previous = [], -2
    for first, last, kind in _scan(lines):
        start, end, line = lines.spans[first][0], lines.spans[last][1], lines.texts[first]
        follows = first == previous + 1 and blocks[-1].kind in ("prose", "item")
        if kind == "item" and not (follows and _invites_item(text, blocks[-1])):
            kind = "prose"
        if follows and kind == "prose":
            blocks[-1].end, blocks[-1].width = end, max(blocks[-1].width, len(line))
        else:
            if kind == "bare":
                bare.append(len(blocks))
            blocks.append(Block(start, end, "heading" if kind == "bare" else kind, len(line)))
        previous = last
    _doubt(text, blocks, bare)
    return blocks


def _doubt(text: str, blocks: list[Block], bare: list[int]) -> None:
    """An unmarked line is a heading only if sentences soon follow it."""
    run: list[Block] = []
    unmarked = set(bare)
    for index in bare:
        run.append(blocks[index])
        if index + 1 in unmarked:
            continue
        below = blocks[index + 1] if index + 1 < len(blocks) else None
        heads = below and (
            below.kind in ("heading", "whole") or _HAS_SENTENCE.search(text, below.start, below.end)
        )
        for block in run if not heads else run[:-1] if len(run) > _MOST_TITLES else []:
            block.kind = "prose"
        run = []
