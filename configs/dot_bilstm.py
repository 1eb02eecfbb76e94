"""Dot-BiLSTM: Ghinassi et al. 2023, equation 3, with the settings of their section 3.5.

    python -m seg_jax.main --config=configs/dot_bilstm.py

That trains on the built-in sample, over a frozen all-MiniLM-L12-v2. docs/results.md has the scores
on real articles.
"""

from ml_collections import ConfigDict

from seg_jax import default_config


def get_config() -> ConfigDict:
    config = default_config("dot_bilstm", hidden=128, layers=2, dropout=0.2)
    config.train.learning_rate = 1e-3
    config.train.batch_size = 8
    config.train.epochs = 100
    config.train.patience = 20
    return config
