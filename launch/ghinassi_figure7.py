"""Ghinassi et al. 2023, figure 7: Dot-BiLSTM on each encoder, frozen and fine-tuned.

python -m seg_jax.sweep --sweep=launch/ghinassi_figure7.py [--data=FOLDER]
"""

from seg_jax import Sweep


def get_sweep() -> Sweep:
    trials = [
        (
            f"configs/dot_bilstm.py:{corpus},{encoder}",
            {**tuning, "model.dropout": dropout, "seed": seed},
        )
        for corpus in ("en_city", "en_disease")
        for encoder in ("roberta", "minilm")
        for tuning in ({"encoder.finetune.epochs": 0}, {})
        for dropout in (0.2, 0.5)
        for seed in range(3)
    ]
    return Sweep(trials, choose=["model.dropout"])
