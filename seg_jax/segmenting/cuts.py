"""Where to cut a text, given its units, their probabilities and the caller's limits."""

import dataclasses
import enum
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from seg_jax.errors import InputError
from seg_jax.segmenting.options import Options
from seg_jax.segmenting.partition import Partition, Path, earliest_points
from seg_jax.segmenting.token_limit import within_tokens
from seg_jax.text.units import Units


class Violation(enum.IntEnum):
    """A flaw that a limit may force, mildest first. Any amount of one beats one of the next."""

    INSIDE_PARAGRAPH = 1
    SHORT_SEGMENT = 2
    AT_UNIT_EDGE = 3
    AT_LINE_BREAK = 4
    BELOW_HEADER = 5
    AT_SPACE = 6
    ANYWHERE = 7


class Gaps(NamedTuple):
    """The gap before each unit.

    Attributes:
        gains: By how much a cut there passes the threshold.
        is_open: Whether it may be cut where no limit forces that.
        is_candidate: Whether it may be cut at all.
    """

    gains: Float[np.ndarray, " n"]
    is_open: Bool[np.ndarray, " n"]
    is_candidate: Bool[np.ndarray, " n"]


_UNIT_COST = 1 << 53  # The integer cost that stands for a probability of 1.
_MAX_CUTS = 1 << 48  # Far more than any text has cuts, or characters to fall short by.
_COSTS = {violation: _UNIT_COST * _MAX_CUTS**violation for violation in Violation}
_FINER_CUTS = (
    (Violation.AT_LINE_BREAK, re.compile(r"[\r\n]++")),
    (Violation.AT_SPACE, re.compile(r"\s++")),
    (Violation.AT_SPACE, re.compile(r"\S++")),
)


def _inner_points(
    text: str, start: int, end: int, options: Options, depth: int = 0
) -> Iterator[tuple[int, Violation]]:
    """Ever finer cuts within a piece that is too long, until every part of it fits."""
    if options.fits(text[start:end]):
        return
    if end - start == 1:
        raise InputError(
            f"The character at {start}, {text[start]!r}, alone has more than "
            f"{options.max_tokens} tokens. Raise max_tokens."
        )
    if depth < len(_FINER_CUTS):
        violation, pattern = _FINER_CUTS[depth]
        points = [m.end() for m in pattern.finditer(text, start, end) if m.end() < end]
    else:
        violation, parts = (
            Violation.ANYWHERE,
            max(2, -((start - end) // (options.max_chars or end))),
        )
        points = [start + (end - start) * part // parts for part in range(1, parts)]
    for first, last in itertools.pairwise([start, *points, end]):
        if first > start:
            yield first, violation
        yield from _inner_points(text, first, last, options, depth + 1)


def fitted(units: Units, options: Options) -> tuple[Units, set[int]]:
    """The units, with trailing white space that takes one past a limit moved to the next.

    Beside them, the indices of those that it has measured to be within the limits.
    """
    if not options.max_chars and not options.max_tokens:
        return units, set()
    starts, known_to_fit = units.starts.tolist(), set()
    for index, last in enumerate(units.spans[:-1, 1].tolist()):
        start, end = starts[index : index + 2]
        if options.fits(units.text[start:end]):
            known_to_fit.add(index)
        elif start < last and options.fits(units.text[start:last]):
            starts[index + 1] = last
    return dataclasses.replace(units, starts=np.array(starts)), known_to_fit


def _forced_points(
    units: Units, known_to_fit: set[int], options: Options
) -> Iterator[tuple[int, Violation]]:
    """The cuts that may be needed within units. A unit first sheds its white space and heading."""
    text, ends = units.text, [*units.starts[1:].tolist(), len(units.text)]
    offsets = zip(units.starts.tolist(), units.spans.tolist(), ends, strict=True)
    table_bodies = {table.end: table.body for table in units.tables}
    for index, (start, (first, last), end) in enumerate(offsets):
        if index in known_to_fit or options.fits(text[start:end]):
            continue
        # A sentence that is too long by itself must be cut anyway, and then keeps its heading.
        shed_heading = options.fits(text[first:last]) and not options.fits(text[start:last])
        edges = {start, first if shed_heading else start, last, end}
        for left, right in itertools.pairwise(sorted(edges)):
            if left > start:
                yield left, Violation.AT_UNIT_EDGE
            for point, violation in _inner_points(text, left, right, options):
                in_heading = not shed_heading and start < point <= first
                # A table's header keeps its first row, unless it would then be cut at a space.
                if first < point <= table_bodies.get(last, 0) and violation < Violation.AT_SPACE:
                    violation = Violation.BELOW_HEADER
                yield point, Violation.ANYWHERE if in_heading else violation


def _solve(partition: Partition, units: Units, available: int, options: Options) -> Path:
    """The best path for the options. `available` is the most segments that their unit allows."""
    if not (wanted := options.wanted_segments(units)):
        return partition.best()
    if not options.num_segments:
        # A target gives way to the limits, and to paragraphs.
        needed = len(partition.best(penalty=2 * _UNIT_COST)) - 1
        most = len(partition.best(penalty=-2 * _UNIT_COST)) - 1
        return partition.best_with(min(max(wanted, needed), most))
    fewest = len(partition.fewest()) - 1
    if options.num_segments < fewest:
        raise InputError(
            f"num_segments is {options.num_segments}, but the limit on a segment's size needs at "
            f"least {fewest}. Raise one of them."
        )
    if options.num_segments > max(available, fewest):
        kind = "sentence" if options.unit == "auto" else options.unit
        raise InputError(
            f"num_segments is {options.num_segments}, but the text has only {available} "
            f"{kind}{'s' * (available != 1)}. Ask for fewer."
        )
    return partition.best_with(options.num_segments)


def _positions(units: Units, offsets: list[int], options: Options) -> tuple[list[int], int]:
    """Where each offset lies, and the least length of a segment, in characters or milliseconds."""
    if not options.min_seconds or not (timeline := units.timeline):
        return offsets, options.min_chars or 0
    assert timeline.span
    starts = [timeline.times(offset, offset + 1)[0] or 0 for offset in offsets[:-1]]
    times = itertools.accumulate([*starts, timeline.span[1]], max)
    return [round(1000 * time) for time in times], round(1000 * options.min_seconds)


def choose_cuts(
    units: Units,
    known_to_fit: set[int],
    gaps: Gaps,
    options: Options,
    packed: Options,
) -> list[int]:
    """The offsets at which segments start, and the text's end.

    Args:
        units: The text and its units.
        known_to_fit: As `fitted` gives them.
        gaps: What is known of a cut before each unit.
        options: The limits, and any number of segments.
        packed: The same, or with lower limits. Those hold too, but not between two candidates.
    """
    text, limits = units.text, (options.max_chars, options.max_tokens, options.min_chars)
    if not (any(limits) or options.min_seconds or options.wanted_segments(units)):
        return [0, *units.starts[1:][(gaps.is_open & (gaps.gains > 0))[1:]].tolist(), len(text)]
    columns = (column[gaps.is_candidate].tolist() for column in (units.starts, *gaps[:2]))
    costs = {
        # Less one, so that a probability that only equals the threshold is not cut.
        start: 1 - round(gain * _UNIT_COST) + (0 if is_open else _COSTS[Violation.INSIDE_PARAGRAPH])
        for start, gain, is_open in zip(*columns, strict=True)
    }
    if options.max_chars or options.max_tokens:
        costs |= {
            point: _COSTS[violation]
            for point, violation in _forced_points(units, known_to_fit, options)
        }
    costs |= {0: 0, len(text): 0}
    offsets = sorted(costs)
    by_chars = earliest_points(np.diff(offsets), packed.max_chars or len(text))
    available = int(gaps.is_open.sum()) if options.unit == "paragraph" else len(units)
    positions, shortest = _positions(units, offsets, options)

    def solve(earliest: np.ndarray) -> Path:
        shortness = shortest, _COSTS[Violation.SHORT_SEGMENT]
        partition = Partition(positions, [costs[o] for o in offsets], earliest.tolist(), *shortness)
        return _solve(partition, units, available, options)

    if options.max_tokens:
        return [offsets[point] for point in within_tokens(text, offsets, by_chars, solve, packed)]
    return [offsets[point] for point in solve(by_chars)]
