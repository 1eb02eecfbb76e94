"""SECTOR: Arnold et al. 2019, as Ghinassi et al. 2023 compare it.

    python -m seg_jax.main --config=configs/sector.py          # on the built-in sample
    python -m seg_jax.main --config=configs/sector.py:en_city  # the paper's setting

P_k in Ghinassi et al. 2023, tables 2 and 3: en_city 15.5, en_disease 26.3, de_city 16.2,
de_disease 27.5. Arnold et al. used word2vec: name that file in model.word_vectors.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config(
        "sector",
        features="words",
        word_vectors="",
        hidden=256,
        embedding=128,
        dropout=0.5,
        deviation="bidirectional",
        # The authors' decoding. On a small corpus it does worse than never cutting.
        dropped_components=2 if preset else 0,
        every_peak=bool(preset),
    )
    config.train.learning_rate = 1e-2
    config.train.batch_size = 16
    config.train.epochs = 100
    config.train.patience = 10
    return apply_preset(config, preset, english_encoder="bert")
