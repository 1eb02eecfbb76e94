"""What a row is called: its method, and the fields that tell it from that method's other rows."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from seg_jax.config.fields import PATH_FIELDS

Fields = Mapping[str, Any]

TITLES = {
    "no_boundaries": "No boundaries",
    "texttiling": "TextTiling",
    "topictiling": "TopicTiling",
    "textseg": "TextSeg",
    "sector": "SECTOR",
    "bilstm_bert": "BiLSTM+BERT",
    "transformer2": "Transformer²",
    "cross_segment": "Cross-segment BERT",
    "pairseg": "PairSeg",
    "bilstm": "BiLSTM",
    "transformer": "Transformer",
    "local_transformer": "Local Transformer",
    "dot_bilstm": "Dot-BiLSTM",
    "fast": "seg_jax fast",
    "best": "seg_jax best",
    "general": "seg_jax general",
}


def _last_parts(paths: str | tuple[str, ...]) -> str:
    return "+".join(PurePath(path).name for path in ([paths] if isinstance(paths, str) else paths))


def _phrase(field: str, value: Any, values: Collection[Any]) -> str:
    if field == "encoder.finetune.epochs" and 0 in values and len(values) == 2:
        return "tuned" if value else "frozen"
    if field == "model.tasks":
        return value.upper()
    if field in PATH_FIELDS and len(set(map(_last_parts, values))) == len(values):
        value = _last_parts(value) or "none"
    return value if field == "encoder.name" else f"{field.removeprefix('model.')}={value}"


def differences(fields: Fields, among: Sequence[Fields]) -> list[str]:
    """A phrase for each field that is not the same in all of `among`."""
    values = {field: {other.get(field, "") for other in among} for field in sorted(fields)}
    return [_phrase(field, fields[field], seen) for field, seen in values.items() if len(seen) > 1]


def name(fields: Fields, among: Sequence[Fields]) -> str:
    method: str = fields["method"]
    siblings = [other for other in among if other["method"] == method]
    return ", ".join([TITLES.get(method, method), *differences(fields, siblings)])
