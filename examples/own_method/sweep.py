"""Chooses the focal loss's gamma on validation, and sets the method beside Dot-BiLSTM.

seg-jax sweep --sweep=own_method/sweep.py --workdir=runs/gamma
"""

from pathlib import Path

from seg_jax import Sweep

CONFIG = str(Path(__file__).with_name("config.py"))


def get_sweep() -> Sweep:
    trials = [(CONFIG, {"model.gamma": gamma}) for gamma in (0.0, 2.0)]
    baseline = ("configs/dot_bilstm.py", {"train.epochs": 20})
    return Sweep([*trials, baseline], choose=["model.gamma"])
