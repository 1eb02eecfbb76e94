"""What a segmenter returns."""

import dataclasses
from collections.abc import Callable
from typing import Any


class _Pending:
    """Holds a function where `vars` does not show it, so that all it shows is plain data."""

    __slots__ = ("_pending",)


class _Deferred:
    """A field that may be given a function in place of its value, to call when it is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, instance: _Pending, value: str | Callable[[], str]) -> None:
        if callable(value):
            object.__setattr__(instance, "_pending", value)
        else:
            vars(instance)[self._name] = value

    def __get__(self, instance: _Pending | None, owner: type | None = None) -> str:
        if instance is None:
            return ""  # The field's default.
        if self._name not in vars(instance):
            vars(instance)[self._name] = getattr(instance, "_pending", str)()
        return vars(instance)[self._name]


@dataclasses.dataclass(frozen=True)
class Segment(_Pending):
    """A run of text on one topic.

    Attributes:
        start: Its offset in the input, in characters.
        end: Likewise, so that `text` is `input[start:end]`.
        text: With the white space that follows it.
        topic: The commonest among its sentences, if the model has learned topics.
        score: The probability of the boundary at its start. It is 1 for the first segment, and 0
            where a limit has forced a cut inside a sentence.
        start_time: In seconds, if the input has times. So is `end_time`.
        unit_range: From `segment_units`, the indices of the units that it has.
        level: 1 if it opens a chapter, 2 if it opens a section of one, and so on.
        headings: Those that it lies under, outermost first, with any of its own.
        title: Its own heading, or else a phrase from its text, which is chosen when first read.
        table_header: The header row of a table of which it has only a part.
        sections: From `outline`, the segments inside it, which tile it.
    """

    start: int
    end: int
    text: str
    topic: str | None
    score: float
    start_time: float | None = None
    end_time: float | None = None
    unit_range: range | None = None
    level: int = 1
    headings: tuple[str, ...] = ()
    title: _Deferred = _Deferred()
    table_header: str | None = None
    sections: tuple["Segment", ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the title itself, and not all that is needed to choose it."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
