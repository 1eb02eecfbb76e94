"""Loads a config file, and applies overrides to it."""

import ast
import inspect
import os
import runpy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import ConfigDict

from seg_jax.config import scripts
from seg_jax.config.fields import check_field, flatten
from seg_jax.errors import InputError


def _run(path: Path, presets: list[str]) -> ConfigDict:
    with scripts.running(path, "config"):
        get_config = runpy.run_path(str(path)).get("get_config")
        if get_config and presets and not inspect.signature(get_config).parameters:
            raise InputError(f"{path} has no presets. Leave out ':{presets[0]}'.")
        config = get_config and get_config(*presets)
    if not isinstance(config, ConfigDict):
        raise InputError(f"{path} is not a config: it needs a get_config() that returns one.")
    return config.lock()


def _parse_paths(text: str) -> tuple[str, ...]:
    if text.startswith(("(", "[")):
        value = ast.literal_eval(text)
        return (value,) if isinstance(value, str) else tuple(map(os.fspath, value))
    return tuple(filter(None, map(str.strip, text.split(","))))


_PARSERS: dict[type, tuple[Any, str]] = {
    bool: (flags.BooleanParser().parse, "true or false"),
    int: (int, "a whole number"),
    float: (float, "a number"),
    tuple: (_parse_paths, "paths with commas between them"),
}


def load_config(
    path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None
) -> ConfigDict:
    """Loads a config, as `--config` does.

    Args:
        path: A Python file with a `get_config()`. Anything after `.py:` is passed to it. Where
            `configs/NAME.py` does not exist, the installed copy is used.
        overrides: New values by dotted field, such as `{"train.epochs": 3}`. Text is parsed as it
            would be on the command line.
    """
    name, colon, preset = os.fspath(path).partition(".py:")
    file = scripts.find(Path(f"{name}.py" if colon else name).expanduser(), "config", "configs")
    config = _run(file, [preset] if colon else [])
    current = flatten(config)
    for field, value in (overrides or {}).items():
        check_field(field, current)
        parse, expected = _PARSERS.get(type(current[field]), (str, "text"))
        if getattr(value, "shape", None) == ():  # A NumPy scalar, as from a grid of values.
            value = value.item()
        try:
            parsed = parse(str(value)) if isinstance(value, str | os.PathLike) else value
            config.update_from_flattened_dict({field: parsed})
        except (ValueError, TypeError, SyntaxError) as error:
            raise InputError(f"{field} is {value!r}, but must be {expected}.") from error
    return config
