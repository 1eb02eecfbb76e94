"""A finished run's results.json, and the table that is printed from it."""

import importlib.metadata
import platform
from pathlib import Path
from typing import Any

import jax

import seg_jax
from seg_jax import storage
from seg_jax.metrics.table import format_table

FORMAT_VERSION = 1
SCORED_SPLITS = ("validation", "test")

Results = dict[str, Any]

_FILE = "results.json"
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "transformers", "nltk", "numpy")


def write_results(workdir: Path, results: Results) -> None:
    """Stores the results with the software and the devices that produced them."""
    versions = {"seg_jax": seg_jax.__version__, "python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in _LIBRARIES}
    devices = [device.device_kind for device in jax.devices()]
    record = {**results, "versions": versions, "devices": devices}
    storage.write_json(workdir / _FILE, record, FORMAT_VERSION)


def has_results(workdir: Path) -> bool:
    return (workdir / _FILE).exists()


def read_results(workdir: Path) -> Results:
    keys = (*SCORED_SPLITS, "no_boundaries", "config", "threshold", "best_epoch", "epochs")
    mend = "Delete it and run again to rebuild it from the checkpoints."
    return storage.read_json(workdir / _FILE, FORMAT_VERSION, (*keys, "data_fingerprint"), mend)


def is_finished(workdir: Path, epochs: int) -> bool:
    """Whether the folder has all the outputs of a run with that `train.epochs`."""
    outputs = [
        "model/model.json",
        "model/weights.safetensors",
        *(f"predictions/{split}.jsonl" for split in SCORED_SPLITS),
    ]
    return (
        has_results(workdir)
        and read_results(workdir)["config"]["train"]["epochs"] == epochs
        and all((workdir / output).exists() for output in outputs)
    )


def summarise(results: Results) -> str:
    """Validation and test scores, each beside those of no boundaries."""
    method, data = results["config"]["method"], results["config"]["data"]
    rows = []
    for split in SCORED_SPLITS:
        rows.append((f"{split}: {method}", results[split]))
        if method != "no_boundaries":
            rows.append((f"{split}: no boundaries", results["no_boundaries"][split]))
    lines = [
        format_table(rows),
        f"Validation chose epoch {results['best_epoch']} of {results['epochs']}, and the threshold "
        f"{results['threshold']:.2f}.",
    ]
    if data["name"] == "sample" and not data["path"]:
        lines.append(
            "This score is a demonstration: the sample is small, model-written and model-labelled. "
            "Set --config.data.path to a real corpus."
        )
    return "\n".join(lines)
