"""The Transformer with attention to nearby sentences only: Ghinassi et al. 2023, section 4.3.

    python -m seg_jax.main --config=configs/local_transformer.py          # on the built-in sample
    python -m seg_jax.main --config=configs/local_transformer.py:en_city  # the paper's setting

The paper gives its P_k only as a plot, figure 6: below the Transformer's, and above the BiLSTMs'.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config(
        "local_transformer", layers=5, heads=8, feed_forward=1024, dropout=0.2, window=2
    )
    config.train.learning_rate = 1e-4
    config.train.batch_size = 8
    config.train.epochs = 100
    config.train.patience = 20
    return apply_preset(config, preset, english_encoder="roberta", finetune_epochs=10)
