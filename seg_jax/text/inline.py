"""What lies within a paragraph of Markdown: code spans, comments and images."""

import bisect
import collections
import re
from collections.abc import Iterator

from seg_jax.text.sentences import Span

_BACKTICKS = re.compile("`+")
_IMAGE = r"!\[[^][\n]*+\]\([^()\n]*+\)"
_CODE = re.compile(r"\\.|`+", re.DOTALL)
_CODE_OR_HIDDEN = re.compile(rf"{_CODE.pattern}|<!--|\[{_IMAGE}\]\([^()\n]*+\)|{_IMAGE}", re.DOTALL)


def _scan(text: str, start: int, end: int, pattern: re.Pattern[str]) -> Iterator[Span]:
    """The code spans, comments and images that a pattern opens. Whichever opens first wins."""
    runs = collections.defaultdict(list)
    for run in _BACKTICKS.finditer(text, start, end):
        runs[len(run[0])].append(run.end())
    last_comment_end = text.rfind("-->", start, end)
    while match := pattern.search(text, start, end):
        opening, start = match[0], match.end()
        if opening[0] == "`":
            closings = runs[len(opening)]
            if (index := bisect.bisect(closings, start)) < len(closings):
                yield match.start(), (start := closings[index])
        elif opening == "<!--":
            if start <= last_comment_end:
                yield match.start(), (start := text.index("-->", start) + len("-->"))
        elif opening[0] != "\\":
            yield match.span()


def code_spans(text: str, start: int, end: int) -> Iterator[Span]:
    """The code spans in one paragraph, with their backticks."""
    return _scan(text, start, end, _CODE)


def hidden_spans(text: str, start: int, end: int) -> Iterator[Span]:
    """The comments and images in one paragraph, which a reader does not see as text."""
    return (span for span in _scan(text, start, end, _CODE_OR_HIDDEN) if text[span[0]] != "`")
