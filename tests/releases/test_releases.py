"""The two promises: today's code with each release's interface, and with what it stored."""

import csv
import json
import re
import tarfile
from pathlib import Path

import numpy as np
import pytest

import seg_jax
from seg_jax.config.fields import flatten, resolve
from seg_jax.data.splits import load_splits
from seg_jax.inference.saved_model import Model
from seg_jax.methods.table import build_method
from tests import commands, tiny
from tests.releases import freeze

ARCHIVES = {path.name.split(".")[0]: path for path in Path(__file__).parent.glob("*.tar.xz")}


def models_in(commit):
    with tarfile.open(ARCHIVES[commit]) as archive:
        return re.findall(r"^\./models/([^/\n]+)$", "\n".join(archive.getnames()), re.M)


@pytest.fixture(params=sorted(ARCHIVES))
def commit(request):
    return request.param


@pytest.fixture
def stored(commit, tmp_path):
    """The release's archive, unpacked as if its runs had been made there."""
    folder = tmp_path.resolve() / "stored"
    with tarfile.open(ARCHIVES[commit]) as archive:
        archive.extractall(folder, filter="data")
    freeze.replace_in_records(folder, freeze.ROOT_MARK, str(folder))
    return folder


@pytest.fixture
def interface(stored):
    return json.loads((stored / "interface.json").read_text())


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def config_of(workdir):
    """As the user's own command gives it: the config file, with the run's fields as overrides."""
    fields = flatten(json.loads((workdir / "run.json").read_text())["config"])
    return seg_jax.load_config(f"configs/{fields['method']}.py", fields)


def assert_has_the_rows(path, released):
    """Later releases may add columns."""
    rows, expected = (list(csv.DictReader(t.splitlines())) for t in (path.read_text(), released))
    assert len(expected) > 1
    for row, old in zip(rows, expected, strict=True):
        for column in old.keys() - {"format_version"}:
            if re.fullmatch(r"0\.\d+", old[column]):
                assert float(row[column]) == pytest.approx(float(old[column])), column
            else:
                assert row[column] == old[column], column


@pytest.mark.parametrize(
    ("commit", "name"),
    [(commit, name) for commit in sorted(ARCHIVES) for name in models_in(commit)],
)
def test_a_model_repeats_its_predictions_and_its_segments(stored, name):
    documents = load_splits(config_of(stored / "runs/finished").data)["test"]
    predictions = Model.load(stored / "models" / name).predict(documents)
    for prediction, old in zip(predictions, lines(stored / f"answers/{name}.jsonl"), strict=True):
        np.testing.assert_allclose(prediction.probabilities, old["probabilities"], atol=1e-4)
        assert list(prediction.predicted) == old["predicted"]
        assert prediction.predicted_topics == old.get("predicted_topics")

    text = freeze.TEXT.replace(". ", ".\n")
    segments = seg_jax.load(stored / "models" / name).segment(text, unit="line")
    expected = json.loads((stored / f"answers/{name}.json").read_text())
    for segment, old in zip(segments, expected, strict=True):
        assert {key: getattr(segment, key) for key in old} == pytest.approx(old, abs=1e-4)


@pytest.mark.parametrize("name", freeze.HALF_FINISHED)
def test_a_half_finished_run_goes_on_as_it_would_have(stored, name, empty_cache):
    workdir = stored / "runs" / name
    before, expected = lines(workdir / "metrics.jsonl"), lines(stored / f"answers/{name}.jsonl")
    assert seg_jax.train_and_evaluate(config_of(workdir), workdir)["epochs"] == 4
    after = lines(workdir / "metrics.jsonl")
    # A rerun epoch would have taken another time.
    assert [epoch["seconds"] for epoch in after[:2]] == [epoch["seconds"] for epoch in before]
    for key in ("loss", "validation_pk"):
        np.testing.assert_allclose([e[key] for e in after], [e[key] for e in expected], rtol=1e-4)
    assert not (empty_cache / "encoders").exists()


def test_a_finished_run_is_returned_reported_and_trained_on(stored):
    workdir = stored / "runs/finished"
    config, old = config_of(workdir), json.loads((workdir / "results.json").read_text())
    results = seg_jax.train_and_evaluate(config, workdir)
    assert {key: results[key] for key in old} == old
    page = seg_jax.write_report(workdir).read_text("utf-8")
    assert_has_the_rows(workdir / "results.csv", (stored / "answers/finished.csv").read_text())
    assert lines(stored / "corpus/test.jsonl")[0]["sections"][0]["text"].split("\n")[0] in page

    before = lines(workdir / "metrics.jsonl")
    config.train.epochs += 1
    assert seg_jax.train_and_evaluate(config, workdir)["epochs"] == len(before) + 1
    assert lines(workdir / "metrics.jsonl")[0]["seconds"] == before[0]["seconds"]


def test_a_sweep_runs_only_its_unfinished_trial_and_repeats_its_table(stored):
    released = (stored / "sweep/results.csv").read_text()
    (stored / "sweep/results.csv").unlink()
    min(stored.glob("sweep/trials/bilstm*/results.json")).unlink()
    done = commands.run("-m", "seg_jax.sweep", *freeze.sweep_flags(stored))
    assert done.returncode == 0, done.stderr
    assert "2 of 3 trials have finished" in done.stderr
    (log,) = stored.glob("sweep/logs/*")
    assert "Resuming after epoch 3" in log.read_text()
    assert_has_the_rows(stored / "sweep/results.csv", released)


def test_every_config_field_is_still_accepted(interface):
    for path, fields in interface["configs"].items():
        resolve(config := seg_jax.load_config(path, fields))
        assert json.loads(json.dumps(flatten(config))).items() >= fields.items(), path


def test_every_option_of_a_method_is_still_accepted(interface, stored):
    for method, options in interface["model_fields"].items():
        config = seg_jax.default_config(method, **options)
        config.encoder.name = str(stored / "encoder")
        if "heads" in options:
            config.model.heads = 2  # The default does not divide the tiny encoder's width.
        built = build_method(resolve(config).to_dict())
        assert built.options.items() >= config.model.to_dict().items()


def test_every_argument_keeps_its_place_and_its_default(interface):
    pytest.importorskip("langchain_text_splitters")
    pytest.importorskip("llama_index.core")
    for name, released in interface["signatures"].items():
        current = freeze.parameters_of(freeze.public_callables()[name])
        # Flax puts these two after a module's own fields, and they are passed by name.
        named = [p for p in released if p[0] not in ("parent", "name") or "Flax" not in name]
        positional = [p for p in named if p[1] == "POSITIONAL_OR_KEYWORD"]
        assert current[: len(positional)] == positional, name
        assert [p for p in named if p[1] == "KEYWORD_ONLY" and p not in current] == [], name


def test_the_program_of_a_release_leaves_out_no_name_argument_or_flag(commit, interface):
    program = Path(__file__).with_name(f"program_{commit}.py").read_text()
    wanted = [flag for flags in interface["flags"].values() for flag in flags]
    for name, parameters in interface["signatures"].items():
        wanted += [name, *(f"{p}=" for p, kind, _ in parameters if not kind.startswith("VAR_"))]
    assert [word for word in wanted if word not in program] == []


@pytest.mark.hub
def test_a_program_written_against_a_release_still_works(commit, stored):
    pytest.importorskip("langchain_text_splitters")
    pytest.importorskip("llama_index.core")
    done = commands.run(Path(__file__).with_name(f"program_{commit}.py"), stored)
    assert done.returncode == 0, done.stderr
    assert done.stdout == "Everything worked.\n"


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("fast", {"means": [None] * 16}),
        ("best", {"deviations": [1.0]}),
        ("fast", {"common_tokens": [99]}),
        ("fast", {"means": "x"}),
        ("general", {"rarities": "12"}),
        ("general", {"rarities": "x" * 18}),
        ("general", {"words": []}),
        ("texttiling", {"stop_words": None}),
    ],
)
@pytest.mark.parametrize("commit", ["196dc60"])
def test_damaged_statistics_in_format_1_are_refused_on_loading(stored, name, damage):
    path = stored / "models" / name / "model.json"
    saved = json.loads(path.read_text())
    path.write_text(json.dumps({**saved, "learned": saved["learned"] | damage}))
    with pytest.raises(seg_jax.InputError, match=r"model\.json: .*setting"):
        Model.load(path.parent)


@pytest.mark.parametrize("name", ["dot_bilstm", "best", "general", "pairseg"])
def test_a_model_is_a_warm_start(stored, name):
    config = config_of(stored / "runs/finished")
    fields = {f: v for f, v in flatten(config).items() if f.startswith(("data.", "encoder.name"))}
    fields |= {
        "train.init_from": stored / "models" / name,
        "train.learning_rate": 1e-12,
        "train.epochs": 1,
    }
    seg_jax.train_and_evaluate(
        seg_jax.load_config(f"configs/{name}.py", fields | tiny.SIZES[name]), stored / "warm"
    )
    for new, old in zip(
        lines(stored / "warm/predictions/test.jsonl"),
        lines(stored / f"answers/{name}.jsonl"),
        strict=True,
    ):
        np.testing.assert_allclose(new["probabilities"], old["probabilities"], atol=1e-4)


def test_a_report_sets_a_stored_run_beside_a_new_one_on_its_corpus(stored):
    config = seg_jax.default_config("texttiling")
    config.data = config_of(stored / "runs/finished").data
    seg_jax.train_and_evaluate(config, stored / "runs/new")
    seg_jax.write_report(stored / "runs")
    with (stored / "runs/results.csv").open() as file:
        rows = [(row["corpus"], row["system"]) for row in csv.DictReader(file)]
    assert rows == [("corpus", name) for name in ("No boundaries", "Dot-BiLSTM", "TextTiling")]
