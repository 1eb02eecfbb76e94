"""The training loop, which is the same for every method.

All randomness comes from the seed with the epoch or the step, so a run that resumes from a
checkpoint goes on exactly as it would have.
"""

import contextlib
import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
from ml_collections import ConfigDict
from tqdm.auto import tqdm

from seg_jax import hosts, parallel
from seg_jax.errors import InputError
from seg_jax.methods.base import Method
from seg_jax.metrics.windows import Windows
from seg_jax.parallel import Tree
from seg_jax.training.checkpoints import History
from seg_jax.training.journal import Journal
from seg_jax.training.threshold import search_threshold

logger = logging.getLogger(__name__)


def _diverged(what: str, epoch: int) -> InputError:
    return InputError(
        f"The {what} turned NaN or infinite in epoch {epoch}. Earlier checkpoints are untouched. "
        "Train again with a lower train.learning_rate or, in fine-tuning, a lower "
        "encoder.finetune.learning_rate."
    )


class Trainer:
    """A method's parameters and optimizer, and the step that updates them."""

    def __init__(self, method: Method, train: ConfigDict, seed: int) -> None:
        self._method, self._train, self._seed = method, train, seed
        optimizer = optax.adam(train.learning_rate)
        self._step = parallel.train_step(method.loss, optimizer, train.accumulate)
        params = method.init(jax.random.key(seed))
        state = {
            "params": params,
            "optimizer": jax.jit(optimizer.init)(params),
            "step": np.zeros((), np.int32),
        }
        if method.averages:
            state["average"] = jax.tree.map(np.array, params)
        self.state = parallel.replicate(state)

    @property
    def params(self) -> Tree:
        """Those to predict with."""
        return self.state.get("average", self.state["params"])

    def run_epoch(self, inputs: Any, epoch: int) -> float | None:
        """Trains on every batch once. Returns the mean loss, if there was any."""
        random = np.random.default_rng([self._seed, epoch])
        steps, batches = self._method.batches(inputs, self._train.batch_size, random)
        warmup = self._train.warmup_epochs
        # PyTorch's LinearLR: from a third of the learning rate up to all of it.
        rate = 1 / 3 + 2 / 3 * (epoch - 1) / warmup if epoch <= warmup else 1.0

        def losses() -> Iterator[Tree]:
            for batch in tqdm(batches, f"Epoch {epoch}", steps, leave=False, disable=None):
                self.state, loss = self._step(self.state, batch, self._seed, rate)
                yield loss

        total = terms = 0.0
        for batch_total, batch_count in parallel.one_behind(losses()):
            total, terms = total + float(batch_total), terms + float(batch_count)
            if not math.isfinite(total):
                raise _diverged("loss", epoch)
        return total / terms if terms else None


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
                raise _diverged("validation probabilities", epoch)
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
