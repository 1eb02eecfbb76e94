"""A training's checkpoints and logs, which the first process keeps for all of them."""

import time
from pathlib import Path

import jax

from seg_jax.runtime import hosts
from seg_jax.runtime.parallel import Tree
from seg_jax.training.checkpoints import Checkpoints
from seg_jax.training.logs import ValidationLog
from seg_jax.training.position import History, Position

_UNSAVED_SECONDS = 60  # The most work that a kill loses, unless saving is slow.
_SAVING_SHARE = 0.05  # Of the time, at most, for the checkpoints that nobody asked for.
_STEPS_PER_EXCHANGE = 16


class Journal:
    """Call `restore` first, and `close` last. `unit` is that of a `ValidationLog`."""

    def __init__(self, folder: Path, unit: str) -> None:
        self._folder, self._unit = folder, unit
        self._checkpoints: Checkpoints | None = None
        self._log: ValidationLog | None = None
        self._due = time.monotonic() + _UNSAVED_SECONDS

    def restore(self, fresh: Tree) -> tuple[Tree, History, Position]:
        """What was last saved or, failing that, `fresh` with no history."""

        def read() -> list:
            self._checkpoints = Checkpoints(self._folder / "checkpoints")
            arrays, history, position = self._checkpoints.restore(fresh) or ([], [], Position())
            self._log = ValidationLog(self._folder, history, self._unit)
            return [jax.tree.leaves(arrays), history, vars(position)]

        leaves, history, position = hosts.first(read)
        arrays = jax.tree.unflatten(jax.tree.structure(fresh), leaves) if leaves else fresh
        return arrays, history, Position(**position)

    def is_overdue(self, steps: int) -> bool:
        """Whether so much work is unsaved that a job with a time limit might never advance."""
        if jax.process_count() > 1 and steps % _STEPS_PER_EXCHANGE:
            return False  # The processes must agree, and asking them holds up the devices.
        return any(hosts.gather(time.monotonic() >= self._due))

    def save(self, arrays: Tree, history: History, position: Position, *, validated: bool) -> None:
        """Stores a checkpoint. If it has just `validated`, it reports the last record too."""
        start = time.monotonic()
        with hosts.together():
            if self._checkpoints and self._log:
                self._checkpoints.save(arrays, history, position)
                if validated:
                    self._log.update(history)
        now = time.monotonic()
        self._due = now + max(_UNSAVED_SECONDS, (now - start) / _SAVING_SHARE)

    def close(self) -> None:
        for part in (self._log, self._checkpoints):
            if part:
                part.close()
