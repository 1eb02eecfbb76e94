"""The stages of a run: read, prepare, train, save, score."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path

from ml_collections import ConfigDict

from seg_jax.config.fields import resolve
from seg_jax.data.document import Document
from seg_jax.data.splits import fingerprint, load_splits
from seg_jax.inference.saved_model import Model
from seg_jax.methods.base import Method
from seg_jax.methods.table import build_method
from seg_jax.metrics.predictions import write_predictions
from seg_jax.metrics.scores import score, score_no_boundaries
from seg_jax.metrics.windows import Windows
from seg_jax.training import loop, results
from seg_jax.training.workdir import check_config, claim

logger = logging.getLogger(__name__)


def _is_finished(workdir: Path, config: ConfigDict) -> bool:
    outputs = ["model", *(f"predictions/{split}.jsonl" for split in results.SCORED_SPLITS)]
    return (
        results.has_results(workdir)
        and results.read_results(workdir)["config"]["train"]["epochs"] == config.train.epochs
        and all((workdir / output).exists() for output in outputs)
    )


def _train_and_score(
    method: Method, splits: Mapping[str, list[Document]], config: ConfigDict, workdir: Path
) -> results.Results:
    inputs = {}
    for split, documents in splits.items():
        sentences = sum(map(len, documents))
        logger.info("Preparing %s: %d documents, %d sentences.", split, len(documents), sentences)
        inputs[split] = method.prepare(documents)

    windows = Windows([document.segments for document in splits["validation"]])
    params, history = loop.fit(
        method, config, workdir, inputs["train"], inputs["validation"], windows
    )
    best = loop.best_epoch(history)
    model = Model(config.method, method, params, best["threshold"], config.data.splitter)
    model.save(workdir / "model")

    scores, baseline = {}, {}
    for split in results.SCORED_SPLITS:
        predictions = model.predict(splits[split], inputs[split])
        write_predictions(workdir / "predictions" / f"{split}.jsonl", predictions)
        scores[split], baseline[split] = score(predictions), score_no_boundaries(predictions)
    return {
        "threshold": model.threshold,
        "best_epoch": best["epoch"],
        "epochs": len(history),
        **scores,
        "no_boundaries": baseline,
        "config": config.to_dict(),
    }


def train_and_evaluate(config: ConfigDict, workdir: str | os.PathLike[str]) -> results.Results:
    """Trains a model, scores it, and returns what it stored in `workdir`/results.json.

    Called again with the same arguments, it resumes, or returns the finished run's results.

    Raises:
        InputError: If the config, the data or the folder's contents are wrong.
    """
    config, workdir = resolve(config), Path(workdir).expanduser()
    check_config(workdir, config)
    splits = load_splits(config.data)
    method = build_method(config.to_dict())
    for split, documents in splits.items():
        method.check(documents, training=split == "train")
    if all(len(document.segments) == 1 for document in splits["train"]):
        logger.warning("No training document has two sections, so there is no boundary to learn.")

    data = fingerprint(splits)
    with claim(workdir, config, data, method.settings["encoder"].get("sha256")):
        if _is_finished(workdir, config):
            logger.info("The run in %s has already finished.", workdir)
        else:
            found = _train_and_score(method, splits, config, workdir)
            results.write_results(workdir, {**found, "data_fingerprint": data})
        return results.read_results(workdir)
