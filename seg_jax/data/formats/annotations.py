"""WikiSection's JSON: a text, and `annotations` that say where its sections lie."""

from typing import Any

from seg_jax.data.article import Section
from seg_jax.data.formats import offsets
from seg_jax.errors import InputError, located
from seg_jax.text.fields import field, optional_name


def annotated_sections(record: Any, name: str) -> list[Section]:
    """The section of each annotation, in the order of the text. `name` is for a warning."""
    text = field(record, "text", str)
    units, annotations = offsets.utf16_length(text), []
    for number, annotation in enumerate(field(record, "annotations", list), start=1):
        with located(f"annotation {number}"):
            begin = field(annotation, "begin", int)
            end = begin + field(annotation, "length", int)
            if not 0 <= begin <= end <= units:
                in_units = f", or {units} UTF-16 units" if units != len(text) else ""
                raise InputError(
                    f"it runs from {begin} to {end}, but the text has {len(text)} characters"
                    f'{in_units}. Correct its "begin" or "length".'
                )
            topic = field(annotation, "sectionLabel", str, required=False) or None
            heading = optional_name(annotation, "sectionHeading")
            annotations.append((begin, end, number, topic, heading))
    annotations.sort()
    reached = 0
    for begin, end, number, *_ in annotations:
        if begin < reached:
            raise InputError(
                f"annotation {number} begins at {begin}, inside one that ends at {reached}. "
                'Correct its "begin", or the "length" of the other.'
            )
        reached = end
    texts = offsets.cut_sections(text, [(begin, end) for begin, end, *_ in annotations], name)
    return [
        Section(piece, topic, heading)
        for piece, (*_, topic, heading) in zip(texts, annotations, strict=True)
    ]
