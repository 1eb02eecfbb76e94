"""Loads a config file, and applies overrides to it."""

import ast
import inspect
import os
import runpy
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import ConfigDict

from seg_jax.config.fields import check_field, flatten
from seg_jax.errors import InputError, brief

_PACKAGE = Path(__file__).parents[1]
# A wheel has the configs inside the package, and a clone has them beside it.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def _find(path: Path) -> Path:
    if path.is_file():
        return path
    if path.parent == Path("configs") and (SHIPPED / path.name).is_file():
        return SHIPPED / path.name
    names = ", ".join(f"configs/{file.name}" for file in sorted(SHIPPED.glob("*.py")))
    raise InputError(f"There is no config {path}. Name a file of your own, or one of: {names}.")


def _run(path: Path, presets: list[str]) -> ConfigDict:
    try:
        get_config = runpy.run_path(str(path)).get("get_config")
        if get_config and presets and not inspect.signature(get_config).parameters:
            raise InputError(f"{path} has no presets. Leave out ':{presets[0]}'.")
        config = get_config and get_config(*presets)
    except InputError:
        raise
    except Exception as error:  # The file is the user's own code.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        place = f"{path}{lines[-1] if lines else ''}"
        raise InputError(f"{place}: {brief(error)}. Mend the config.") from error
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
    file = _find(Path(f"{name}.py" if colon else name).expanduser())
    config = _run(file, [preset] if colon else [])
    current = flatten(config)
    for field, value in (overrides or {}).items():
        check_field(field, current)
        parse, expected = _PARSERS.get(type(current[field]), (str, "text"))
        try:
            parsed = parse(str(value)) if isinstance(value, str | os.PathLike) else value
            config.update_from_flattened_dict({field: parsed})
        except (ValueError, TypeError, SyntaxError) as error:
            raise InputError(f"{field} is {value!r}, but must be {expected}.") from error
    return config
