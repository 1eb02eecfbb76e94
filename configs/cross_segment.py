"""Cross-segment BERT: Lukasik et al. 2020, as Lee et al. 2023 compare it.

    python -m seg_jax.main --config=configs/cross_segment.py          # on the built-in sample
    python -m seg_jax.main --config=configs/cross_segment.py:en_city  # the paper's setting

P_k in table 4 of Lee et al., at k = 2, for a model.context of 2, 4 and 6 sentences: en_city 15.4,
18.3 and 45.1; en_disease 33.9, 34.8 and 34.0.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config("cross_segment", context=2)
    config.encoder.pooling = "first"
    config.encoder.max_tokens = 256
    config.train.batch_size = 48
    if preset:
        config.train.learning_rate = 1e-6
        config.train.warmup_epochs = 5
        config.train.epochs = 14
    else:  # The paper's rate needs far more steps than a small corpus has.
        config.train.learning_rate = 1e-4
        config.train.epochs = 3
    return apply_preset(config, preset, english_encoder="bert")
