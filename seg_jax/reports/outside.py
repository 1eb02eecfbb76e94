"""Another system's predictions, as one more row."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from seg_jax.errors import InputError
from seg_jax.metrics.predictions import Prediction, read_predictions
from seg_jax.reports.rows import Corpus, Row


def _aligned(theirs: Sequence[Prediction], corpus: Corpus) -> list[Prediction] | str:
    """Their predictions in the corpus's order, or why they are not of its documents."""
    ours = corpus.documents
    if len(theirs) != len(ours):
        return f"it has {len(theirs)} documents, and {corpus.name} has {len(ours)}"
    by_id = {str(prediction.id): prediction for prediction in theirs}
    if len(by_id) == len(ours) and by_id.keys() == {str(document.id) for document in ours}:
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
    theirs = read_predictions(path, probabilities=True)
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
