"""Another system's predictions, as one more row."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from seg_jax.errors import InputError
from seg_jax.metrics.predictions import Prediction, read_predictions
from seg_jax.reports.rows import Corpus, Row

logger = logging.getLogger(__name__)


def _aligned(theirs: Sequence[Prediction], corpus: Corpus) -> list[Prediction] | str:
    """Their predictions in the corpus's order, or why they are not of its documents."""
    ours = corpus.documents
    if len(theirs) != len(ours):
        return f"it has {len(theirs)} documents, and {corpus.name} has {len(ours)}"
    by_id = {str(prediction.id): prediction for prediction in theirs}
    missing = [document.id for document in ours if str(document.id) not in by_id]
    if 0 < len(missing) < len(ours):
        return f"it lacks the id {missing[0]!r} of {corpus.name}"
    if not missing and len({str(document.id) for document in ours}) == len(ours):
        theirs = [by_id[str(document.id)] for document in ours]
    for a, b in zip(theirs, ours, strict=True):
        if a.reference != b.reference:
            return f"the reference of {a.id!r} is not that of {b.id!r} in {corpus.name}"
    return [
        dataclasses.replace(a, id=b.id, topics=b.topics, paragraphs=b.paragraphs)
        for a, b in zip(theirs, ours, strict=True)
    ]


def add_row(corpora: Sequence[Corpus], name: str, path: Path) -> None:
    """Adds a file to the corpora whose test documents it has: by id, or else in their order."""
    theirs = read_predictions(path)
    try:
        theirs = read_predictions(path, probabilities=True)
    except InputError as error:
        logger.warning("%s So they are not plotted.", error)
    matches = [(corpus, _aligned(theirs, corpus)) for corpus in corpora]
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
