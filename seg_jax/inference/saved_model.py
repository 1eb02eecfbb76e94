"""A trained model, and its folder: model.json, weights.safetensors, and any encoder or code."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from seg_jax import storage
from seg_jax.batching.rows import Sentences
from seg_jax.data.document import Document
from seg_jax.decoding.cutting import Cutting
from seg_jax.decoding.output import Output
from seg_jax.encoders import files, pretrained
from seg_jax.encoders.source import EncoderSource
from seg_jax.errors import InputError, brief, located
from seg_jax.features.base import Statistics
from seg_jax.inference import version_1
from seg_jax.methods import outside
from seg_jax.methods.own_code import SavedCode
from seg_jax.methods.table import BuiltMethod, build_method
from seg_jax.metrics.predictions import Prediction
from seg_jax.runtime import compilation, parallel
from seg_jax.runtime.parallel import Tree

FORMAT_VERSION = 2
SHIPPED = Path(__file__).parents[1] / "shipped"

_DESCRIPTION, _WEIGHTS, _ENCODER, _CODE = "model.json", "weights.safetensors", "encoder", "code"
_STATISTICS = "(statistics)"  # Among the weights, under a name that no layer would have.
_KEYS = ("method", "model", "encoder", "learned", "threshold", "splitter", "weights_sha256")
_HINT = "Copy the model again, or delete the folder and repeat its training command."

Imports = Callable[[], contextlib.AbstractContextManager[None]]


def shape_difference(expected: Tree, params: Tree) -> str | None:
    """The first parameter, if any, whose shape is not the expected one, in words."""
    wanted, stored = (
        {name: array.shape for name, array in traverse_util.flatten_dict(tree, sep="/").items()}
        for tree in (expected, params)
    )
    for name in sorted(wanted | stored):
        if (shape := stored.get(name, "absent")) != (other := wanted.get(name, "absent")):
            return f"{name} is {shape} in the weights, but should be {other}"
    return None


class ModelFiles:
    """What a model folder holds, checked against its digests. Reading it runs none of its code."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path, weights = folder, folder / _DESCRIPTION, folder / _WEIGHTS
        if not self.path.is_file():
            inner = folder / "model"
            example = inner if (inner / _DESCRIPTION).is_file() else "runs/NAME/model"
            raise InputError(
                f"There is no {self.path}. Name a run's model folder, such as {example}."
            )
        self.description = storage.read_json(self.path, FORMAT_VERSION, _KEYS, _HINT)
        digest = self.description["weights_sha256"]
        if not weights.is_file() or storage.file_digest(weights) != digest:
            raise InputError(f"{weights} is missing or damaged. {_HINT}")
        self.params = traverse_util.unflatten_dict(safetensors.numpy.load_file(weights), sep="/")
        with self.refusing_bad_settings():
            if self.description["encoder"].get("bundled"):
                if not (folder / _ENCODER).is_dir():
                    raise InputError(f"the folder {_ENCODER} beside it is missing. {_HINT}")
                self.description["encoder"]["name"] = str(folder / _ENCODER)

    @contextlib.contextmanager
    def refusing_bad_settings(self) -> Iterator[None]:
        """For a block that takes model.json at its word, and fails in any way if that is wrong."""
        with located(self.path):
            try:
                yield
            except InputError:
                raise
            except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
                raise InputError(
                    f"a setting is missing or wrong ({brief(error)}). {_HINT}"
                ) from error

    def take_statistics(self, encoder: EncoderSource) -> Statistics:
        """The features' statistics. Those that lay among the weights are taken out of `params`."""
        if self.description["format_version"] == 1:
            return version_1.statistics(self.description, self.params, encoder)
        return self.description["learned"] | self.params.pop(_STATISTICS, {})

    def imports(self, trust_code: bool) -> Imports:
        """A context in which the method can be built and run: for a user's, on its saved code."""
        name, code = self.description["method"], self.folder / _CODE
        if not outside.is_outside(name):
            return contextlib.nullcontext
        if trust_code is not True:
            raise InputError(
                f"its method {name!r} is not part of seg_jax, so loading it runs Python code. If "
                "you trust its author, pass --trust_code, or trust_code=True."
            )
        for file, digest in self.description["code"].items():
            if not (code / file).is_file() or storage.file_digest(code / file) != digest:
                raise InputError(f"{code / file} is missing or has changed. {_HINT}")
        return SavedCode(code).importable


@dataclasses.dataclass(frozen=True)
class Model:
    """All that prediction needs.

    Attributes:
        splitter: The one that it was trained with.
        tuned: Whether its encoder was fine-tuned beforehand, and so exists nowhere else.
        imports: A context in which any code that came with it can be imported.
    """

    method: BuiltMethod
    params: Tree
    cutting: Cutting
    splitter: str
    tuned: bool = False
    imports: Imports = contextlib.nullcontext

    @functools.cached_property
    def _on_devices(self) -> Tree:
        return parallel.replicate(self.params)

    def outputs(self, documents: Sequence[Document], inputs: Any = None) -> list[Output]:
        """Each document's output. Pass `inputs` if the system has already prepared them."""
        system = self.method.system
        with self.imports():
            if inputs is None:
                system.check(documents)
                inputs = system.prepare(Sentences(documents))
            return system.predict(self._on_devices, inputs)

    def predict(self, documents: Sequence[Document], inputs: Any = None) -> list[Prediction]:
        """Each document's segments, from its `outputs`."""
        outputs = zip(documents, self.outputs(documents, inputs), strict=True)
        return [self.cutting.decode(document, output) for document, output in outputs]

    def save(self, target: Path) -> None:
        method, params = self.method, dict(jax.device_get(self.params))
        encoder, statistics = method.encoder.record(), method.system.statistics
        params[_STATISTICS] = {k: v for k, v in statistics.items() if isinstance(v, np.ndarray)}
        with storage.atomic_folder(target) as folder:
            trained = params.pop("encoder") if method.system.trains_encoder else None
            if self.tuned or trained:
                pretrained.copy(method.encoder.folder, folder / _ENCODER, trained)
                sha256 = files.digest(folder / _ENCODER)
                encoder |= {"name": _ENCODER, "revision": "", "sha256": sha256, "bundled": True}
            tensors = {
                k: v.copy("C") for k, v in traverse_util.flatten_dict(params, sep="/").items()
            }
            (folder / _WEIGHTS).write_bytes(safetensors.numpy.save(tensors))
            for file, code in method.code.items():
                with storage.atomic_writer(folder / _CODE / file) as copy:
                    copy.write(code)
            description = {
                "method": method.name,
                "model": method.options,
                "encoder": encoder,
                "threshold": self.cutting.threshold,
                "decoder": self.cutting.decoder,
                "splitter": self.splitter,
                "weights_sha256": storage.file_digest(folder / _WEIGHTS),
                "code": {file: storage.file_digest(folder / _CODE / file) for file in method.code},
                "learned": {k: v for k, v in statistics.items() if k not in params[_STATISTICS]},
            }
            storage.write_json(folder / _DESCRIPTION, description, FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path, *, trust_code: bool = False, vectors: Path | None = None) -> Self:
        """The model in a folder. `vectors` replaces the user's file that it was trained on."""
        saved = ModelFiles(folder)
        description, params = saved.description, saved.params
        compilation.use_cache()
        with saved.refusing_bad_settings():
            record = description["encoder"]
            if vectors and not record.get("vectors"):
                raise InputError(
                    "the model was not trained on encoder.vectors. Leave out --vectors."
                )
            record |= {"vectors": str(vectors)} if vectors else {}
            imports = saved.imports(trust_code)
            with imports():
                method = build_method(description)
            if changed := method.encoder.changed_file(record):
                raise InputError(
                    f"the files of {changed} are not those that the model was trained with. "
                    "Restore them, or write here the path that they have moved to."
                )
            method.system.statistics = saved.take_statistics(method.encoder)
            threshold, splitter = description["threshold"], description["splitter"]
            with imports():
                problem = shape_difference(method.system.shapes(), params)
            if problem or not 0 <= threshold <= 1 or type(splitter) is not str:
                problem = problem or "the threshold or the splitter is wrong"
                raise InputError(f"its settings do not fit the model: {problem}. {_HINT}")
            cutting = Cutting(threshold, description.get("decoder", "threshold"))
        if method.system.trains_encoder:
            params["encoder"] = method.encoder.layers.params
        return cls(method, params, cutting, splitter, record.get("bundled", False), imports)
