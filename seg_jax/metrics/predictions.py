"""A system's prediction for a document, and the JSON Lines file that holds them."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from seg_jax import storage
from seg_jax.data import files
from seg_jax.errors import InputError, located
from seg_jax.metrics.segmentations import Lengths, check_lengths, check_total

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Prediction:
    """All that any protocol needs to score a document. Lengths count sentences."""

    id: str | int
    reference: Lengths
    predicted: Lengths
    probabilities: Sequence[float] | None = None
    topics: Sequence[str | int | None] | None = None
    paragraphs: Lengths | None = None


def write_predictions(path: Path, predictions: Iterable[Prediction]) -> None:
    records = ({k: v for k, v in vars(p).items() if v is not None} for p in predictions)
    storage.write_json_lines(path, records, FORMAT_VERSION)


def _parse(record: Any, place: str) -> Prediction:
    with located(place):
        if not isinstance(record, dict) or not {"reference", "predicted"} <= record.keys():
            raise InputError('expected an object with "reference" and "predicted" segment lengths.')
        storage.check_version(record.get("format_version", FORMAT_VERSION), FORMAT_VERSION)
    with located(f"{place} ({record['id']!r})" if "id" in record else place):
        reference = check_lengths(record["reference"], '"reference"')
        predicted = check_lengths(record["predicted"], '"predicted"')
        check_total(reference, predicted, '"predicted"')
        if (paragraphs := record.get("paragraphs")) is not None:
            check_total(reference, check_lengths(paragraphs, '"paragraphs"'), '"paragraphs"')
        topics = record.get("topics")
        if topics is not None and (not isinstance(topics, list) or len(topics) != len(reference)):
            raise InputError(
                f'"topics" must list {len(reference)}, one for each reference segment.'
            )
    return Prediction(record.get("id", place), reference, predicted, None, topics, paragraphs)


def read_predictions(path: Path) -> list[Prediction]:
    """Reads any system's predictions. Probabilities play no part in a score, and are left out."""
    with located(path):
        records = files.parse_json_lines(files.read_text(path))
        predictions = [_parse(record, f"line {number}") for number, record in records]
        if not predictions:
            raise InputError('it is empty. Give it a line with "reference" and "predicted".')
    return predictions
