"""Lee et al. 2023, table 4 and figure 3: Cross-segment BERT, and PairSeg's five variants.

python -m seg_jax.sweep --sweep=launch/lee_table4.py [--data=FOLDER]
"""

from typing import Any

from seg_jax import Sweep

SYSTEMS: list[tuple[str, dict[str, Any]]] = [
    *(("cross_segment", {"model.context": context}) for context in (2, 4, 6)),
    *(("pairseg", {"model.tasks": t}) for t in ("tc", "stp", "stp+tc", "stp+nsp", "stp+tc+nsp")),
]


def get_sweep() -> Sweep:
    trials = [
        (f"configs/{name}.py:{corpus}", {**overrides, "seed": seed})
        for corpus in ("en_city", "en_disease")
        for name, overrides in SYSTEMS
        for seed in range(3)
    ]
    return Sweep(trials, protocol="lee2023")
