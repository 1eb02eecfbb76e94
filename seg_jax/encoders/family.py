"""What ties one of our encoder modules to the models that transformers saves."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any


@dataclasses.dataclass(frozen=True)
class Family:
    """A kind of encoder.

    Attributes:
        module: Its Flax module.
        settings: Gives the module's fields, from transformers' config. It refuses a variant that
            the module does not compute.
        weights: The checkpoint's name for each part of the module. Those under `layers/` have a
            `{}` for the layer's number, or are a function of that and the number of layers.
        separators: How many separator tokens stand between the two sentences of a pair.
    """

    module: type
    settings: Callable[[Any], dict[str, Any]]
    weights: Mapping[str, str | Callable[[int, int], str]]
    separators: int = 1

    def keys(self, path: str, layers: int) -> list[str]:
        """The checkpoint's keys for one of our parameters: one for each layer, if it is stacked."""
        owner, leaf = path.rsplit("/", 1)
        name, ending = self.weights[owner], ".bias" if leaf == "bias" else ".weight"
        numbers = range(layers if owner.startswith("layers/") else 1)
        return [(name(n, layers) if callable(name) else name.format(n)) + ending for n in numbers]


def read_fields(config: Any, names: Mapping[str, str]) -> dict[str, Any]:
    """A module's fields, from the name that each has in transformers' config."""
    return {field: getattr(config, name) for field, name in names.items()}
