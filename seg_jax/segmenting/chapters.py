"""A recording's segments as chapters: for a video's description, or as a WebVTT track."""

import html
import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seg_jax.segmenting.segment import Segment

logger = logging.getLogger(__name__)

# YouTube ignores a list that breaks either rule.
SHORTEST_SECONDS, FEWEST_CHAPTERS = 10, 3


class Chapter(NamedTuple):
    """Its times are in milliseconds."""

    start: int
    end: int
    title: str


def clock(seconds: float) -> str:
    """Such as 0:00, 12:34 or 1:02:03."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}".removeprefix("0:").removeprefix("0")


def find_chapters(segments: Sequence[Segment], source: str) -> list[Chapter]:
    """Chapters from 0 to the end. A segment that an option has made too short joins a neighbour."""
    if not segments:
        return []
    end = round(1000 * max(segment.end_time or 0 for segment in segments))
    chapters = [Chapter(0, end, segments[0].title)]
    for segment in segments[1:]:
        start, last = round(1000 * (segment.start_time or 0)), chapters[-1]
        if min(start - last.start, end - start) >= 1000 * SHORTEST_SECONDS:
            chapters[-1:] = last._replace(end=start), Chapter(start, end, segment.title)
    if joined := len(segments) - len(chapters):
        logger.warning(
            "%s: %d segment(s) joined a neighbour, so that no chapter is under %d seconds.",
            *(source, joined, SHORTEST_SECONDS),
        )
    return [c._replace(title=c.title or f"Chapter {n}") for n, c in enumerate(chapters, start=1)]


def as_list(chapters: Sequence[Chapter], source: str) -> Iterator[str]:
    """The lines for a video's description."""
    has_room = chapters and chapters[-1].end >= 1000 * SHORTEST_SECONDS * FEWEST_CHAPTERS
    if has_room and len(chapters) < FEWEST_CHAPTERS:
        logger.warning(
            "%s: YouTube shows chapters only if there are %d. Add --num_segments=%d for that.",
            *(source, FEWEST_CHAPTERS, FEWEST_CHAPTERS),
        )
    return (f"{clock(chapter.start // 1000)} {chapter.title}" for chapter in chapters)


def _timestamp(milliseconds: int) -> str:
    minutes, rest = divmod(milliseconds, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"


def as_track(chapters: Sequence[Chapter]) -> Iterator[str]:
    """The lines of a WebVTT file."""
    yield "WEBVTT"
    for number, (start, end, title) in enumerate(chapters, start=1):
        times = f"{_timestamp(start)} --> {_timestamp(max(end, start + 1))}"
        yield from ("", str(number), times, html.escape(title, quote=False))
