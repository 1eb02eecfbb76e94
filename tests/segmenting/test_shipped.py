"""The model in the package, which must go on opening, and giving what it gave."""

import json
import re
import shutil

import pytest

import seg_jax
from seg_jax import evaluate
from seg_jax.data.splits import SAMPLE
from seg_jax.inference.saved_model import SHIPPED, Model
from tests import commands


def test_it_is_under_ten_megabytes():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.iterdir()) < 10**7


@pytest.mark.hub
def test_a_copy_passes_the_checks_that_any_model_gets(tmp_path):
    assert Model.load(shutil.copytree(SHIPPED, tmp_path / "model")).name == "fast"


@pytest.mark.hub
def test_evaluate_scores_it_by_default_and_it_beats_no_boundaries(capsys):
    evaluate.evaluate(evaluate.parse([f"--data={SAMPLE / 'test'}"]))
    ours, baseline = re.findall(r"(?m)^(?:fast|no boundaries) +([\d.]+)", capsys.readouterr().out)
    assert float(ours) < 0.7 * float(baseline)


@pytest.mark.hub
def test_the_manuals_example_runs(capsys):
    page = (commands.ROOT / "docs/segmenting.md").read_text("utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[0], {})
    assert re.findall(r"(?m)^\d+ \d+", capsys.readouterr().out) == ["0 45", "45 79"]


@pytest.mark.hub
def test_the_command_agrees_with_python_and_imports_no_slow_library():
    script = (
        "import sys; sys.modules.update(nltk=None, transformers=None, sklearn=None, orbax=None);"
        "from seg_jax.cli import main; main()"
    )
    path = SAMPLE / "test/jorvath.md"
    done = commands.run("-c", script, "segment", "--format=json", "--num_segments=5", path)
    assert not done.stderr
    expected = seg_jax.load().segment(path.read_text("utf-8"), num_segments=5)
    assert [s["text"] for s in json.loads(done.stdout)["segments"]] == [s.text for s in expected]
    assert len(expected) == 5
