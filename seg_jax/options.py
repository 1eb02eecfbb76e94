"""A setting's default, its type and its range. The config's fields and a method's are all such."""

import dataclasses
import difflib
import math
import numbers
import operator
from collections.abc import Collection
from typing import Any

from seg_jax.errors import InputError, check_choice

KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    tuple: "a list of values like its default's, with commas between them",
}

SHIPPED_NAME = "shipped"
"""What a config calls the shipped model."""

_BOUNDS = {
    "at_least": (operator.ge, "at least"),
    "above": (operator.gt, "more than"),
    "at_most": (operator.le, "at most"),
    "below": (operator.lt, "less than"),
}


@dataclasses.dataclass(frozen=True)
class Option:
    """What `option` returns. Its type is that of its default.

    With `takes_shipped`, its paths are those of models, and `SHIPPED_NAME` is none.
    """

    default: Any
    at_least: float | None = None
    above: float | None = None
    at_most: float | None = None
    below: float | None = None
    choices: Collection[Any] | None = None
    path: bool = False
    takes_shipped: bool = False

    def checked(self, field: str, value: Any) -> Any:
        """The value in this option's type. One of another type or out of range is refused."""
        kind = type(self.default)
        accepted: Any = {int: numbers.Integral, float: numbers.Real, tuple: list | tuple}
        if isinstance(value, int) and abs(value) >= 2**63:
            raise InputError(f"{field} is past the limit of 2**63. Lower it.")
        is_of_kind = isinstance(value, accepted.get(kind, kind)) and not isinstance(value, bool)
        if not (value in (True, False) if kind is bool else is_of_kind):
            raise InputError(f"{field} is {value!r}, but must be {KINDS[kind]}.")
        value = kind(value)
        if kind is tuple and len({type(part) for part in self.default}) == 1:
            value = tuple(Option(self.default[0]).checked(f"A value in {field}", p) for p in value)
        parts = value if kind is tuple else (value,)
        for part in parts if self.choices else ():
            check_choice(field, str(part), list(map(str, self.choices or ())))
        bounds = [(*_BOUNDS[name], b) for name in _BOUNDS if (b := getattr(self, name)) is not None]
        if not all(holds(part, bound) for part in parts for holds, _, bound in bounds):
            expected = " and ".join(f"{words} {bound}" for _, words, bound in bounds)
            raise InputError(f"{field} is {value!r}, but must be {expected}.")
        if kind is float and not math.isfinite(value):
            raise InputError(f"{field} is {value!r}, but must be finite.")
        return value


def option(
    default: Any,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    choices: Collection[Any] | None = None,
    path: bool = False,
) -> Any:
    """Declares an option of a method, which becomes a field of the config's `model` section.

    Args:
        default: A bool, an int, a float, a str, or a tuple of those.
        at_least: The lowest value allowed. `above`, `at_most` and `below` are the other bounds.
        choices: The only values allowed. These and the bounds hold for each part of a tuple.
        path: Whether it names a file, and so is made absolute, and may differ between hosts.
    """
    return Option(default, at_least, above, at_most, below, choices, path)


def check_field(field: str, valid: Collection[str]) -> None:
    """Refuses a misspelt field, and names the nearest real one."""
    if field in valid:
        return
    near = sorted((name for name in valid if name.endswith(f".{field}")), key=len)
    near += difflib.get_close_matches(field, valid, n=1, cutoff=0.8)
    hint = f"Did you mean {near[0]}?" if near else f"The fields are: {', '.join(valid) or 'none'}."
    raise InputError(f"The config has no field {field}. {hint}")
