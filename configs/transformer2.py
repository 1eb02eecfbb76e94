"""Transformer²: Lo et al. 2021, as Ghinassi et al. 2023 compare it.

    python -m seg_jax.main --config=configs/transformer2.py          # on the built-in sample
    python -m seg_jax.main --config=configs/transformer2.py:en_city  # the paper's setting

P_k in Ghinassi et al. 2023, tables 2 and 3: en_city 12.37, en_disease 32.20, de_city 13.30,
de_disease 27.89.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config(
        "transformer2",
        layers=5,
        heads=24,
        feed_forward=1024,
        dropout=0.1,
        keep_non_boundaries=0.3,
        max_sentences=1024,
    )
    config.encoder.pooling = "first"
    config.train.learning_rate = 1e-4
    config.train.batch_size = 32 if preset else 8
    config.train.epochs = 100
    config.train.patience = 10
    return apply_preset(config, preset, english_encoder="bert")
