"""A bucket's address in place of a path is refused, and no folder is made of it."""

import pytest

import seg_jax
from seg_jax import storage
from tests import commands

WITHOUT_JAX = "import sys; sys.modules['jax'] = None; from seg_jax.cli import main; main()"


@pytest.mark.parametrize(
    ("command", "cache"),
    [
        ("train --config=configs/bilstm.py --workdir=gs://b/r", "cache"),
        ("train --config=configs/bilstm.py", "gs://b/r"),
        ("train --config=configs/bilstm.py --config.data.path=gs://b/r", "cache"),
        ("train --config=configs/bilstm.py --config.encoder.name=gs://b/r", "cache"),
        ("sweep --sweep=launch/smoke.py --workdir=gs://b/r", "cache"),
        ("sweep --sweep=launch/smoke.py", "gs://b/r"),
        ("report --workdir=gs://b/r", "cache"),
        ("segment --model=gs://b/r notes.txt", "cache"),
    ],
)
def test_a_command_refuses_a_url_before_it_imports_jax(command, cache, tmp_path):
    done = commands.run("-c", WITHOUT_JAX, *command.split(), cwd=tmp_path, SEG_JAX_CACHE=cache)
    assert done.returncode != 0
    (line,) = done.stderr.splitlines()
    assert "is the URL gs://b/r, but must be on a disk. On Cloud TPU" in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("url", ["gs://b/r", "S3://b/r", "file:///r"])
def test_the_functions_refuse_a_url_even_as_a_path(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = seg_jax.load_config("configs/no_boundaries.py")
    for given in (url, type(tmp_path)(url)):
        with pytest.raises(seg_jax.InputError, match="The workdir is the URL"):
            seg_jax.train_and_evaluate(config, given)
        for function in (seg_jax.write_report, seg_jax.load):
            with pytest.raises(seg_jax.InputError, match="is the URL"):
                function(given)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("path", ["C:/runs", "runs/12:30/a", "run:1", "./gs:/b"])
def test_other_colons_are_no_url(path):
    assert str(storage.local_path(path, "it")) == path.removeprefix("./")
