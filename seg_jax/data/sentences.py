"""Sentence splitting.

A splitter takes a text and the pattern that ends its paragraphs. It returns ascending character
spans that cover everything but the white space between sentences.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from seg_jax.data.punkt import sentence_ends
from seg_jax.errors import InputError

Span = tuple[int, int]
Splitter = Callable[[str, re.Pattern[str]], list[Span]]

LINE_BREAK = re.compile(r"(?>\r\n|\r|\n)")
BLANK_LINE = re.compile(rf"{LINE_BREAK.pattern}[^\S\r\n]*+{LINE_BREAK.pattern}")

# Chinese and Japanese put no space after these marks, and Punkt does not know them. After a
# quotation, と carries the sentence on.
_FULL_WIDTH = "。！？"  # noqa: RUF001
_FULL_WIDTH_END = re.compile(f"[{_FULL_WIDTH}]++(?:[」』）”’]++(?!と)|(?![」』）”’]))")  # noqa: RUF001
_SPACE = re.compile(r"[^\S ]")


def _trimmed(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    for start, end in spans:
        piece = text[start:end]
        if size := len(piece.strip()):
            start += len(piece) - len(piece.lstrip())
            yield start, start + size


def _cut_after(text: str, *patterns: re.Pattern[str]) -> Iterator[Span]:
    cuts = sorted(match.end() for pattern in patterns for match in pattern.finditer(text))
    return _trimmed(text, itertools.pairwise([0, *cuts, len(text)]))


def split_lines(text: str) -> list[Span]:
    """Makes a sentence of each line that is not blank."""
    return list(_cut_after(text, LINE_BREAK))


def _split_builtin(text: str, paragraph_break: re.Pattern[str]) -> list[Span]:
    spans: list[Span] = []
    # Searching is slow, and most paragraphs have nothing for these patterns to find.
    patterns = [paragraph_break] if "\n" in text or "\r" in text else []
    patterns += [_FULL_WIDTH_END] if any(mark in text for mark in _FULL_WIDTH) else []
    for offset, end in _cut_after(text, *patterns):
        # Punkt reads some marks differently at a line's end, so hide how the text was wrapped.
        paragraph = text[offset:end]
        paragraph = paragraph if paragraph.isprintable() else _SPACE.sub(" ", paragraph)
        ends = (offset + length for length in sentence_ends(paragraph))
        spans += itertools.pairwise([offset, *ends, end])
    return list(_trimmed(text, spans))


@functools.cache
def get_splitter(name: str) -> Splitter:
    """The splitter `builtin`, `lines`, or an NLTK Punkt model, which ignores paragraph breaks."""
    if name == "builtin":
        return _split_builtin
    if name == "lines":
        return lambda text, _: split_lines(text)

    from nltk.tokenize import punkt

    try:
        tokenizer = punkt.PunktTokenizer(name)
    except (LookupError, ValueError, OSError) as error:
        raise InputError(
            f"Cannot find the splitter {name!r}. Choose builtin, lines, or an NLTK Punkt model "
            "such as english or german; for those, run `python -m nltk.downloader punkt_tab` or "
            "point NLTK_DATA at a copy."
        ) from error
    return lambda text, _: list(_trimmed(text, tokenizer.span_tokenize(text)))
