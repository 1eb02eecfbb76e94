"""A config as a flat table of dotted fields, and the values that each field may take."""

import difflib
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ml_collections import ConfigDict

from seg_jax import storage
from seg_jax.config.defaults import WIKISECTION_CORPORA, default_config
from seg_jax.errors import InputError, check_choice

PATH_FIELDS = ("data.path", "data.extra_train", "encoder.name", "model.word_vectors")
"""Those that may name files, and so differ between hosts."""

# A number whose field is not listed here must be more than 0.
_Rule = tuple[Callable[[Any], bool], str]
_POSITIVE: _Rule = (lambda value: 0 < value < math.inf, "more than 0")
_COUNT: _Rule = (lambda value: 0 <= value < 2**31, "from 0 to 2147483647")
_SHARE: _Rule = (lambda value: 0 < value <= 1, "more than 0 and at most 1")
_FRACTION: _Rule = (lambda value: 0 <= value < 1, "at least 0 and less than 1")
_WEIGHT: _Rule = (lambda value: 0 <= value < math.inf, "at least 0")
_RULES: dict[str, _Rule] = {
    "seed": _COUNT,
    "data.max_documents": _COUNT,
    "data.max_train_documents": _COUNT,
    "data.max_validation_documents": _COUNT,
    "data.wiki727k.max_level": _COUNT,
    "encoder.finetune.epochs": _COUNT,
    "encoder.finetune.seed": _COUNT,
    "encoder.finetune.same_cosine": _SHARE,
    "model.coherence_weight": _FRACTION,
    "model.context": (lambda value: value > 0 and value % 2 == 0, "even, with half on each side"),
    "model.dropped_components": (lambda value: 0 <= value < 16, "from 0 to 15"),
    "model.dropout": _FRACTION,
    "model.heading_weight": _WEIGHT,
    "model.keep_non_boundaries": _SHARE,
    "model.length_prior": _FRACTION,
    "model.shuffle": (lambda value: 0 <= value <= 1, "from 0 to 1"),
    "model.stop_share": _SHARE,
    "model.token_dropout": _FRACTION,
    "model.topic_weight": _WEIGHT,
    "train.warmup_epochs": _COUNT,
}


def check_number(field: str, value: Any) -> None:
    """Refuses a number outside its field's range."""
    holds, expected = _RULES.get(field, _POSITIVE)
    if type(value) in (int, float) and not holds(value):
        raise InputError(f"{field} is {value!r}, but must be {expected}.")


def flatten(tree: Mapping[str, Any] | ConfigDict, prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": [1]}} becomes {"a.b": (1,)}."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, Mapping | ConfigDict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = tuple(value) if isinstance(value, list) else value
    return flat


def check_field(field: str, valid: Collection[str]) -> None:
    """Refuses a misspelt field, and names the nearest real one."""
    if field in valid:
        return
    near = sorted((name for name in valid if name.endswith(f".{field}")), key=len)
    near += difflib.get_close_matches(field, valid, n=1, cutoff=0.8)
    hint = f"Did you mean {near[0]}?" if near else f"The fields are: {', '.join(valid) or 'none'}."
    raise InputError(f"The config has no field {field}. {hint}")


def resolve(config: ConfigDict) -> ConfigDict:
    """A checked copy of a config, with absolute paths, so that it means the same anywhere."""
    given = flatten(config)
    if "method" not in given:
        raise InputError("The config names no method. Start it from seg_jax.default_config().")
    resolved = default_config(config.method, **config.get("model", {}))
    valid = flatten(resolved)
    for field, value in given.items():
        check_field(field, valid)
        try:
            if value is None:  # A ConfigDict lets None into a field of any type.
                raise TypeError
            resolved.update_from_flattened_dict({field: value})
        except TypeError as error:
            kind = type(valid[field]).__name__
            raise InputError(f"{field} is {value!r}, but must be of type {kind}.") from error
        check_number(field, value)
    check_choice("data.name", resolved.data.name, ("sample", *WIKISECTION_CORPORA))

    def absolute(path: str, field: str) -> str:
        return str(storage.local_path(path, field).resolve())

    data, encoder = resolved.data, resolved.encoder
    data.path = data.path and absolute(data.path, "data.path")
    data.extra_train = tuple(absolute(path, "data.extra_train") for path in data.extra_train)
    if resolved.model.get("word_vectors"):
        resolved.model.word_vectors = absolute(resolved.model.word_vectors, "model.word_vectors")
    if encoder.name and storage.local_path(encoder.name, "encoder.name").is_dir():
        encoder.name = absolute(encoder.name, "encoder.name")
    return resolved
