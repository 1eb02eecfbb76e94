"""The training loop, which is the same for every method.

All randomness comes from the seed with the epoch or the step, so a run that resumes from a
checkpoint goes on exactly as it would have.
"""

import contextlib
import logging
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from seg_jax.methods.base import Method
from seg_jax.metrics.windows import Windows
from seg_jax.runtime import hosts, parallel
from seg_jax.runtime.parallel import Tree
from seg_jax.training.checkpoints import History
from seg_jax.training.journal import Journal
from seg_jax.training.threshold import search_threshold
from seg_jax.training.trainer import Trainer, diverged

logger = logging.getLogger(__name__)


def best_epoch(history: History) -> dict[str, Any]:
    """The first of the epochs with the least validation P_k."""
    return min(history, key=lambda record: record["validation_pk"])


def _finished(history: History, train: ConfigDict) -> bool:
    stale = len(history) - best_epoch(history)["epoch"] if history else 0
    return len(history) >= train.epochs or stale >= train.patience


def fit(
    method: Method,
    settings: ConfigDict,
    seed: int,
    workdir: Path,
    train: Any,
    validation: Any,
    windows: Windows,
) -> tuple[Tree, History]:
    """Trains until validation P_k stops improving, resuming from any checkpoint in `workdir`.

    Args:
        method: What to train.
        settings: The `train` section of a config.
        seed: Fixes every random choice.
        workdir: Gets the checkpoints and the logs.
        train: The training split, as the method prepared it.
        validation: The validation split, likewise.
        windows: The windows over the validation split's references.

    Returns:
        The parameters of the best epoch, and a record for every epoch.
    """
    trainer = Trainer(method, settings, seed)
    with contextlib.closing(Journal(workdir)) as journal:
        arrays, history = journal.restore({"state": trainer.state, "best": trainer.state["params"]})
        trainer.state, best = parallel.replicate(arrays["state"]), arrays["best"]
        if history:
            logger.info("Resuming after epoch %d.", len(history))

        while not _finished(history, settings):
            epoch, start = len(history) + 1, time.perf_counter()
            loss = trainer.run_epoch(train, epoch)
            outputs = method.predict(trainer.params, validation)
            probabilities = [output.probabilities for output in outputs]
            if not np.isfinite(np.concatenate(probabilities)).all():
                raise diverged("validation probabilities", epoch)
            threshold, pk = search_threshold(windows, probabilities, method.thresholds)
            seconds = round(time.perf_counter() - start, 3)
            record = {
                "epoch": epoch,
                "loss": loss,
                "validation_pk": pk,
                "threshold": threshold,
                "seconds": seconds,
            }
            history.append(hosts.broadcast(record))  # So that all processes stop at one epoch.
            if best_epoch(history)["epoch"] == epoch:
                # A copy, since the next step writes over the state's own memory.
                best = jax.tree.map(np.array, trainer.params)
            journal.record({"state": trainer.state, "best": best}, history)
    return best, history
