"""Reports each validation: to the terminal, to metrics.jsonl and to any installed TensorBoard."""

import importlib.util
import logging
from pathlib import Path

from seg_jax import storage
from seg_jax.data import files
from seg_jax.errors import InputError, located
from seg_jax.training.position import History

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


def read_history(workdir: Path) -> History:
    """The records in a run's metrics.jsonl."""
    with located(path := workdir / "metrics.jsonl"):
        history = []
        for number, record in files.parse_json_lines(files.read_text(path)):
            with located(f"line {number}"):
                if not isinstance(record, dict) or {"epoch", "loss", "validation_pk"} - set(record):
                    raise InputError("it is not a validation's record. Restore the file.")
                storage.check_version(record.get("format_version"), FORMAT_VERSION)
            history.append(record)
        if not history:
            raise InputError("it is empty. Restore the file.")
    return history


class ValidationLog:
    """Starts from the history in a checkpoint, so a kill neither repeats a record nor drops one.

    `unit` is `epoch` or `step`: what the records are told apart by.
    """

    def __init__(self, workdir: Path, history: History, unit: str) -> None:
        self._path, self._unit = workdir / "metrics.jsonl", unit
        self._board = None
        self._on_board = 0
        if importlib.util.find_spec("tensorboardX"):
            from tensorboardX import SummaryWriter

            # purge_step hides the events of earlier attempts, which `history` replaces.
            self._board = SummaryWriter(str(workdir / "tensorboard"), purge_step=0)
        if history:
            self._store(history)

    def _store(self, history: History) -> None:
        storage.write_json_lines(self._path, history, FORMAT_VERSION)
        if self._board:
            for record in history[self._on_board :]:
                for name, value in record.items():
                    if name not in ("epoch", "step") and value is not None:
                        self._board.add_scalar(name, value, record[self._unit])
            self._board.flush()
            self._on_board = len(history)

    def update(self, history: History) -> None:
        """Reports the last record of `history`."""
        self._store(history)
        last = history[-1]
        step = f", step {last['step']}" if self._unit == "step" else ""
        loss = "" if last["loss"] is None else f"loss {last['loss']:.4f}, "
        logger.info(
            "Epoch %d%s: %svalidation P_k %.2f at threshold %.2f (%.1f s)",
            *(
                last["epoch"],
                step,
                loss,
                100 * last["validation_pk"],
                last["threshold"],
                last["seconds"],
            ),
        )

    def close(self) -> None:
        if self._board:
            self._board.close()
