"""The Transformer: Ghinassi et al. 2023, equation 4, with the settings of their section 3.5.

    python -m seg_jax.main --config=configs/transformer.py          # on the built-in sample
    python -m seg_jax.main --config=configs/transformer.py:en_city  # the paper's setting

P_k in Ghinassi et al. 2023, tables 2 and 3: en_city 22.31, en_disease 43.72, de_city 26.11,
de_disease 37.46. With `:en_city,minilm` and `:en_disease,minilm` they have 21.94 and 41.59.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config(
        "transformer", layers=5, heads=8, feed_forward=1024, dropout=0.2, max_sentences=1024
    )
    config.train.learning_rate = 1e-4
    config.train.batch_size = 8
    config.train.epochs = 100
    config.train.patience = 20
    return apply_preset(config, preset, english_encoder="roberta", finetune_epochs=10)
