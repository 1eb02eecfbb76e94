"""What every config starts from. docs/configuration.md explains each field."""

from ml_collections import ConfigDict

WIKISECTION_CORPORA = ("en_city", "en_disease", "de_city", "de_disease")


def default_config(method: str, **model: object) -> ConfigDict:
    """A config for `method` on the sample. The keyword arguments go to the method's model."""
    return ConfigDict(
        {
            "method": method,
            "seed": 0,
            "data": {
                "name": "sample",
                "path": "",
                "extra_train": (),
                "splitter": "builtin",
                "max_documents": 0,
                "max_train_documents": 0,
                "max_validation_documents": 0,
                "wiki727k": {"preface": True, "max_level": 0},
            },
            "encoder": {
                "name": "sentence-transformers/all-MiniLM-L12-v2",
                "revision": "main",
                "pooling": "mean",
                "max_tokens": 128,
                "dtype": "float32",
                "remat": False,
                "finetune": {
                    "epochs": 0,
                    "batch_size": 32,
                    "accumulate": 1,
                    "learning_rate": 2e-5,
                    "same_cosine": 1.0,
                    "seed": 0,
                },
            },
            "model": model,
            "train": {
                "epochs": 100,
                "patience": 20,
                "batch_size": 8,
                "accumulate": 1,
                "learning_rate": 1e-3,
                "warmup_epochs": 0,
            },
        }
    ).lock()
