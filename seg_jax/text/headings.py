"""A text's headings, ranked so that they nest."""

import dataclasses
import re
from typing import Self

from seg_jax.text.blocks import Block, Opening

DEEPEST_MARKED = 6
DEEPEST_NUMBERED = DEEPEST_MARKED + 6

_PART = re.compile(r"(?i:book|part|teil)\b")
_CHAPTER = re.compile(r"(?i:appendix|cap[ií]tulo|chapitre|chapter|kapitel|schedule|глава)|第.*章")
_DOTS = re.compile(r"(?<=\d)\.(?=\d)")


def _numbered_rank(words: str) -> int:
    """From 1 for a part, through a chapter, "3." and "3.1", to 6."""
    if _PART.match(words) or _CHAPTER.match(words):
        return 1 if _PART.match(words) else 2
    return min(3 + len(_DOTS.findall(" ".join(words.split()[:2]))), 6)


@dataclasses.dataclass(frozen=True)
class Heading:
    """A heading, which lasts until the next one whose `rank` is no higher a number.

    Attributes:
        start: Its offset in the text.
        rank: The level of a marked one. Numbered ones come after those, and a guess last.
    """

    start: int
    words: str
    rank: int

    @classmethod
    def of(cls, block: Block) -> Self:
        if block.opening == Opening.MARKED:
            words = " ".join((block.words.strip() or block.text).split())
            return cls(block.start, words, min(block.level, DEEPEST_MARKED))
        words = " ".join(block.text.split()).strip("*_# ")
        if block.opening == Opening.NUMBERED:
            return cls(block.start, words, DEEPEST_MARKED + _numbered_rank(words))
        return cls(block.start, words, DEEPEST_NUMBERED + 1)

    @property
    def is_guess(self) -> bool:
        return self.rank > DEEPEST_NUMBERED
