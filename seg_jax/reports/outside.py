"""Another system's predictions, as one more row."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from seg_jax.errors import InputError
from seg_jax.metrics.predictions import Prediction, read_predictions
from seg_jax.reports.rows import Corpus, Row

logger = logging.getLogger(__name__)


def _aligned(predictions: Sequence[Prediction], corpus: Corpus) -> list[Prediction] | str:
    """The predictions in the corpus's order, or the reason why they don't match its documents."""
    documents = corpus.documents
    if len(predictions) != len(documents):
        return f"it has {len(predictions)} documents, and {corpus.name} has {len(documents)}"
    by_id = {str(prediction.id): prediction for prediction in predictions}
    missing = [document.id for document in documents if str(document.id) not in by_id]
    if 0 < len(missing) < len(documents):
        return f"it lacks the id {missing[0]!r} of {corpus.name}"
    if not missing and len({str(document.id) for document in documents}) == len(documents):
        predictions = [by_id[str(document.id)] for document in documents]
    for given, document in zip(predictions, documents, strict=True):
        if given.reference != document.reference:
            return f"the reference of {given.id!r} is not that of {document.id!r} in {corpus.name}"
    return [
        dataclasses.replace(p, id=d.id, topics=d.topics, paragraphs=d.paragraphs)
        for p, d in zip(predictions, documents, strict=True)
    ]


def add_row(corpora: Sequence[Corpus], name: str, path: Path) -> None:
    """Adds a predictions file as a row of each corpus that it matches, by id or else in order."""
    predictions = read_predictions(path)
    try:
        predictions = read_predictions(path, probabilities=True)
    except InputError as error:
        logger.warning("%s So they are not plotted.", error)
    matches = [(corpus, _aligned(predictions, corpus)) for corpus in corpora]
    if all(isinstance(match, str) for _, match in matches):
        raise InputError(
            f"{path}: {'; '.join(str(match) for _, match in matches)}. A row needs the documents "
            "and sentences of a run's predictions/test.jsonl."
        )
    for corpus, match in matches:
        if not isinstance(match, str):
            if any(row.name == name for row in corpus.rows):
                raise InputError(f"{path}: there is already a row {name!r}. Give it as NAME=FILE.")
            corpus.rows.append(Row(name, [match]))
