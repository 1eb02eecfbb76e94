"""A method's training state, and one epoch of steps on it."""

import math
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import optax
from ml_collections import ConfigDict
from tqdm.auto import tqdm

from seg_jax.errors import InputError
from seg_jax.methods.base import Method
from seg_jax.runtime import parallel
from seg_jax.runtime.parallel import Tree


def diverged(what: str, epoch: int) -> InputError:
    """The error for a run whose `what` is no longer finite."""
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
                raise diverged("loss", epoch)
        return total / terms if terms else None
