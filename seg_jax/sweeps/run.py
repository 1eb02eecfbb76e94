"""Takes a sweep's unfinished trials to a backend, and says how each one ended."""

import collections
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import filelock
from ml_collections import ConfigDict

from seg_jax import storage
from seg_jax.data.splits import fingerprint, load_splits
from seg_jax.errors import InputError
from seg_jax.methods.table import build_method
from seg_jax.sweeps.folder import SweepFolder
from seg_jax.sweeps.trials import Sweep, Trial
from seg_jax.training import results
from seg_jax.training.workdir import check_config, check_inputs, encoder_fingerprint

logger = logging.getLogger(__name__)

Backend = Callable[[Sequence[Trial], SweepFolder, Callable[[Trial], None]], None]


class _Outcomes:
    """Reads from a trial's folder whether it has finished, on its inputs as they are now."""

    def __init__(self, folder: SweepFolder) -> None:
        self._folder = folder
        self._corpora: dict[tuple[str, bool], str] = {}
        self._encoders: dict[tuple[str, ...], str] = {}

    def _inputs(self, config: ConfigDict) -> dict[str, str]:
        corpus = config.data.to_json(), bool(config.model.get("heading_weight"))
        if corpus not in self._corpora:
            self._corpora[corpus] = fingerprint(load_splits(config.data), config.model)
        inputs = {"data_fingerprint": self._corpora[corpus]}
        # A run stays on its commit of a model on the hub, so only local files can change.
        if Path(config.encoder.name).is_dir() or config.model.get("word_vectors"):
            key = config.method, config.encoder.to_json(), config.model.to_json()
            if key not in self._encoders:
                encoder = build_method(config.to_dict()).settings()["encoder"]
                self._encoders[key] = encoder_fingerprint(encoder)
            inputs["encoder_fingerprint"] = self._encoders[key]
        return inputs

    def finished(self, trial: Trial) -> results.Results | None:
        workdir = self._folder.workdir(trial.name)
        try:
            check_config(workdir, trial.config)
            if not results.is_finished(workdir, trial.config.train.epochs):
                return None
            check_inputs(workdir, self._inputs(trial.config))
            return results.read_results(workdir)
        except InputError:  # The trial meets the same error, and puts it in its own log.
            return None


def _encoders_first(trials: Sequence[Trial]) -> list[Trial]:
    """Takes each encoder and corpus in turn, so that few workers idle while one tunes for them."""
    seen: collections.Counter[str] = collections.Counter()

    def turn(trial: Trial) -> int:
        key = storage.digest([trial.config.encoder.to_dict(), trial.config.data.to_dict()])
        seen[key] += 1
        return seen[key]

    return sorted(trials, key=turn)


def _last_words(folder: SweepFolder, trial: Trial) -> str:
    lines = folder.log(trial.name).read_text("utf-8", "replace").strip().splitlines()
    return lines[-1][:400] if lines else "Its log is empty."


def _run_unfinished(trials: Sequence[Trial], folder: SweepFolder, backend: Backend) -> list[Trial]:
    outcomes = _Outcomes(folder)
    pending = [trial for trial in trials if not outcomes.finished(trial)]
    count = len(trials) - len(pending)
    logger.info(
        "%d of %d trials have finished. Logs go to %s.", count, len(trials), folder.log("*")
    )

    def ended(trial: Trial) -> None:
        nonlocal count
        count += 1
        found = outcomes.finished(trial)
        outcome = f"validation P_k {100 * found['validation']['pk']:.2f}" if found else "failed"
        logger.info("[%d/%d] %s: %s", count, len(trials), trial.name, outcome)

    if pending:
        backend(_encoders_first(pending), folder, ended)
    return [trial for trial in pending if not outcomes.finished(trial)]


def run_sweep(
    sweep: Sweep, trials: Sequence[Trial], folder: SweepFolder, backend: Backend
) -> list[Trial]:
    """Returns the trials that failed, and logs each with the end of its log."""
    if folder.path.is_file() or (folder.path / "run.json").exists():
        raise InputError(f"{folder.path} is a file or a single run. Choose another --workdir.")
    for trial in trials:
        check_config(folder.workdir(trial.name), trial.config)
    try:
        lock = filelock.FileLock(folder.path / ".lock").acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"Another sweep is using {folder.path}. Wait for it, or choose another --workdir."
        ) from error
    with lock:
        folder.write(sweep, trials)
        failed = _run_unfinished(trials, folder, backend)
        folder.write(sweep, trials, failed)
    for trial in failed:
        logger.error(
            "%s failed. See %s\n  %s",
            trial.name,
            folder.log(trial.name),
            _last_words(folder, trial),
        )
    return failed
