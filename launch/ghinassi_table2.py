"""Ghinassi et al. 2023, table 2: every system on the English corpora.

python -m seg_jax.sweep --sweep=launch/ghinassi_table2.py [--data=FOLDER]
"""

from typing import Any

from seg_jax import Sweep

CORPORA = ("en_city", "en_disease")
ENCODERS = ("roberta", "minilm")
BASELINES = ("topictiling", "textseg", "sector", "bilstm_bert", "transformer2", "pairseg")
DROPOUTS = {"bilstm": (0.2, 0.5), "transformer": (0.2,), "dot_bilstm": (0.2, 0.5)}


def get_sweep() -> Sweep:
    trials: list[tuple[str, dict[str, Any]]] = []
    for corpus in CORPORA:
        trials += [(f"configs/{name}.py:{corpus}", {}) for name in BASELINES]
        trials += [
            (f"configs/{head}.py:{corpus},{encoder}", {"model.dropout": dropout})
            for head, dropouts in DROPOUTS.items()
            for encoder in ENCODERS
            for dropout in dropouts
        ]
    seeded = [(config, {**own, "seed": seed}) for config, own in trials for seed in range(3)]
    seeded[:0] = [(f"configs/no_boundaries.py:{corpus}", {}) for corpus in CORPORA]
    return Sweep(seeded, choose=["model.dropout"])
