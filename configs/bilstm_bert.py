"""BiLSTM+BERT: Xing et al. 2020, as Ghinassi et al. 2023 compare it.

    python -m seg_jax.main --config=configs/bilstm_bert.py          # on the built-in sample
    python -m seg_jax.main --config=configs/bilstm_bert.py:en_city  # the paper's setting

P_k in Ghinassi et al. 2023, tables 2 and 3: en_city 9.3, en_disease 21.1, de_city 11.3,
de_disease 28. Xing et al. used word2vec: name that file in model.word_vectors.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config(
        "bilstm_bert",
        hidden=256,
        layers=2,
        window=3,
        dropout=0.0,
        coherence_weight=0.2,
        word_vectors="",
    )
    config.train.learning_rate = 1e-3
    config.train.batch_size = 8 if preset else 2
    config.train.epochs = 10
    return apply_preset(config, preset, english_encoder="bert")
