"""The stages of a run: read, fine-tune, prepare, train, save, score."""

import functools
import logging
import os
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from seg_jax import storage
from seg_jax.config.fields import PATH_FIELDS, flatten, resolve
from seg_jax.data.document import Document
from seg_jax.data.splits import fingerprint, load_splits
from seg_jax.errors import InputError
from seg_jax.inference.saved_model import Model
from seg_jax.methods.base import Method
from seg_jax.methods.table import build_method
from seg_jax.metrics.predictions import write_predictions
from seg_jax.metrics.scores import score, score_no_boundaries
from seg_jax.metrics.windows import Windows
from seg_jax.runtime import compilation, hosts
from seg_jax.training import finetune, loop, results
from seg_jax.training.workdir import (
    check_config,
    claim,
    encoder_fingerprint,
    encoder_revision,
    mark_finished,
    pin_tuned_encoder,
    progress,
    saved_epochs,
)

logger = logging.getLogger(__name__)


def _choose_first_process(workdir: Path, config: ConfigDict) -> None:
    """Leaves the workdir to the host that has it, whose process may have a new number by now."""
    with hosts.together():
        own = progress(workdir, config)
    hosts.choose_first(own)
    if jax.process_count() > 1 and hosts.is_first():
        host = f"{socket.gethostname()}, process {jax.process_index()}"
        if own:
            logger.info("%s is on %s.", workdir, host)
        else:
            logger.warning("No host has a run in %s, so a new one starts on %s.", workdir, host)


def _check_resumable(workdir: Path, config: ConfigDict) -> None:
    """Refuses to replace a finished run's outputs with anything but their own continuation."""
    saved = saved_epochs(workdir)
    if not saved and results.has_results(workdir):
        raise InputError(
            f"{workdir} has results but no checkpoint to go on from. Delete its results.json to "
            "train it again from the start, or choose another --workdir."
        )
    if saved and max(saved) > config.train.epochs:
        raise InputError(
            f"{workdir} has run {max(saved)} epochs. Set train.epochs to that or more."
        )


def _check_learnable(train: list[Document]) -> None:
    if all(len(document.segments) == 1 for document in train):
        raise InputError(
            "No training document has two sections, so there is no boundary to learn. Mark the "
            "sections: in Markdown, with headings such as '## History'."
        )


def _method_for(splits: Mapping[str, list[Document]], settings: Mapping[str, Any]) -> Method:
    method = build_method(settings)
    for documents in splits.values():
        method.check(documents)
    method.study(splits["train"])
    return method


def _train_and_score(
    method: Method, splits: Mapping[str, list[Document]], config: ConfigDict, workdir: Path
) -> results.Results:
    tuned = config.encoder.finetune.epochs > 0
    if tuned:
        folder = finetune.tuned_encoder(config.encoder, splits, workdir)
        method = _method_for(splits, {**config, "encoder": {**config.encoder, "name": str(folder)}})
        hosts.first(lambda: pin_tuned_encoder(workdir, method.encoder.identity["sha256"]))

    inputs = {}
    for split, documents in splits.items():
        sentences = sum(map(len, documents))
        logger.info("Preparing %s: %d documents, %d sentences.", split, len(documents), sentences)
        inputs[split] = method.prepare(documents)
    method.calibrate(inputs["train"])

    windows = Windows([document.segments for document in splits["validation"]])
    params, history = loop.fit(
        method, config.train, config.seed, workdir, inputs["train"], inputs["validation"], windows
    )
    best = loop.best_epoch(history)
    model = Model(config.method, method, params, best["threshold"], config.data.splitter, tuned)
    hosts.first(lambda: model.save(workdir / "model"))

    scores, baseline = {}, {}
    for split in results.SCORED_SPLITS:
        predictions = model.predict(splits[split], inputs[split])
        path = workdir / "predictions" / f"{split}.jsonl"
        hosts.first(functools.partial(write_predictions, path, predictions))
        scores[split], baseline[split] = score(predictions), score_no_boundaries(predictions)
    return {
        "threshold": model.threshold,
        "best_epoch": best["epoch"],
        "epochs": len(history),
        **scores,
        "no_boundaries": baseline,
    }


def train_and_evaluate(config: ConfigDict, workdir: str | os.PathLike[str]) -> results.Results:
    """Trains a model, scores it, and returns what it stored in `workdir`/results.json.

    Called again with the same arguments, it resumes, or returns the finished run's results.
    After `jax.distributed.initialize`, every process must call it. Only one writes: that on
    the host where the run has come furthest.

    Raises:
        InputError: If the config, the data or the folder's contents are wrong.
    """
    compilation.use_cache()
    with hosts.together():
        config, workdir = resolve(config), storage.local_path(workdir, "The workdir")
    _choose_first_process(workdir, config)
    hosts.first(lambda: check_config(workdir, config))
    settings = config.to_dict()
    settings["encoder"]["revision"] = hosts.first(lambda: encoder_revision(workdir, config))
    with hosts.together():
        splits = load_splits(config.data)
        _check_learnable(splits["train"])
        method = _method_for(splits, settings)
        if config.encoder.finetune.epochs and not method.uses_encoder:
            raise InputError(
                f"{config.method} uses no encoder here. Set encoder.finetune.epochs to 0."
            )
        data, encoder = fingerprint(splits, config.model), method.settings()["encoder"]
    hosts.check_same(
        config=storage.digest({f: v for f, v in flatten(config).items() if f not in PATH_FIELDS}),
        data=data,
        encoder=encoder_fingerprint(encoder),
        devices=str(jax.local_device_count()),
    )

    def finish(found: results.Results) -> None:
        record = {**found, "config": config.to_dict(), "data_fingerprint": data}
        results.write_results(workdir, record)
        mark_finished(workdir, config.train.epochs)

    with hosts.held(claim(workdir, config, data, encoder)):
        if hosts.first(lambda: results.is_finished(workdir, config.train.epochs)):
            logger.info("The run in %s has already finished.", workdir)
        else:
            hosts.first(lambda: _check_resumable(workdir, config))
            found = _train_and_score(method, splits, ConfigDict(settings), workdir)
            hosts.first(lambda: finish(found))
        return hosts.first(lambda: results.read_results(workdir))
