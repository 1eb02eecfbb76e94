"""A general English model: `fast`, set for thousands of Wikipedia articles on all subjects.

    python -m seg_jax.main --config=configs/general.py:CORPORA --workdir=runs/general

CORPORA is a folder that holds wikipedia_en, wiki300 and wikisection. See docs/results.md.
"""

from ml_collections import ConfigDict

from seg_jax import InputError, default_config


def get_config(corpora: str = "") -> ConfigDict:
    if not corpora:
        raise InputError("Name the folder of the corpora, as in configs/general.py:CORPORA.")
    config = default_config(
        "fast",
        hidden=96,
        layers=2,
        members=2,
        dropout=0.15,
        token_dropout=0.25,
        shuffle=0.3,
        length_prior=0.5,
        topic_weight=0.0,  # Only the city articles have topics.
    )
    config.data.path = f"{corpora}/wikipedia_en"
    config.data.extra_train = (
        f"{corpora}/wiki300",
        f"{corpora}/wikisection/wikisection_en_city_train.json",
    )
    config.train.learning_rate = 2e-3
    config.train.batch_size = 8
    config.train.epochs = 12
    return config
