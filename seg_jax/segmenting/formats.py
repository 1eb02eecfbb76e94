"""The ways of printing segments. Each format turns a stream of results into a stream of text."""

import bisect
import dataclasses
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1

# These would move a terminal's cursor, or change its colours.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~]")


@dataclasses.dataclass(frozen=True)
class Result:
    """A text's segments, and where each unit starts, with the probability of a cut there."""

    source: str
    segments: Sequence[Any]
    starts: Sequence[int]
    probabilities: Sequence[float]


def _printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", re.sub(r"\r\n?|[\f\v]", "\n", text))


def _captioned(results: Iterable[Result]) -> Iterator[tuple[str, str]]:
    for result in results:
        for number, segment in enumerate(result.segments, start=1):
            parts = [result.source, f"{number} of {len(result.segments)}", segment.topic]
            caption = " ".join(", ".join(filter(None, parts)).split())
            yield _printable(caption), _printable(segment.text).strip("\n").rstrip()


def _text(results: Iterable[Result]) -> Iterator[str]:
    return (f"--- {caption} ---\n{text}\n\n" for caption, text in _captioned(results))


def _markdown(results: Iterable[Result]) -> Iterator[str]:
    for caption, text in _captioned(results):
        escaped = _MARKUP.sub(r"\\\g<0>", caption)
        yield f"---\n\n**{escaped}**\n\n{_safe_markdown(text)}\n\n"


def _safe_markdown(markdown: str) -> str:
    """Escapes the tags that a viewer would obey, and closes any code fence that a cut left open."""
    from markdown_it import MarkdownIt

    lines = markdown.split("\n")
    for token in MarkdownIt().enable("table").disable("html_block").parse(f"{markdown}\n\nend"):
        span = slice(*token.map or [0])
        if token.type == "fence" and span.stop > len(lines) + 1:
            lines.append(token.markup)
        elif token.type == "inline":
            tags = [child.content for child in token.children or () if child.type == "html_inline"]
            # At the start of a line, even a tag that never closes opens a block of HTML.
            tags += re.findall(r"^[^\S\n]*(<(?![\w+.-]+[:@]).*)", token.content, re.MULTILINE)
            for name in {re.findall(r"<[/!?\w]*", tag)[0] for tag in tags}:
                lines[span] = [line.replace(name, f"&lt;{name[1:]}") for line in lines[span]]
    return "\n".join(lines)


def _json(results: Iterable[Result]) -> Iterator[str]:
    for result in results:
        segments = [vars(segment) for segment in result.segments]
        record = {"source": result.source, "segments": segments, "format_version": FORMAT_VERSION}
        yield json.dumps(record) + "\n"


def _rows(result: Result, segment: Any) -> Iterator[tuple[float | None, str]]:
    """A segment's units, each with the probability of the gap before it, where that has one."""
    first = bisect.bisect_left(result.starts, segment.start)
    last = bisect.bisect_left(result.starts, segment.end)
    by_start = dict(zip(result.starts[first:last], result.probabilities[first:last], strict=True))
    for start, end in itertools.pairwise(sorted({segment.start, *by_start, segment.end})):
        text = _printable(segment.text[start - segment.start : end - segment.start])
        yield by_start.get(start) if start else None, text


def _html(results: Iterable[Result]) -> Iterator[str]:
    import jinja2

    page = Path(__file__).with_name("page.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(page).generate(results=results, rows=_rows)


FORMATS: dict[str, Callable[[Iterable[Result]], Iterator[str]]] = {
    "text": _text,
    "json": _json,
    "markdown": _markdown,
    "html": _html,
}
