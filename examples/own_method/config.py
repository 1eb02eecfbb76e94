"""Trains the method in focal_conv.py. This folder works wherever it is copied.

seg-jax train --config=own_method/config.py --workdir=runs/focal
seg-jax segment --model=runs/focal/model --trust_code notes.txt
"""

from ml_collections import ConfigDict

from seg_jax import default_config


def get_config() -> ConfigDict:
    config = default_config("focal_conv:FocalConv", hidden=64, layers=3, gamma=2.0)
    config.train.learning_rate = 2e-3
    config.train.weight_decay = 0.01
    config.train.batch_size = 4
    config.train.epochs = 20
    return config
