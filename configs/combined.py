"""Saved models as one: the mean of their probabilities, with a threshold that validation chooses.

    python -m seg_jax.main --config=configs/combined.py --config.data.path=my_corpus \
      --config.model.models=runs/best-my_corpus/model,runs/long_context-my_corpus/model

Nothing is trained. The run's `model` folder holds a copy of each, and loads like any other.
`shipped` names the shipped model.
"""

from ml_collections import ConfigDict

from seg_jax import apply_preset, default_config


def get_config(preset: str = "") -> ConfigDict:
    return apply_preset(default_config("combined", models=("shipped",)), preset)
