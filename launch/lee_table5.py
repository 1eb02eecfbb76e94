"""Lee et al. 2023, table 5: PairSeg on SPECTER, beside PairSeg on MiniLM.

python -m seg_jax.sweep --sweep=launch/lee_table5.py [--data=FOLDER]
"""

from seg_jax import Sweep


def get_sweep() -> Sweep:
    trials = [
        (f"configs/pairseg.py:{corpus}", {**overrides, "seed": seed})
        for corpus in ("en_city", "en_disease")
        for overrides in ({}, {"encoder.name": "allenai/specter"})
        for seed in range(3)
    ]
    return Sweep(trials, protocol="lee2023")
