import json

import pytest

from seg_jax import InputError, evaluate
from tests import commands


@pytest.fixture
def output(capsys):
    def run(*argv):
        evaluate.evaluate(evaluate.parse(list(argv)))
        return capsys.readouterr().out

    return run


def test_a_model_and_its_predictions_both_repeat_the_runs_scores(finished_run, tiny_corpus, output):
    expected = json.loads((finished_run / "results.json").read_text())["test"]
    model = output(f"--model={finished_run}/model", f"--data={tiny_corpus}/test.jsonl", "--json")
    assert json.loads(model) == expected
    done = commands.run(
        "-m", "seg_jax.evaluate", f"--predictions={finished_run}/predictions/test.jsonl", "--json"
    )
    assert json.loads(done.stdout) == expected


def test_a_folder_is_scored_whole(finished_run, tiny_corpus, output):
    scores = json.loads(output(f"--model={finished_run}/model", f"--data={tiny_corpus}", "--json"))
    assert scores["documents"] == 24 + 6 + 6


def test_the_table_is_in_percent_and_counts_documents_without_a_window(tmp_path, output):
    path = tmp_path / "other.jsonl"
    path.write_text(
        '{"reference": [3, 3], "predicted": [6]}\n{"reference": [1, 1], "predicted": [2]}'
    )
    table = output(f"--predictions={path}")
    assert table.splitlines()[1].split() == [
        "predictions",
        "25.00",
        "0.00",
        "to",
        "50.00",
        "25.00",
        "0.00",
        "2",
        "1",
    ]
    assert "flatters" in table


def test_a_corpus_that_the_protocol_cannot_score_is_refused_before_encoding(
    finished_run, tmp_path, empty_cache, output
):
    (tmp_path / "a.ref").write_text("==========\nrain.\n==========\ncoin.")
    with pytest.raises(InputError, match=r'a.ref: this protocol needs "paragraphs"'):
        output(f"--model={finished_run}/model", f"--data={tmp_path}/a.ref", "--protocol=paragraph")
    assert not empty_cache.exists()


@pytest.mark.parametrize(
    "argv", [[], ["--model=m"], ["--model=m", "--predictions=p"], ["--predictions=p", "--data=d"]]
)
def test_flags_that_do_not_go_together_get_one_line(argv, capsys):
    with pytest.raises(SystemExit, match="2"):
        evaluate.parse(argv)
    (line,) = capsys.readouterr().err.splitlines()
    assert "--model" in line or "--predictions" in line


def test_a_closed_pipe_ends_quietly(finished_run):
    predictions = finished_run / "predictions/test.jsonl"
    with commands.start("-m", "seg_jax.evaluate", f"--predictions={predictions}") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)
