"""Corpora of JSON objects: WikiSection's `annotations`, and our own `sections`."""

from collections.abc import Iterator
from typing import Any

from seg_jax.data.document import Article, Section
from seg_jax.data.files import parse_json, parse_json_lines
from seg_jax.data.formats import offsets
from seg_jax.data.sentences import LINE_BREAK
from seg_jax.errors import InputError, located

_KINDS = {str: "a string", int: "a whole number", list: "a list"}


def _field(record: Any, key: str, kind: type, *, required: bool = True) -> Any:
    if not isinstance(record, dict):
        raise InputError(f"expected a JSON object, but found {record!r:.40}.")
    value = record.get(key)
    if value is None and not required:
        # Ignoring "Topic" would silently lose the topics.
        if key not in record and (twins := [k for k in record if k.strip().lower() == key.lower()]):
            raise InputError(f'rename the key "{twins[0]}" to "{key}".')
        return None
    if type(value) is not kind:
        actual = f"it is {value!r:.40}" if key in record else f"the keys are {list(record)!r:.80}"
        raise InputError(f'"{key}" must be {_KINDS[kind]}, but {actual}.')
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError as error:
            raise InputError(
                f'"{key}" has half of a surrogate pair at character {error.start}. Remove it.'
            ) from error
    return value


def _annotated_sections(record: Any, name: str) -> list[Section]:
    text = _field(record, "text", str)
    units, annotations = offsets.utf16_length(text), []
    for number, annotation in enumerate(_field(record, "annotations", list), start=1):
        with located(f"annotation {number}"):
            begin = _field(annotation, "begin", int)
            end = begin + _field(annotation, "length", int)
            if not 0 <= begin <= end <= units:
                in_units = f", or {units} UTF-16 units" if units != len(text) else ""
                raise InputError(
                    f"it runs from {begin} to {end}, but the text has {len(text)} characters"
                    f'{in_units}. Correct its "begin" or "length".'
                )
            annotations.append(
                (begin, end, number, _field(annotation, "sectionLabel", str, required=False))
            )
    annotations.sort()
    reached = 0
    for begin, end, number, _ in annotations:
        if begin < reached:
            raise InputError(
                f"annotation {number} begins at {begin}, inside one that ends at {reached}. "
                'Correct its "begin", or the "length" of the other.'
            )
        reached = end
    texts = offsets.cut_sections(text, [(begin, end) for begin, end, *_ in annotations], name)
    return [
        Section(piece, topic or None) for piece, (*_, topic) in zip(texts, annotations, strict=True)
    ]


def _listed_sections(record: Any) -> Iterator[Section]:
    for number, section in enumerate(_field(record, "sections", list), start=1):
        with located(f"section {number}"):
            text = _field(section, "text", str)
            topic = _field(section, "topic", str, required=False)
        heading = section.get("heading")
        yield Section(text, topic or None, heading if isinstance(heading, str) else None)


def read_record(record: Any, default_id: str, location: str) -> Article:
    """Reads an object of either kind. `location` says where in its file it is."""
    with located(location):
        numbered = isinstance(record, dict) and type(record.get("id")) is int
        id_ = record["id"] if numbered else _field(record, "id", str, required=False) or None
    name = default_id if id_ is None else id_
    with located(location if id_ is None else f"{location} ({id_!r})"):
        group = None if record.get("group") in (None, "") else str(record["group"])
        if "annotations" in record and "sections" not in record:
            label = default_id if id_ is None else f"{default_id} ({id_!r})"
            return Article(name, _annotated_sections(record, label), LINE_BREAK, group)
        return Article(name, list(_listed_sections(record)), group=group)


def _read_records(records: list[tuple[str, Any]], name: str) -> Iterator[Article]:
    for position, (location, record) in enumerate(records, start=1):
        yield read_record(record, name if len(records) == 1 else f"{name}:{position}", location)


def read_json(text: str, name: str) -> Iterator[Article]:
    """A list of objects, or one alone."""
    value = parse_json(text, "Mend it or, if it has an object a line, name the file .jsonl.")
    records = value if isinstance(value, list) else [value]
    return _read_records([(f"document {n}", r) for n, r in enumerate(records, start=1)], name)


def read_json_lines(text: str, name: str) -> Iterator[Article]:
    """An object a line."""
    return _read_records([(f"line {n}", r) for n, r in parse_json_lines(text)], name)
