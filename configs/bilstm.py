"""BiLSTM: Ghinassi et al. 2023, equation 1, with the settings of their section 3.5.

    python -m seg_jax.main --config=configs/bilstm.py          # on the built-in sample
    python -m seg_jax.main --config=configs/bilstm.py:en_city  # the paper's setting

P_k in Ghinassi et al. 2023, tables 2 and 3: en_city 8.97, en_disease 22.29, de_city 10.35,
de_disease 22.61. With `:en_city,minilm` and `:en_disease,minilm` they have 8.9 and 22.75.
They chose model.dropout, 0.2 or 0.5, on validation.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config("bilstm", hidden=128, layers=2, dropout=0.2)
    config.train.learning_rate = 1e-3
    config.train.batch_size = 8
    config.train.epochs = 100
    config.train.patience = 20
    return apply_preset(config, preset, english_encoder="roberta", finetune_epochs=10)
