"""A sweep's workdir: sweep.json, and a run's workdir and a log for each trial."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seg_jax import storage
from seg_jax.sweeps.trials import Sweep, Trial

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class SweepFolder:
    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "sweep.json"

    @property
    def workdirs(self) -> Path:
        return self.path / "trials"

    def workdir(self, name: str) -> Path:
        return self.workdirs / name

    def log(self, name: str) -> Path:
        return self.path / "logs" / f"{name}.log"

    def write(self, sweep: Sweep, trials: Sequence[Trial], failed: Sequence[Trial] = ()) -> None:
        """A `failed` trial may hold results from older data, which no report should take."""
        record = {
            "protocol": sweep.protocol,
            "choose": sweep.choose,
            "trials": {trial.name: trial.config.to_dict() for trial in trials},
            "failed": [trial.name for trial in failed],
        }
        storage.write_json(self.manifest, record, FORMAT_VERSION)
        (self.path / "logs").mkdir(exist_ok=True)

    def read(self) -> dict[str, Any]:
        hint = "Delete it and run the sweep again, which keeps its finished trials."
        keys = ("protocol", "choose", "trials", "failed")
        return storage.read_json(self.manifest, FORMAT_VERSION, keys, hint)
