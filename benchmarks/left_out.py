"""Compares designs of the shipped model on validation, with whole genres left out of training.

    python -m benchmarks.left_out --data=CORPORA "" model.restyle=0 model.hidden=96,seed=1

Each argument is a design: changes to configs/any_genre.py. No test score is shown.
"""

import argparse
from pathlib import Path

import numpy as np

import seg_jax
from seg_jax.metrics.predictions import read_predictions
from seg_jax.runtime.memory import reuse_freed_memory


def validation_scores(workdir: Path) -> dict[str, float]:
    """The P_k of each source."""
    predictions = read_predictions(workdir / "predictions/validation.jsonl")
    pks = seg_jax.metrics.pk([p.reference for p in predictions], [p.predicted for p in predictions])
    sources = np.array([p.source for p in predictions])
    return {name: 100 * pks[sources == name].mean() for name in dict.fromkeys(sources.tolist())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="+", metavar="FIELD=VALUE,...")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--leave_out", default="textbooks,talks,law")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--workdir", type=Path, default=Path("runs/left_out"))
    arguments = parser.parse_args()
    reuse_freed_memory()
    left_out = arguments.leave_out.split(",")
    shared = {f"data.sources.{name}.weight": 0 for name in left_out}
    for design in arguments.designs:
        changes = dict(change.split("=") for change in design.split(",") if change)
        overrides = shared | {"train.epochs": arguments.epochs} | changes
        config = seg_jax.load_config(f"configs/any_genre.py:{arguments.data}", overrides)
        seg_jax.train_and_evaluate(config, workdir := arguments.workdir / (design or "as_shipped"))
        scores = validation_scores(workdir)
        unseen = np.mean([scores[name] for name in left_out])
        seen = np.mean([pk for name, pk in scores.items() if name not in left_out])
        each = ", ".join(f"{name} {pk:.1f}" for name, pk in scores.items())
        print(f"{workdir.name}: trained on {seen:.2f}, left out {unseen:.2f} ({each})", flush=True)


if __name__ == "__main__":
    main()
