"""Training documents told in other ways, so that a head can't lean on one source's formulas."""

import dataclasses
import enum
import functools
from collections.abc import Sequence
from typing import Self

import numpy as np
import regex
from jaxtyping import Int

from seg_jax.data.document import Document
from seg_jax.portable.prediction import LONGEST
from seg_jax.portable.tokens import Tokens, tokenize
from seg_jax.text.word_runs import in_runs

_NAME = regex.compile(r"\A(?:[\p{Lu}\p{Lo}][\w.'()-]{0,20} ?){1,4}\d{0,2}(?:: |\uff1a)(?=.)")
_MARKS = regex.compile(r"(?!(?<=\w)['\u2019]\w)\p{P}")


class Style(enum.Enum):
    """How much of a text's form is left. Each takes away more than the one before."""

    WRITTEN = enum.auto()
    NAMELESS = enum.auto()  # No speakers' names,
    BARE = enum.auto()  # no punctuation or capitals,
    UNBROKEN = enum.auto()  # and no sentences, but runs of words.


def without_names(sentences: Sequence[str]) -> list[str]:
    return [_NAME.sub("", sentence) for sentence in sentences]


def bare(sentence: str) -> str:
    """As a speech recogniser may give it, without punctuation or capitals."""
    return " ".join(_MARKS.sub(" ", sentence).lower().split())


@dataclasses.dataclass(frozen=True)
class Telling:
    """A document to learn from.

    Attributes:
        levels: For each sentence, the level of the boundary before it from 1 up, or 0 for none.
    """

    tokens: Tokens
    levels: Int[np.ndarray, " n"]

    @classmethod
    def of(cls, document: Document, style: Style) -> Self:
        sentences, levels = document.sentences, np.zeros(len(document), np.int8)
        firsts = np.cumsum([0, *document.segments[:-1]])
        # By rank among the boundaries, since some files keep their first level for the title.
        given = (document.levels or [1] * len(firsts))[1:]
        ranks = 1 + np.append(0, np.unique(given, return_inverse=True)[1]).clip(max=9)
        if style is not Style.WRITTEN:
            sentences = without_names(sentences)
        if style in (Style.BARE, Style.UNBROKEN):
            sentences = list(map(bare, sentences))
        if style is Style.UNBROKEN and (text := " ".join(sentences)).strip():
            runs = list(in_runs(text, 0, len(text), True))
            offsets = np.cumsum([0, *(len(sentence) + 1 for sentence in sentences)])[firsts]
            firsts = np.searchsorted(np.mean(runs, axis=1), offsets).clip(max=len(runs) - 1)
            sentences, levels = [text[a:b] for a, b in runs], np.zeros(len(runs), np.int8)
        levels[firsts], levels[0] = ranks, 1
        return cls(tokenize(sentences), levels)

    @functools.cached_property
    def sections(self) -> list[Int[np.ndarray, " sentences"]]:
        return np.split(np.arange(len(self.levels)), np.flatnonzero(self.levels)[1:])

    def rearranged(self, sections: Sequence[np.ndarray], levels: Sequence[int]) -> "Telling":
        """The telling that has those sentences as its sections."""
        order, opened = np.concatenate(sections), np.zeros(sum(map(len, sections)), np.int8)
        opened[np.cumsum([0, *map(len, sections[:-1])])] = levels
        opened[0] = 1
        return Telling(self.tokens.take(order), opened)


class Retelling:
    """Draws a new telling of a document each time. Each style is tokenized only once.

    Args:
        documents: The training split.
        written: Each document's telling in its own style.
        restyle: The share of the tellings that lose punctuation and capitals.
        rearrange: The share in which the sections are moved, left out or shortened.
    """

    def __init__(
        self,
        documents: Sequence[Document],
        written: Sequence[Telling],
        restyle: float,
        rearrange: float,
    ) -> None:
        self._documents, self._restyle, self._rearrange = documents, restyle, rearrange
        self._tellings = {(index, Style.WRITTEN): t for index, t in enumerate(written)}
        self._is_speech: dict[int, bool] = {}
        self._kin: dict[tuple[str | None, str | None], list[int]] = {}
        for index, document in enumerate(documents):
            self._kin.setdefault((document.source, document.language), []).append(index)

    def _styled(self, index: int, random: np.random.Generator) -> Telling:
        document = self._documents[index]
        if index not in self._is_speech:
            starts = document.spans[:200, 0].tolist()
            named = [bool(_NAME.match(document.text[s : s + 100])) for s in starts]
            self._is_speech[index] = sum(named) >= max(2, len(named) / 25)
        # Users' transcripts lack those things far more often than their documents do.
        share = min(self._restyle * (2 if self._is_speech[index] else 1), 1)
        nameless = min(share, 1 - share) * self._is_speech[index]
        shares = np.array([1 - share - nameless, nameless, share / 2, share / 2]).clip(0)
        style = list(Style)[random.choice(4, p=shares)]
        if (index, style) not in self._tellings:
            self._tellings[index, style] = Telling.of(document, style)
        return self._tellings[index, style]

    def tell(self, index: int, random: np.random.Generator) -> Telling:
        """A document in some style, perhaps with its sections changed."""
        telling = self._styled(index, random)
        sections = telling.sections
        levels = telling.levels[[section[0] for section in sections]]
        if random.random() < self._rearrange:
            chosen = np.arange(len(sections))
            match random.integers(4):
                case 0:
                    chosen = random.permutation(chosen)
                case 1:  # Some are left out.
                    chosen = np.sort(random.permutation(chosen)[: 1 + len(chosen) * 2 // 3])
                case 2:  # An excerpt.
                    first, last = np.sort(random.choice(chosen, 2))
                    chosen = chosen[first : last + 1]
                case _:  # Each ends early, and some lose their first sentence.
                    starts = random.random(len(sections)) < 0.3
                    ends = [2 + int(len(s) * random.uniform(0.4, 1)) for s in sections]
                    sections = [
                        section[int(start and len(section) > 2) : end]
                        for section, start, end in zip(sections, starts, ends, strict=True)
                    ]
            telling = telling.rearranged([sections[i] for i in chosen], levels[chosen].tolist())
        if (spare := len(telling.levels) - LONGEST) > 0:
            start = int(random.integers(spare + 1))
            levels = np.append(1, telling.levels[start + 1 : start + LONGEST])
            telling = Telling(telling.tokens.run(start, start + LONGEST), levels)
        return telling

    def medley(self, index: int, random: np.random.Generator) -> Telling:
        """Short excerpts from documents like that one, as in notes or a news bulletin."""
        document, parts = self._documents[index], []
        kin = self._kin[document.source, document.language]
        longest = random.integers(3, 13)
        for other in random.choice(kin, min(len(kin), int(random.integers(2, 7))), replace=False):
            telling = self._tellings[other, Style.WRITTEN]
            section = telling.sections[random.integers(len(telling.sections))]
            parts.append(telling.tokens.take(section[: random.integers(2, longest + 1)]))
        levels = np.concatenate([np.arange(len(part)) == 0 for part in parts]).astype(np.int8)
        return Telling(Tokens.joined(parts), levels)
