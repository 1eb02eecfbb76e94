"""The ways of printing segments. Each format turns a stream of results into a stream of text."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from seg_jax.segmenting import chapters
from seg_jax.segmenting.escaping import escaped_markdown
from seg_jax.segmenting.page import as_html
from seg_jax.segmenting.result import Request, Result, one_line, printable, times
from seg_jax.segmenting.segment import Segment

FORMAT_VERSION = 1

_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~]")
_KEYS = [f.name for f in dataclasses.fields(Segment) if f.name not in ("unit_range", "sections")]


def _captioned(results: Iterable[Result]) -> Iterator[tuple[str, str]]:
    for result in results:
        for number, segment in enumerate(result.segments, start=1):
            place = f"{number} of {len(result.segments)}"
            caption = ", ".join(filter(None, [result.source, place, times(segment), segment.topic]))
            yield one_line(caption), printable(segment.text).strip("\n").rstrip()


def _text(results: Iterable[Result], request: Request) -> Iterator[str]:
    return (f"--- {caption} ---\n{text}\n\n" for caption, text in _captioned(results))


def _markdown(results: Iterable[Result], request: Request) -> Iterator[str]:
    for caption, text in _captioned(results):
        escaped = _MARKUP.sub(r"\\\g<0>", caption)
        yield f"---\n\n**{escaped}**\n\n{escaped_markdown(text)}\n\n"


def _json(results: Iterable[Result], request: Request) -> Iterator[str]:
    for result in results:
        segments = [{key: getattr(segment, key) for key in _KEYS} for segment in result.segments]
        record = {"source": result.source, "segments": segments, "format_version": FORMAT_VERSION}
        yield json.dumps(record) + "\n"


def _listed(lines: Iterable[str], result: Result, request: Request) -> str:
    """One input's lines, under its name if there are others."""
    text = "".join(f"{printable(line)}\n" for line in lines)
    return f"--- {one_line(result.source)} ---\n{text}\n" if request.inputs > 1 else text


def _indented(segments: Sequence[Segment]) -> Iterator[str]:
    for segment in segments:
        start = "" if segment.start_time is None else f"{chapters.clock(segment.start_time)} "
        yield f"{'  ' * (segment.level - 1)}{start}{one_line(segment.title)}"
        yield from _indented(segment.sections)


def _outline(results: Iterable[Result], request: Request) -> Iterator[str]:
    return (_listed(_indented(result.pieces.outline()), result, request) for result in results)


def _chapters(results: Iterable[Result], request: Request) -> Iterator[str]:
    for result in results:
        found = chapters.find_chapters(result.segments, result.source)
        yield _listed(chapters.as_list(found, result.source), result, request)


def _vtt(results: Iterable[Result], request: Request) -> Iterator[str]:
    for result in results:
        found = chapters.find_chapters(result.segments, result.source)
        yield _listed(chapters.as_track(found), result, request)


FORMATS: dict[str, Callable[[Iterable[Result], Request], Iterator[str]]] = {
    "text": _text,
    "json": _json,
    "markdown": _markdown,
    "html": as_html,
    "outline": _outline,
    "chapters": _chapters,
    "vtt": _vtt,
}
