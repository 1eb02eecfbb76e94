"""From a sweep's file to its trials, each with a name and a checked config."""

import dataclasses
import runpy
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from seg_jax import storage
from seg_jax.config import scripts
from seg_jax.config.fields import check_field, flatten, resolve
from seg_jax.config.loading import load_config
from seg_jax.errors import InputError, located
from seg_jax.training.workdir import run_name

_TUNING = "encoder.finetune.epochs"


@dataclasses.dataclass(frozen=True)
class Sweep:
    """What the `get_sweep()` of a sweep's file returns.

    Attributes:
        trials: Pairs of a config and its overrides, as `load_config` takes them.
        choose: Fields whose value is chosen on validation. Trials that differ in nothing but these
            and the seed make one row of the report.
        protocol: That of the report's table.
    """

    trials: Iterable[tuple[str, Mapping[str, Any]]]
    choose: Sequence[str] = ()
    protocol: str = "standard"


@dataclasses.dataclass(frozen=True)
class Trial:
    """One run. `source` says where its config came from, in the flags of seg_jax.main."""

    name: str
    config: ConfigDict
    source: tuple[str, ...]

    @property
    def digest(self) -> str:
        return storage.digest(flatten(self.config))


def read_sweep(path: Path) -> Sweep:
    file = scripts.find(path, "sweep", "launch")
    with scripts.running(file, "sweep"):
        get_sweep = runpy.run_path(str(file)).get("get_sweep")
        sweep = get_sweep and get_sweep()
        if not isinstance(sweep, Sweep):
            raise InputError(
                f"{path} is not a sweep: it needs a get_sweep() that returns a seg_jax.Sweep."
            )
        choose = [sweep.choose] if isinstance(sweep.choose, str) else list(map(str, sweep.choose))
        return Sweep(list(sweep.trials), choose, sweep.protocol)


def _entry(entry: Any) -> tuple[str, Mapping[str, Any], dict[str, Any]]:
    """A trial's config file, its own overrides, and the fields that those give."""
    match entry:
        case (str() | Path() as path, Mapping() as own):
            return str(path), own, flatten(load_config(path, own))
    raise InputError('expected a pair, such as ("configs/bilstm.py", {"seed": 1}).')


def _trial(source: str, own: Mapping[str, Any], shared: Mapping[str, str]) -> Trial:
    overrides = {**own, **shared}
    config = resolve(load_config(source, overrides))
    name = source
    if config.data.path:
        # The folder stands in for every corpus, so trials that differed only in that are now one.
        name = source.replace(f".py:{config.data.name}", ".py:")
        config.data.name = overrides["data.name"] = "sample"
    flags = [f"--config.{field}={value}" for field, value in overrides.items()]
    named = set(own) - {"train.epochs"}  # More epochs go on in the same folder.
    return Trial(run_name(name, config, named), config, (f"--config={source}", *flags))


def expand(sweep: Sweep, shared: Mapping[str, str]) -> list[Trial]:
    """The distinct trials, with the `shared` overrides in each one that has their fields."""
    entries = []
    for number, entry in enumerate(sweep.trials, start=1):
        with located(f"trial {number}"):
            entries.append(_entry(entry))
    tunes = any(fields.get(_TUNING) for *_, fields in entries)

    trials: dict[str, Trial] = {}
    names = set()
    for number, (source, own, fields) in enumerate(entries, start=1):
        applied = {field: value for field, value in shared.items() if field in fields}
        if tunes and not fields.get(_TUNING):  # To tune for less is not to tune the frozen too.
            applied.pop(_TUNING, None)
        with located(f"trial {number}"):
            trial = _trial(source, own, applied)
        if (key := trial.digest) not in trials:
            if trial.name.casefold() in names:
                trial = dataclasses.replace(trial, name=f"{trial.name}-{key[:8]}")
            trials[key] = trial
            names.add(trial.name.casefold())
    if not trials:
        raise InputError("it has no trials. Add some.")
    valid = sorted({field for trial in trials.values() for field in flatten(trial.config)})
    for field in (*shared, *sweep.choose):
        check_field(field, valid)
    return list(trials.values())
