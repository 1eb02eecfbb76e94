"""The ways of printing segments. Each format turns a stream of results into a stream of text."""

import bisect
import dataclasses
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from seg_jax.segmenting.escaping import escaped_markdown
from seg_jax.segmenting.segment import Segment

FORMAT_VERSION = 1

# These would move a terminal's cursor, or change its colours.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~]")


@dataclasses.dataclass(frozen=True)
class Result:
    """A text's segments, and where each unit starts, with the probability of a cut there."""

    source: str
    segments: Sequence[Segment]
    starts: Sequence[int]
    probabilities: Sequence[float]


def _printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", re.sub(r"\r\n?|[\f\v]", "\n", text))


def _clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}".removeprefix("0:").removeprefix("0")


def _times(segment: Segment) -> str:
    if segment.start_time is None or segment.end_time is None:
        return ""
    return f"{_clock(segment.start_time)} to {_clock(segment.end_time)}"


def _captioned(results: Iterable[Result]) -> Iterator[tuple[str, str]]:
    for result in results:
        for number, segment in enumerate(result.segments, start=1):
            parts = [
                result.source,
                f"{number} of {len(result.segments)}",
                _times(segment),
                segment.topic,
            ]
            caption = " ".join(", ".join(filter(None, parts)).split())
            yield _printable(caption), _printable(segment.text).strip("\n").rstrip()


def _text(results: Iterable[Result]) -> Iterator[str]:
    return (f"--- {caption} ---\n{text}\n\n" for caption, text in _captioned(results))


def _markdown(results: Iterable[Result]) -> Iterator[str]:
    for caption, text in _captioned(results):
        escaped = _MARKUP.sub(r"\\\g<0>", caption)
        yield f"---\n\n**{escaped}**\n\n{escaped_markdown(text)}\n\n"


def _json(results: Iterable[Result]) -> Iterator[str]:
    for result in results:
        segments = [
            {k: v for k, v in vars(s).items() if k != "unit_range"} for s in result.segments
        ]
        record = {"source": result.source, "segments": segments, "format_version": FORMAT_VERSION}
        yield json.dumps(record) + "\n"


def _rows(result: Result, segment: Segment) -> Iterator[tuple[float | None, str]]:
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
    return environment.from_string(page).generate(results=results, rows=_rows, times=_times)


FORMATS: dict[str, Callable[[Iterable[Result]], Iterator[str]]] = {
    "text": _text,
    "json": _json,
    "markdown": _markdown,
    "html": _html,
}
