"""Takes one thing at a time out of `best`, and cross-validates what is left.

    python -m benchmarks.ablation --data=FOLDER [--splitter=NAME] [--rows=KEY,KEY]

The training and validation documents together make three folds, and the test split is not scored.
Each row trains for a fixed number of epochs, and gets the one threshold that suits all its folds.
"""

import argparse
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
from jaxtyping import Array

import seg_jax
from seg_jax.data.document import Document
from seg_jax.data.splits import load_splits
from seg_jax.encoders import cache
from seg_jax.errors import check_choice
from seg_jax.methods import cues
from seg_jax.methods.base import Method, Output
from seg_jax.methods.cue_lstm import Best
from seg_jax.methods.documents import Batch
from seg_jax.methods.table import METHODS
from seg_jax.metrics.windows import Windows
from seg_jax.runtime import compilation
from seg_jax.runtime.memory import reuse_freed_memory
from seg_jax.training.threshold import search_threshold
from seg_jax.training.trainer import Trainer

FOLDS = 3


class _NoOpenings(Best):
    def collate(self, *arguments: Any) -> Batch:
        batch = super().collate(*arguments)
        return {**batch, "openings": 0 * batch["openings"]}


class _NoRepeats(Best):
    def collate(self, *arguments: Any) -> Batch:
        batch = super().collate(*arguments)
        return {**batch, "repeats": 0 * batch["repeats"]}


class _NoCosines(Best):
    def head_inputs(self, batch: Batch) -> tuple[Array, ...]:
        sentences, openings, found, ids = super().head_inputs(batch)
        return sentences, openings, found[..., : 1 + cues.REPEATS], ids


ONE = {"model.members": 1}
ROWS: dict[str, tuple[str, str, dict[str, Any], type[Method] | None]] = {
    "best": ("`best`", "best", {}, None),
    "one": ("One member", "best", ONE, None),
    "fast": ("One member of `fast`", "fast", ONE, None),
    "fast_tokens": (
        "The same, with no token dropout",
        "fast",
        {**ONE, "model.token_dropout": 0.0},
        None,
    ),
    "topics": ("No topic loss", "best", {**ONE, "model.topic_weight": 0.0}, None),
    "shuffle": ("No shuffled sections", "best", {**ONE, "model.shuffle": 0.0}, None),
    "tokens": ("No token dropout", "best", {**ONE, "model.token_dropout": 0.0}, None),
    "openings": ("No opening tokens", "best", ONE, _NoOpenings),
    "repeats": ("No repeated tokens", "best", ONE, _NoRepeats),
    "cosines": ("No window cosines", "best", ONE, _NoCosines),
    "dot_bilstm": ("Dot-BiLSTM", "dot_bilstm", {}, None),
}
"""A title, a config, its overrides, and any class that stands in for its method."""


def _held_out(
    method: Method, config: Any, documents: list[Document]
) -> Iterator[dict[str, list[Output]]]:
    """For each fold, its outputs, and those of the variants that need no training of their own."""
    method.study(documents)
    method.averages = True  # For Dot-BiLSTM too, which has no early stopping here.
    for fold in range(FOLDS):
        train = method.prepare([d for n, d in enumerate(documents) if n % FOLDS != fold])
        held = method.prepare(documents[fold::FOLDS])
        method.calibrate(train)
        trainer = Trainer(method, config.train, config.seed)
        for epoch in range(1, config.train.epochs + 1):
            trainer.run_epoch(train, epoch)
        found = {"": method.predict(trainer.params, held)}
        found["with the last weights"] = method.predict(trainer.state["params"], held)
        if found[""][0].ungathered is not None:
            found["without gathering"] = [Output(np.asarray(x.ungathered)) for x in found[""]]
        yield found


def measure(key: str, shared: dict[str, Any]) -> str:
    title, name, overrides, stand_in = ROWS[key]
    config = seg_jax.load_config(f"configs/{name}.py", shared | overrides)
    method = (stand_in or METHODS[name])(config.model, config.encoder)
    splits = load_splits(config.data)
    documents = splits["train"] + splits["validation"]
    # The cache knows runs of documents, so it would encode every fold anew.
    vectors = {
        document: found
        for own in (splits["train"], splits["validation"])
        for document, found in zip(own, cache.document_vectors(method.encoder, own), strict=True)
    }
    with mock.patch.object(cache, "document_vectors", lambda _, own: [vectors[d] for d in own]):
        folds = list(_held_out(method, config, documents))
    windows = Windows([d.segments for fold in range(FOLDS) for d in documents[fold::FOLDS]])
    cells = [title]
    for variant in folds[0]:
        probabilities = [output.probabilities for fold in folds for output in fold[variant]]
        pk = search_threshold(windows, probabilities, method.thresholds)[1]
        cells.append(f"{100 * pk:.2f} {variant}".strip())
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="", help="a corpus folder (default: the sample)")
    parser.add_argument("--splitter", default="builtin")
    parser.add_argument("--rows", default=",".join(ROWS))
    parser.add_argument("--epochs", type=int, default=30)
    arguments = parser.parse_args()
    for key in (keys := arguments.rows.split(",")):
        check_choice("row", key, ROWS)
    reuse_freed_memory()
    compilation.use_cache()
    shared = {"data.path": arguments.data, "data.splitter": arguments.splitter}
    for key in keys:
        print(measure(key, {**shared, "train.epochs": arguments.epochs}), flush=True)


if __name__ == "__main__":
    main()
