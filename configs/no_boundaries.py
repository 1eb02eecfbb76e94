"""Never cuts: NoPred in Ghinassi et al. 2023, and the score that every other method must beat.

    python -m seg_jax.main --config=configs/no_boundaries.py          # on the built-in sample
    python -m seg_jax.main --config=configs/no_boundaries.py:en_city  # the paper's setting

P_k in their table 2: en_city 32.93, en_disease 40.53. It loads no encoder, so it is also the quick
way to check that a corpus is read as you expect.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config("no_boundaries")
    config.train.epochs = 1
    return apply_preset(config, preset)
