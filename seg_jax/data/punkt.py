"""Applies Punkt (Kiss and Strunk 2006) with the parameters that ship in punkt.json.

It finds the sentence ends that NLTK finds with them, which a test holds it to. NLTK itself takes
longer to import than `seg-jax segment` may take in all.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path

PARAMETERS = Path(__file__).with_name("punkt.json")

# The bits of a word's orthography: in which case it was seen, and where in a sentence.
_UPPER, _UPPER_INSIDE, _LOWER, _LOWER_FIRST = 0b0001110, 0b0000100, 0b1110000, 0b0010000

_QUOTES = "\"'\u2018\u2019\u201c\u201d\xab\xbb"
_PUNCTUATION = rf"[{_QUOTES}()\[\]{{}};:*@?!]"  # Marks that are never part of a word.
_LONG_MARK = r"--+|\.\.+|\. \.(?: \.)+"  # A dash or an ellipsis.
_EDGE = rf" |$|{_PUNCTUATION}|{_LONG_MARK}"
_TOKEN = re.compile(rf"""{_LONG_MARK}|[^-()\[\]{{}}"`:;&#*@, ]\S*?(?=,?(?:{_EDGE}))|\S""")
_MARK = re.compile("[.?!]")
_CANDIDATE = re.compile(rf"\S*[.?!](?=({_PUNCTUATION}| +\S+))")
_LEADING_MARK = re.compile(rf"[.?!]{_PUNCTUATION}")
_CLOSING = re.compile(rf"[{_QUOTES})\]}}]+(?= |--|$)")
_NUMBER = re.compile(r"-?[.,]?\d[\d,.-]*")
_INITIAL = re.compile(r"[^\W\d]\.")
_SPACES = re.compile(" *")


def _normalized(token: str, *, keep_period: bool) -> str:
    """The form in which the parameters list a token."""
    if _NUMBER.fullmatch(token):
        return "##number##"
    return token.lower() if keep_period or token == "." else token.lower().removesuffix(".")


class _Rules:
    def __init__(self) -> None:
        stored = json.loads(PARAMETERS.read_bytes())
        self._abbreviations = set(stored["abbreviations"])
        self._collocations = set(stored["collocations"])
        self._pair_starts = {f"{pair.partition(' ')[0]}." for pair in self._collocations}
        self._starters = set(stored["sentence_starters"])
        self._orthography = stored["orthography"]

    def _ends_by_itself(self, token: str) -> bool:
        """Whether a token is ? or !, or has a full stop and is no abbreviation."""
        if not token.endswith(".") or token.endswith(".."):
            return token in ("?", "!")
        word = token[:-1].lower()
        return self._abbreviations.isdisjoint((word, word.rpartition("-")[2]))

    def ends_sentence(self, token: str, following: str) -> bool:
        by_itself = self._ends_by_itself(token)
        if not token.endswith("."):
            return by_itself
        is_word = len(token) > 2 and token[0].isalpha()
        if by_itself and is_word and token.lower() not in self._pair_starts:
            return True  # The usual case, which the rules below would leave as it is.
        word = _normalized(token, keep_period=False)
        next_word = _normalized(following, keep_period=not self._ends_by_itself(following))
        if f"{word} {next_word}" in self._collocations:
            return False
        cases, capital = self._orthography.get(next_word, 0), following[0].isupper()
        initial = bool(_INITIAL.fullmatch(token))
        is_opener = capital and cases & _LOWER and not cases & _UPPER_INSIDE
        if not by_itself:
            return not initial and bool(is_opener or (capital and next_word in self._starters))
        if not initial and word != "##number##":
            return True
        continues = following in (";", ":", ",", ".", "!", "?") or (
            following[0].islower() and (cases & _UPPER or not cases & _LOWER_FIRST)
        )
        return not continues and not (initial and capital and not cases & _LOWER)


_rules = functools.cache(_Rules)


def _candidates(text: str) -> Iterator[re.Match[str]]:
    """Each word's part up to its last mark that may end a sentence. Most words have no mark."""
    position = 0
    while mark := _MARK.search(text, position):
        if word := _CANDIDATE.match(text, text.rfind(" ", 0, mark.start()) + 1):
            yield word
        position = text.find(" ", mark.end()) + 1 or len(text)


def _mark_ends(text: str) -> Iterator[int]:
    """The offsets just past the marks that end sentences."""
    ends_sentence = _rules().ends_sentence
    for word in _candidates(text):
        candidates = [(word.end(), word[0] + word[1])]
        if len(word[0]) > 1 and (leading := _LEADING_MARK.match(word[0])):
            candidates.insert(0, (word.start() + 1, leading[0]))
        for end, context in candidates:
            if any(itertools.starmap(ends_sentence, itertools.pairwise(_TOKEN.findall(context)))):
                yield end


def sentence_ends(text: str) -> Iterator[int]:
    """Where each sentence ends, after any closing quote. All white space must be spaces."""
    for end, limit in itertools.pairwise([*_mark_ends(text), len(text)]):
        spaces = _SPACES.match(text, end)
        closing = spaces and _CLOSING.match(text, spaces.end(), limit)
        yield closing.end() if closing else end
