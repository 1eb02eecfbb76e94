"""`long_context`, with and without its side losses, beside the two papers' best systems.

python -m seg_jax.sweep --sweep=launch/long_context.py [--data=FOLDER]
"""

from typing import Any

from seg_jax import Sweep

SYSTEMS: list[tuple[str, dict[str, Any]]] = [
    ("dot_bilstm", {}),  # Ghinassi et al. 2023: on a tuned RoBERTa, or German BERT.
    ("pairseg", {}),  # Lee et al. 2023: with all three tasks.
    ("long_context", {"model.tssp_weight": 0.0, "model.cssl_weight": 0.0}),
    ("long_context", {}),
]


def get_sweep() -> Sweep:
    return Sweep(
        [
            (f"configs/{name}.py:{corpus}", {**overrides, "seed": seed})
            for corpus in ("en_city", "en_disease", "de_city", "de_disease")
            for name, overrides in SYSTEMS
            for seed in range(3)
        ]
    )
