"""A trained model, and its folder: model.json and weights.safetensors."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import jax
import safetensors.numpy
from flax import traverse_util

from seg_jax import storage
from seg_jax.data.document import Document
from seg_jax.errors import InputError, brief, located
from seg_jax.inference.decoding import decode
from seg_jax.methods.base import Method
from seg_jax.methods.table import build_method
from seg_jax.metrics.predictions import Prediction
from seg_jax.parallel import Tree

FORMAT_VERSION = 1

_DESCRIPTION, _WEIGHTS = "model.json", "weights.safetensors"
_KEYS = ("method", "model", "encoder", "threshold", "splitter", "weights_sha256")
_MEND = "Copy the model again, or delete the folder and repeat its training command."


@dataclasses.dataclass(frozen=True)
class Model:
    """All that prediction needs. `name` is the method's, and `splitter` the one it trained with."""

    name: str
    method: Method
    params: Tree
    threshold: float
    splitter: str

    def predict(self, documents: Sequence[Document], inputs: Any = None) -> list[Prediction]:
        """Pass `inputs` if the method has already prepared these documents."""
        if inputs is None:
            self.method.check(documents, training=False)
            inputs = self.method.prepare(documents)
        found = zip(documents, self.method.predict(self.params, inputs), strict=True)
        return [decode(document, gaps, self.threshold) for document, gaps in found]

    def save(self, folder: Path) -> None:
        tensors = traverse_util.flatten_dict(jax.device_get(self.params), sep="/")
        weights = safetensors.numpy.save({key: array.copy("C") for key, array in tensors.items()})
        with storage.atomic_writer(folder / _WEIGHTS) as file:
            file.write(weights)
        description = {
            "method": self.name,
            **self.method.settings,
            "threshold": self.threshold,
            "splitter": self.splitter,
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
        }
        storage.write_json(folder / _DESCRIPTION, description, FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path) -> Self:
        path, weights = folder / _DESCRIPTION, folder / _WEIGHTS
        if not path.is_file():
            inner = folder / "model"
            example = inner if (inner / _DESCRIPTION).is_file() else "runs/NAME/model"
            raise InputError(f"There is no {path}. Name a run's model folder, such as {example}.")
        saved = storage.read_json(path, FORMAT_VERSION, _KEYS, _MEND)
        if not weights.is_file() or storage.file_digest(weights) != saved["weights_sha256"]:
            raise InputError(f"{weights} is missing or damaged. {_MEND}")
        params = traverse_util.unflatten_dict(safetensors.numpy.load_file(weights), sep="/")
        with located(path):
            return cls(
                saved["method"],
                _rebuild(saved, params),
                params,
                saved["threshold"],
                saved["splitter"],
            )


def _rebuild(saved: dict[str, Any], params: Tree) -> Method:
    try:
        method = build_method(saved)
        expected = jax.eval_shape(method.init, jax.random.key(0))
        same_encoder = method.settings["encoder"].get("sha256") == saved["encoder"].get("sha256")
        valid = 0 <= saved["threshold"] <= 1 and isinstance(saved["splitter"], str)
    except (KeyError, TypeError, ArithmeticError) as error:
        raise InputError(f"a setting is missing or wrong ({brief(error)}). {_MEND}") from error
    if not same_encoder:
        raise InputError(
            f"the files of the encoder {saved['encoder']['name']} are not those that the model was "
            'trained with. Restore them, or set "name" under "encoder" to a folder that has them.'
        )
    if not valid or jax.tree.map(lambda x: x.shape, expected) != jax.tree.map(
        lambda x: x.shape, params
    ):
        raise InputError(f"its settings do not fit the model. {_MEND}")
    return method
