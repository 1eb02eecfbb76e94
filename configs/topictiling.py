"""TopicTiling: Riedl and Biemann 2012, as Ghinassi et al. 2023 compare it.

    python -m seg_jax.main --config=configs/topictiling.py          # on the built-in sample
    python -m seg_jax.main --config=configs/topictiling.py:en_city  # the paper's setting

P_k in Ghinassi et al. 2023, tables 2 and 3: en_city 30.5, en_disease 43.4, de_city 41.3,
de_disease 45.4.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config("topictiling", topics=100, window=2, iterations=50, stop_share=0.05)
    config.train.epochs = 1
    return apply_preset(config, preset)
