"""The pooling and normalising that a sentence-transformers model names in its own files."""

from pathlib import Path
from typing import Any

from seg_jax.errors import InputError, brief, located
from seg_jax.text.files import parse_json, read_text

PUBLISHED = "sentence_transformers"
"""The `encoder.pooling` that asks for it."""

_POOLINGS = {"mean": "mean", "max": "max", "cls": "first"}
_OLDER_NAMES = {"mean_tokens": "mean", "max_tokens": "max", "cls_token": "cls"}
_HINT = "Set encoder.pooling to mean, max or first."


def _read(path: Path) -> Any:
    with located(path):
        if not path.is_file():
            raise InputError(
                f"it is missing, as in any model not of sentence-transformers. {_HINT}"
            )
        return parse_json(read_text(path), _HINT)


def _modes(config: dict[str, Any]) -> list[str]:
    if mode := config.get("pooling_mode"):
        return [mode] if isinstance(mode, str) else mode
    flags = [key.partition("pooling_mode_")[2] for key, is_on in config.items() if is_on is True]
    return [_OLDER_NAMES.get(flag, flag) for flag in flags if flag]


def read_pooling(folder: Path, has_prefix: bool) -> tuple[str, bool]:
    """Our name for the model's pooling, and whether it scales its vectors to length 1."""
    path = folder / "modules.json"
    try:
        modules = _read(path)
        kinds = [module["type"].rpartition(".")[2] for module in modules]
        if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
            raise InputError(
                f"{path} lists {', '.join(kinds)}, but only Pooling and Normalize may follow the "
                f"Transformer. {_HINT}"
            )
        path = folder / modules[1]["path"] / "config.json"
        config = _read(path)
        if len(modes := _modes(config)) != 1 or modes[0] not in _POOLINGS:
            raise InputError(f"{path} pools by {modes}, which seg_jax does not. {_HINT}")
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged ({brief(error)}). {_HINT}") from error
    if has_prefix and not config.get("include_prompt", True):
        raise InputError(f"{path} leaves a prefix out of the pooling, and seg_jax can't. {_HINT}")
    return _POOLINGS[modes[0]], "Normalize" in kinds
