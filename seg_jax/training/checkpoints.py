"""Training state at the end of an epoch, in Orbax's format."""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from seg_jax import storage
from seg_jax.errors import InputError, brief, located
from seg_jax.runtime.parallel import Tree

FORMAT_VERSION = 1

History = list[dict[str, Any]]


def _digest(arrays: Tree, history: History) -> str:
    hasher = hashlib.sha256(json.dumps(history, sort_keys=True).encode())
    for leaf in jax.tree.leaves(arrays):
        hasher.update(np.ascontiguousarray(leaf).data)
    return hasher.hexdigest()


@contextlib.contextmanager
def _as_process_zero() -> Iterator[None]:
    """Orbax writes NumPy arrays only in process 0, and in any other leaves them out in silence.

    None of its options changes that, and the host that keeps a workdir may have any number.
    """
    process_index = jax.process_index
    jax.process_index = lambda backend=None: 0
    try:
        yield
    finally:
        jax.process_index = process_index


class Checkpoints:
    """Keeps the last two epochs, so that one damaged checkpoint costs one epoch."""

    @_as_process_zero()
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._folder.mkdir(parents=True, exist_ok=True)
        # Orbax would otherwise wait for the run's other processes, which save nothing.
        alone = ocp.options.MultiprocessingOptions(active_processes={0})
        options = ocp.CheckpointManagerOptions(
            max_to_keep=2,
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
            create=False,
            multiprocessing_options=alone,
        )
        try:
            self._manager = ocp.CheckpointManager(self._folder, options=options)
        except ValueError as error:
            raise InputError(
                f"A checkpoint in {self._folder} is damaged ({brief(error)}). Delete the newest, "
                "and run again to resume from the one before."
            ) from error

    @_as_process_zero()
    def close(self) -> None:
        self._manager.close()

    @_as_process_zero()
    def save(self, arrays: Tree, history: History) -> None:
        """`history` has a record for each epoch so far."""
        arrays = jax.device_get(arrays)
        progress = {
            "format_version": FORMAT_VERSION,
            "history": history,
            "sha256": _digest(arrays, history),
        }
        self._manager.save(
            len(history),
            args=ocp.args.Composite(
                arrays=ocp.args.StandardSave(arrays), progress=ocp.args.JsonSave(progress)
            ),
        )

    @_as_process_zero()
    def restore(self, fresh: Tree) -> tuple[Tree, History]:
        """The last saved arrays and history or, if there are none, `fresh` and no history."""
        epoch = self._manager.latest_step()
        if epoch is None:
            return fresh, []
        path = self._folder / str(epoch)
        outcome = (
            "resume from the one before" if len(self._manager.all_steps()) > 1 else "start over"
        )
        mend = f"Delete that folder and run again to {outcome}."
        try:
            progress = self._manager.restore(
                epoch, args=ocp.args.Composite(progress=ocp.args.JsonRestore())
            ).progress
            with located(path):
                storage.check_version(progress["format_version"], FORMAT_VERSION)
            target = ocp.args.Composite(arrays=ocp.args.StandardRestore(jax.device_get(fresh)))
            arrays = self._manager.restore(epoch, args=target).arrays
            if _digest(arrays, progress["history"]) != progress["sha256"]:
                raise ValueError("its checksum is wrong")
        except InputError:
            raise
        except Exception as error:  # Orbax and TensorStore raise many kinds, Exception among them.
            raise InputError(
                f"The checkpoint {path} is damaged ({brief(error)}). {mend}"
            ) from error
        return arrays, progress["history"]
