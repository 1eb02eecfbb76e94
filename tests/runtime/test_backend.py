import jax
import pytest

from seg_jax import InputError
from seg_jax.runtime import backend
from tests import commands

ON_JAX = commands.ROOT / "models/english_wikipedia"
NO_PLUGIN = "Error: This job is for a GPU, but JAX's CUDA plugin is not installed."


@pytest.mark.skipif(backend._has_cuda_plugin(), reason="needs a JAX without its CUDA plugin")
@pytest.mark.parametrize(
    "start",
    [
        ("-m", "seg_jax.main", "--config=configs/no_boundaries.py"),
        ("-m", "seg_jax.segment", f"--model={ON_JAX}", commands.ROOT / "docs/notes.txt"),
        ("-c", "from seg_jax.sweeps import worker; worker.run('{}', 'run')"),  # As under Slurm.
    ],
)
def test_a_gpu_job_without_the_plugin_says_so_in_one_line(start, tmp_path):
    done = commands.run(*start, cwd=tmp_path, JAX_PLATFORMS="cuda", HF_HUB_OFFLINE="1")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, line[: len(NO_PLUGIN)]) == (1, NO_PLUGIN)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("plugin", "error", "message"),
    [
        (False, RuntimeError("Unable to initialize backend 'cuda'"), "plugin is not installed"),
        (True, AssertionError(), "JAX sees none"),
        (True, RuntimeError("The driver is too old.\nMore."), r"start \(The driver is too old\)"),
    ],
)
def test_each_way_to_lack_a_gpu_is_named(plugin, error, message, monkeypatch):
    def fail():
        raise error

    monkeypatch.setattr(jax, "devices", fail)
    monkeypatch.setattr(backend, "_has_cuda_plugin", lambda: plugin)
    before = jax.config.values["jax_platforms"]
    jax.config.update("jax_platforms", "cuda")
    try:
        with pytest.raises(InputError, match=message):
            backend.start()
    finally:
        jax.config.update("jax_platforms", before)
