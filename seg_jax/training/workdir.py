"""A run's folder: what it is called, and the guards that keep two runs from sharing one."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
from ml_collections import ConfigDict

from seg_jax import storage
from seg_jax.config.defaults import default_config
from seg_jax.config.fields import flatten
from seg_jax.errors import InputError

FORMAT_VERSION = 1

_RECORD = "run.json"
_OUTPUTS = ("checkpoints", "encoder", "model", "predictions", "results.json", "metrics.jsonl")
_ELSEWHERE = "Choose another --workdir."


def _read_record(workdir: Path) -> dict[str, Any] | None:
    if not (workdir / _RECORD).exists():
        return None
    keys = ("config", "data_fingerprint", "encoder_fingerprint", "encoder_revision", "finished_at")
    return storage.read_json(workdir / _RECORD, FORMAT_VERSION, keys, f"Restore it. {_ELSEWHERE}")


def _differences(record: Mapping[str, Any], config: ConfigDict) -> list[str]:
    # A field that did not exist when the run began had, in effect, its default.
    old, new = flatten(default_config("")) | flatten(record["config"]), flatten(config)
    del old["encoder.remat"], new["encoder.remat"]  # It changes memory, and no result.
    # Raising the epochs can be taken back, until it has given new results.
    if new["train.epochs"] >= (record["finished_at"] or old["train.epochs"]):
        del old["train.epochs"], new["train.epochs"]
    return [
        f"{field} is {old.get(field)!r} there and {new.get(field)!r} here"
        for field in sorted(old | new)
        if old.get(field) != new.get(field)
    ]


def run_name(config_path: str, config: ConfigDict, overridden: Iterable[str]) -> str:
    """<config>-<data>, and a suffix for the overridden fields of a resolved config."""
    values = flatten(config)
    file, _, preset = config_path.partition(".py:")
    name = Path(file).name.removesuffix(".py")
    data = Path(config.data.path).name or config.data.name
    fields = sorted(set(overridden) - {"data.path", "data.name"})
    words = [word for word in preset.split(",") if word and word != data]
    words += [f"{field.split('.', 1)[-1]}={values[field]}" for field in fields]
    suffix = "".join(f"-{word}" for word in words)
    if not re.fullmatch(r"[\w.=+-]{0,80}", suffix):
        suffix = f"-{storage.digest(suffix)[:8]}"
    return f"{name}-{data}{suffix}"


def default_workdir(config_path: str, config: ConfigDict, overridden: Iterable[str]) -> Path:
    workdir = Path("runs", run_name(config_path, config, overridden))
    # An edited config file, or another corpus of the same name, must not meet a refusal.
    if (record := _read_record(workdir)) and _differences(record, config):
        return workdir.with_name(f"{workdir.name}-{storage.digest(flatten(config))[:8]}")
    return workdir


def check_config(workdir: Path, config: ConfigDict) -> None:
    """Refuses a folder that holds anything but a run of this config."""
    if workdir.exists() and not workdir.is_dir():
        raise InputError(f"{workdir} is a file. {_ELSEWHERE}")
    if record := _read_record(workdir):
        if differences := _differences(record, config):
            raise InputError(
                f"{workdir} holds a run with another config: {'; '.join(differences)}. Only "
                f"train.epochs may grow. {_ELSEWHERE}"
            )
    elif found := [name for name in _OUTPUTS if (workdir / name).exists()]:
        raise InputError(
            f"{workdir} has no {_RECORD}, so its {found[0]} is not known to be from this config, "
            f"and would be overwritten. {_ELSEWHERE}"
        )


def saved_epochs(workdir: Path) -> list[int]:
    """Those that have a checkpoint."""
    return [int(path.name) for path in workdir.glob("checkpoints/*") if path.name.isdigit()]


def progress(workdir: Path, config: ConfigDict) -> int:
    """Ranks the hosts' folders: 0 for no run, 1 for another config's, then more for each epoch."""
    if not (record := _read_record(workdir)):
        return int(any((workdir / name).exists() for name in _OUTPUTS))
    # A run that has gone past train.epochs must still be found, and then refused.
    if any(not own.startswith("train.epochs ") for own in _differences(record, config)):
        return 1
    return 2 + max([record["finished_at"] or 0, *saved_epochs(workdir)])


def encoder_revision(workdir: Path, config: ConfigDict) -> str:
    """The commit that the run began with, since a branch on the hub may have moved since."""
    return (_read_record(workdir) or {}).get("encoder_revision") or config.encoder.revision


def encoder_fingerprint(encoder: Mapping[str, Any]) -> str:
    """Of the files behind that part of a method's settings."""
    return storage.digest([digest for key, digest in encoder.items() if key.endswith("sha256")])


def check_inputs(workdir: Path, fingerprints: Mapping[str, str]) -> None:
    """Refuses data or an encoder other than those that the run began with."""
    record = _read_record(workdir) or fingerprints
    for key, value in fingerprints.items():
        if record[key] != value:
            raise InputError(
                f"The {key.partition('_')[0]} has changed since the run in {workdir} began. "
                "Restore it, delete that folder, or choose another --workdir."
            )


def _note(workdir: Path, **facts: Any) -> None:
    storage.write_json(
        workdir / _RECORD, {**(_read_record(workdir) or {}), **facts}, FORMAT_VERSION
    )


def mark_finished(workdir: Path, epochs: int) -> None:
    _note(workdir, finished_at=epochs)


def pin_tuned_encoder(workdir: Path, sha256: str) -> None:
    """Tuning again need not give the same weights, and a head fits only those that it began on."""
    if (_read_record(workdir) or {}).get("tuned_sha256", sha256) != sha256:
        raise InputError(
            f"The fine-tuned encoder is not the one that the run in {workdir} began with. Restore "
            f"{workdir / 'encoder'}, delete the whole folder, or choose another --workdir."
        )
    _note(workdir, tuned_sha256=sha256)


@contextlib.contextmanager
def claim(
    workdir: Path, config: ConfigDict, data_fingerprint: str, encoder: Mapping[str, Any]
) -> Iterator[None]:
    """Holds the folder for this run alone, provided that it began with the same inputs.

    `encoder` is that part of the method's settings.
    """
    workdir.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(workdir / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"Another run is using {workdir}. Wait for it, or choose another --workdir."
        ) from error
    try:
        check_config(workdir, config)
        inputs = {
            "data_fingerprint": data_fingerprint,
            "encoder_fingerprint": encoder_fingerprint(encoder),
        }
        fresh = {**inputs, "encoder_revision": encoder.get("revision", ""), "finished_at": None}
        record = _read_record(workdir) or fresh
        check_inputs(workdir, inputs)
        storage.write_json(
            workdir / _RECORD, {**record, "config": config.to_dict()}, FORMAT_VERSION
        )
        yield
    finally:
        lock.release()
