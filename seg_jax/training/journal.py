"""A training's checkpoints and logs, which the first process keeps for all of them."""

from pathlib import Path

import jax

from seg_jax.runtime import hosts
from seg_jax.runtime.parallel import Tree
from seg_jax.training.checkpoints import Checkpoints, History
from seg_jax.training.logs import EpochLog


class Journal:
    """Call `restore` first, and `close` last."""

    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        self._checkpoints: Checkpoints | None = None
        self._log: EpochLog | None = None

    def restore(self, fresh: Tree) -> tuple[Tree, History]:
        """The last saved arrays and history or, if there are none, `fresh` and no history."""

        def read() -> list[list]:
            self._checkpoints = Checkpoints(self._workdir / "checkpoints")
            arrays, history = self._checkpoints.restore(fresh)
            self._log = EpochLog(self._workdir, history)
            return [jax.tree.leaves(arrays) if history else [], history]

        leaves, history = hosts.first(read)
        return jax.tree.unflatten(jax.tree.structure(fresh), leaves) if history else fresh, history

    def record(self, arrays: Tree, history: History) -> None:
        """Stores the state after the last epoch of `history`."""
        with hosts.together():
            if self._checkpoints and self._log:
                self._checkpoints.save(arrays, history)
                self._log.update(history)

    def close(self) -> None:
        for part in (self._log, self._checkpoints):
            if part:
                part.close()
