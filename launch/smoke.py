"""A few minutes on the sample, to check a machine or a cluster.

python -m seg_jax.sweep --sweep=launch/smoke.py
"""

from seg_jax import Sweep


def get_sweep() -> Sweep:
    short = {"train.epochs": 20, "train.learning_rate": 3e-3, "model.hidden": 32}
    trials = [
        (f"configs/{head}.py", {**short, "seed": seed})
        for head in ("bilstm", "dot_bilstm")
        for seed in range(2)
    ]
    return Sweep([*trials, ("configs/texttiling.py", {})])
