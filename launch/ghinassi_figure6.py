"""Ghinassi et al. 2023, figure 6: how far the Transformer should attend, beside Dot-BiLSTM.

python -m seg_jax.sweep --sweep=launch/ghinassi_figure6.py [--data=FOLDER]
"""

from seg_jax import Sweep

UNLIMITED = 1024  # The most sentences that the plain Transformer takes.


def get_sweep() -> Sweep:
    systems = [("local_transformer", {"model.window": n}) for n in (1, 2, 4, 8, 16, UNLIMITED)]
    return Sweep(
        (f"configs/{name}.py:{corpus},minilm", {**overrides, "seed": seed})
        for corpus in ("en_city", "en_disease")
        for name, overrides in [*systems, ("dot_bilstm", {})]
        for seed in range(3)
    )
