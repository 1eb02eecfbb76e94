"""The Transformer: Ghinassi et al. 2023, equation 4, with the settings of their section 3.5.

    python -m seg_jax.main --config=configs/transformer.py

That trains on the built-in sample, over a frozen all-MiniLM-L12-v2. docs/results.md has the scores
on real articles.
"""

from ml_collections import ConfigDict

from seg_jax import default_config


def get_config() -> ConfigDict:
    config = default_config(
        "transformer", layers=5, heads=8, feed_forward=1024, dropout=0.2, max_sentences=1024
    )
    config.train.learning_rate = 1e-4
    config.train.batch_size = 8
    config.train.epochs = 100
    config.train.patience = 20
    return config
