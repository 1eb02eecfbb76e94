"""TextTiling: Hearst 1997. model.features is words, for their counts, or sentences, for vectors.

    python -m seg_jax.main --config=configs/texttiling.py          # on the built-in sample
    python -m seg_jax.main --config=configs/texttiling.py:en_city  # the paper's setting

Neither Ghinassi et al. 2023 nor Lee et al. 2023 give a figure for it.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    config = default_config("texttiling", features="words", window=6, smoothing=3, stop_share=0.05)
    config.train.epochs = 1
    return apply_preset(config, preset)
