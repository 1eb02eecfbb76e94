"""Never cuts: NoPred in Ghinassi et al. 2023, and the score that every other method must beat.

    python -m seg_jax.main --config=configs/no_boundaries.py

It loads no encoder, so it is also the quick way to check that a corpus is read as you expect.
"""

from ml_collections import ConfigDict

from seg_jax import default_config


def get_config() -> ConfigDict:
    config = default_config("no_boundaries")
    config.train.epochs = 1
    return config
