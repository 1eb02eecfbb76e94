"""The rows of docs/results.md: a config each, and how it departs from its defaults."""

import dataclasses
from typing import Any

CORPORA = {"wikisection": "english"}
"""The folder of each corpus, and its splitter."""


@dataclasses.dataclass(frozen=True)
class Row:
    """`key` names the row's figures and its workdirs. `table` is where in the page it goes."""

    key: str
    title: str
    config: str
    overrides: dict[str, Any] = dataclasses.field(default_factory=dict)
    seeds: int = 1
    corpus: str = "wikisection"
    table: str = "cities"


ROWS = [
    Row("no_boundaries", "No boundaries", "no_boundaries"),
    Row("dot_bilstm", "Dot-BiLSTM", "dot_bilstm", seeds=3),
    Row("bilstm", "BiLSTM", "bilstm", seeds=3),
    Row("local_transformer", "Local Transformer, window 2", "local_transformer"),
    Row("transformer", "Transformer", "transformer"),
]
