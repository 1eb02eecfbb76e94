from tests import commands

SCRIPT = """
import jax
from seg_jax import compilation
jax.jit(abs)(-1.0)
compilation.use_cache()
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
jax.monitoring.register_event_listener(lambda event, **_: print(event))
jax.jit(lambda x: x * 3)(1.0)
"""


def test_a_second_process_finds_what_the_first_compiled(empty_cache, monkeypatch):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    first, second = (commands.run("-c", SCRIPT) for _ in range(2))
    assert "cache_misses" in first.stdout, first.stderr
    assert "cache_hits" in second.stdout
    assert "cache_misses" not in second.stdout
    assert not second.stderr
    assert list((empty_cache / "compiled").iterdir())
