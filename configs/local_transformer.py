"""The Transformer with attention to nearby sentences only: Ghinassi et al. 2023, figure 6.

    python -m seg_jax.main --config=configs/local_transformer.py

That trains on the built-in sample, over a frozen all-MiniLM-L12-v2. docs/results.md has the scores
on real articles.
"""

from ml_collections import ConfigDict

from seg_jax import default_config


def get_config() -> ConfigDict:
    config = default_config(
        "local_transformer", layers=5, heads=8, feed_forward=1024, dropout=0.2, window=2
    )
    config.train.learning_rate = 1e-4
    config.train.batch_size = 8
    config.train.epochs = 100
    config.train.patience = 20
    return config
