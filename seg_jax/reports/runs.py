"""The finished runs in a workdir: a single run's, a sweep's, or a folder of runs."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seg_jax.config.defaults import default_config
from seg_jax.config.fields import flatten
from seg_jax.errors import InputError
from seg_jax.metrics.predictions import Prediction, read_predictions
from seg_jax.sweeps.folder import SweepFolder
from seg_jax.training import results
from seg_jax.training.checkpoints import History
from seg_jax.training.logs import read_history


@dataclasses.dataclass(frozen=True)
class Run:
    """`fields` is its config, flattened, and `predictions` are on the test split."""

    workdir: Path
    results: results.Results
    fields: dict[str, Any]
    predictions: list[Prediction]
    history: History

    @property
    def on_the_sample(self) -> bool:
        return self.fields["data.name"] == "sample" and not self.fields["data.path"]


@dataclasses.dataclass(frozen=True)
class Found:
    """`nested` names the sweeps and the folders of runs that lie among the runs."""

    runs: list[Run]
    unfinished: list[str]
    nested: Sequence[str] = ()
    choose: Sequence[str] = ()
    protocol: str = "standard"


def _read_run(workdir: Path) -> Run:
    found = results.read_results(workdir)
    fields = flatten(default_config("")) | flatten(found["config"])
    predictions = read_predictions(workdir / "predictions" / "test.jsonl", probabilities=True)
    return Run(workdir, found, fields, predictions, read_history(workdir))


def find_runs(workdir: Path) -> Found:
    sweep, options = SweepFolder(workdir), {}
    if sweep.manifest.exists():
        manifest = sweep.read()
        options = {key: manifest[key] for key in ("choose", "protocol")}
        finished = {
            sweep.workdir(name): name not in manifest["failed"]
            and results.is_finished(sweep.workdir(name), config["train"]["epochs"])
            for name, config in manifest["trials"].items()
        }
    else:
        records = list(workdir.glob("run.json")) or sorted(workdir.glob("*/run.json"))
        finished = {path.parent: results.has_results(path.parent) for path in records}
        inner = [*workdir.glob("*/sweep.json"), *workdir.glob("*/*/run.json")]
        options["nested"] = sorted({path.relative_to(workdir).parts[0] for path in inner})
    if not any(finished.values()):
        mend = "Train it to the end first" if finished else "Name a run's or a sweep's workdir"
        if options.get("nested") and not finished:
            mend += f", such as {workdir / options['nested'][0]}"
        raise InputError(f"There is no finished run in {workdir}. {mend}.")
    return Found(
        [_read_run(path) for path, done in finished.items() if done],
        [path.name for path, done in finished.items() if not done],
        **options,
    )
