"""The model in the package, which must go on opening, and giving what it gave."""

import json
import re

import pytest

import seg_jax
from seg_jax import evaluate
from seg_jax.data.splits import SAMPLE
from seg_jax.inference.saved_model import SHIPPED, Model
from tests import commands


def test_it_is_under_ten_megabytes():
    assert 0 < sum(path.stat().st_size for path in SHIPPED.iterdir()) < 10**7


@pytest.mark.hub
def test_it_gets_the_checks_that_any_model_gets(monkeypatch):
    assert Model.load(SHIPPED).method.name == "general"
    monkeypatch.setattr("seg_jax.models.general.pair_cosines", lambda vectors, _: vectors[..., :6])
    with pytest.raises(seg_jax.InputError, match="do not fit the model"):
        Model.load(SHIPPED)


@pytest.mark.hub
def test_evaluate_scores_it_by_default_and_it_beats_no_boundaries(capsys):
    evaluate.evaluate(evaluate.parse([f"--data={SAMPLE / 'test'}"]))
    ours, baseline = re.findall(
        r"(?m)^(?:general|no boundaries) +([\d.]+)", capsys.readouterr().out
    )
    assert float(ours) < 0.7 * float(baseline)


def test_it_was_trained_with_the_committed_settings():
    saved = json.loads((SHIPPED / "model.json").read_text("utf-8"))
    assert saved["model"] == seg_jax.load_config("configs/general.py").model.to_dict()


@pytest.mark.hub
@pytest.mark.parametrize(("corpus", "most"), [("wikipedia_en/test.jsonl.xz", 29.5), ("wiki50", 27)])
def test_it_scores_what_its_card_says(corpus, most, real_data, capsys):
    evaluate.evaluate(evaluate.parse([f"--data={real_data / corpus}", "--json"]))
    pk = 100 * json.loads(capsys.readouterr().out)["pk"]
    assert pk <= most
    assert f"| **{pk:.1f}** |" in (commands.ROOT / "docs/model.md").read_text("utf-8")


@pytest.mark.hub
def test_the_readmes_example_finds_the_three_subjects(capsys, monkeypatch):
    monkeypatch.chdir(commands.ROOT)
    page = (commands.ROOT / "README.md").read_text("utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[0], {})
    openings = re.findall(r"(?m)^\d+ \d+ (\w+ \w+)", capsys.readouterr().out)
    assert openings == ["Sourdough begins", "The first", "Honey bees"]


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
