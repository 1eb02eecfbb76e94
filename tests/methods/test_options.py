import pytest

from seg_jax import InputError, default_config, load_config
from seg_jax.config.fields import resolve
from seg_jax.methods import Method, option
from seg_jax.methods.table import METHODS


class Base(Method):
    rate: float = option(1, at_least=0, below=2)
    sizes: tuple = (1, 2)
    kind: str = option("a", choices=("a", "b"))

    def build(self, encoder):
        raise NotImplementedError


class Child(Base):
    rate = 0
    flag: bool = False


def test_a_subclass_keeps_the_types_and_ranges_and_changes_the_defaults():
    assert vars(Child()) == {"rate": 0.0, "sizes": (1, 2), "kind": "a", "flag": False}
    assert (Base().rate, Child(rate=0.5).rate) == (1, 0.5)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rate": 2}, "model.rate is 2.0, but must be at least 0 and less than 2"),
        ({"rate": "1"}, "must be a number"),
        ({"kind": "c"}, "one of: a, b"),
        ({"flag": "no"}, "true or false"),
        ({"rat": 1}, "Did you mean model.rate"),
    ],
)
def test_a_wrong_value_is_refused_with_its_range(values, message):
    with pytest.raises(InputError, match=message):
        Child(**values)


@pytest.mark.parametrize("name", METHODS)
def test_every_option_reaches_the_config_and_its_file(name):
    defaults = {key: declared.default for key, declared in METHODS[name].options.items()}
    assert default_config(name).model.to_dict() == defaults
    as_flags = {f"model.{key}": str(value) for key, value in defaults.items()}
    assert resolve(load_config(f"configs/{name}.py", as_flags)).model.to_dict() == defaults
