"""TextSeg: Koshorek et al. 2018, as Ghinassi et al. 2023 compare it.

    python -m seg_jax.main --config=configs/textseg.py          # on the built-in sample
    python -m seg_jax.main --config=configs/textseg.py:en_city  # the paper's setting

P_k in Ghinassi et al. 2023, tables 2 and 3: en_city 19.3, en_disease 24.3, de_city 27.5,
de_disease 35.7. Koshorek et al. used word2vec: name that file in model.word_vectors.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config("textseg", hidden=256, layers=2, dropout=0.0, word_vectors="")
    config.train.learning_rate = 1e-3
    config.train.batch_size = 8 if preset else 2
    config.train.epochs = 10
    return apply_preset(config, preset, english_encoder="bert")
