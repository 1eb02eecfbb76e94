"""A trained model, and its folder: model.json, weights.safetensors and any trained encoder."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import jax
import safetensors.numpy
from flax import traverse_util

from seg_jax import storage
from seg_jax.data.document import Document
from seg_jax.encoders import files, pretrained
from seg_jax.errors import InputError, brief, located
from seg_jax.inference.decoding import decode
from seg_jax.methods.base import Method
from seg_jax.methods.table import build_method
from seg_jax.metrics.predictions import Prediction
from seg_jax.runtime import compilation
from seg_jax.runtime.parallel import Tree

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "shipped"

_DESCRIPTION, _WEIGHTS, _ENCODER = "model.json", "weights.safetensors", "encoder"
_KEYS = ("method", "model", "encoder", "learned", "threshold", "splitter", "weights_sha256")
_MEND = "Copy the model again, or delete the folder and repeat its training command."


@dataclasses.dataclass(frozen=True)
class Model:
    """All that prediction needs.

    Attributes:
        name: The method's.
        splitter: The one that it was trained with.
        tuned: Whether its encoder was fine-tuned beforehand, and so exists nowhere else.
    """

    name: str
    method: Method
    params: Tree
    threshold: float
    splitter: str
    tuned: bool = False

    def predict(self, documents: Sequence[Document], inputs: Any = None) -> list[Prediction]:
        """Pass `inputs` if the method has already prepared these documents."""
        if inputs is None:
            self.method.check(documents)
            inputs = self.method.prepare(documents)
        found = zip(documents, self.method.predict(self.params, inputs), strict=True)
        return [decode(document, output, self.threshold) for document, output in found]

    def save(self, target: Path) -> None:
        params, settings = dict(jax.device_get(self.params)), self.method.settings()
        with storage.atomic_folder(target) as folder:
            if self.tuned or "encoder" in params:
                pretrained.copy(
                    self.method.encoder.folder, folder / _ENCODER, params.pop("encoder", None)
                )
                sha256 = files.digest(folder / _ENCODER)
                settings["encoder"] |= {
                    "name": _ENCODER,
                    "revision": "",
                    "sha256": sha256,
                    "bundled": True,
                }
            tensors = traverse_util.flatten_dict(params, sep="/")
            (folder / _WEIGHTS).write_bytes(
                safetensors.numpy.save({k: v.copy("C") for k, v in tensors.items()})
            )
            description = {
                "method": self.name,
                **settings,
                "threshold": self.threshold,
                "splitter": self.splitter,
                "weights_sha256": storage.file_digest(folder / _WEIGHTS),
                "learned": self.method.learned,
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
        compilation.use_cache()
        params = traverse_util.unflatten_dict(safetensors.numpy.load_file(weights), sep="/")
        with located(path):
            try:
                method = _rebuild(saved, folder, params)
            except InputError:
                raise
            except (KeyError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
                raise InputError(
                    f"a setting is missing or wrong ({brief(error)}). {_MEND}"
                ) from error
        tuned = saved["encoder"].get("bundled", False)
        return cls(saved["method"], method, params, saved["threshold"], saved["splitter"], tuned)


def _rebuild(saved: dict[str, Any], folder: Path, params: Tree) -> Method:
    """The saved method, checked against its files. Adds a trained encoder to `params`."""
    encoder = saved["encoder"]
    if encoder.get("bundled"):
        if not (folder / _ENCODER).is_dir():
            raise InputError(f"the folder {_ENCODER} beside it is missing. {_MEND}")
        encoder["name"] = str(folder / _ENCODER)
    method = build_method(saved)
    method.learned = saved["learned"]
    found = method.settings()["encoder"]
    sources = {
        "sha256": encoder.get("name"),
        "word_vectors_sha256": saved["model"].get("word_vectors"),
    }
    for key, source in sources.items():
        if found.get(key) != encoder.get(key):
            raise InputError(
                f"the files of {source} are not those that the model was trained with. Restore "
                "them, or write here the path that they have moved to."
            )
    if folder == SHIPPED:
        return method  # A test checks its shapes, which would slow every short command.
    expected = method.shapes()
    if "encoder" in expected:
        params["encoder"] = method.encoder.params
    shapes = [jax.tree.map(lambda array: array.shape, tree) for tree in (expected, params)]
    if (
        shapes[0] != shapes[1]
        or not 0 <= saved["threshold"] <= 1
        or type(saved["splitter"]) is not str
    ):
        raise InputError(f"its settings do not fit the model. {_MEND}")
    return method
