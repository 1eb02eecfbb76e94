import csv
import math
import re

import pytest

from seg_jax import InputError, load_config, train_and_evaluate
from seg_jax.config.defaults import WIKISECTION_CORPORA
from seg_jax.config.loading import SHIPPED
from seg_jax.methods.table import METHODS
from tests import tiny


@pytest.mark.parametrize("name", METHODS)
def test_each_preset_trains_on_a_small_archive(name, serve_wikisection, tiny_encoder, tmp_path):
    serve_wikisection(lambda file: tiny.records(file, 3, seed=len(file.rpartition("_")[2])))
    for corpus in WIKISECTION_CORPORA:
        quick = {"encoder.name": str(tiny_encoder), "data.splitter": "lines", "train.epochs": 1}
        config = load_config(f"configs/{name}.py:{corpus}", quick | tiny.SIZES[name])
        config.encoder.finetune.epochs = min(config.encoder.finetune.epochs, 1)
        results = train_and_evaluate(config, tmp_path / corpus)
        assert results["test"]["documents"] == 3
        assert math.isfinite(results["test"]["pk"])
        assert f"{corpus}_test-0" in (tmp_path / corpus / "predictions/test.jsonl").read_text()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("dot_bilstm.py", {"data.name": "sample", "encoder.finetune.epochs": 0}),
        (
            "dot_bilstm.py:en_city",
            {
                "encoder.name": "FacebookAI/roberta-base",
                "encoder.finetune.epochs": 10,
                "data.splitter": "english",
            },
        ),
        (
            "bilstm.py:en_disease,minilm",
            {"encoder.name": "sentence-transformers/all-MiniLM-L12-v2", "data.name": "en_disease"},
        ),
        (
            "transformer.py:de_city",
            {"encoder.name": "google-bert/bert-base-german-cased", "data.splitter": "german"},
        ),
        (
            "pairseg.py:en_city",
            {
                "train.learning_rate": 1e-6,
                "train.batch_size": 48,
                "train.epochs": 14,
                "train.warmup_epochs": 5,
            },
        ),
    ],
)
def test_presets_have_the_papers_values(path, expected):
    config = load_config(f"configs/{path}")
    assert {field: config[field] for field in expected} == expected


@pytest.mark.parametrize(
    ("preset", "message"), [("en_town", "en_city, en_disease"), ("en_city,gpt", "roberta, minilm")]
)
def test_an_unknown_preset_lists_the_valid_ones(preset, message):
    with pytest.raises(InputError, match=message):
        load_config(f"configs/bilstm.py:{preset}")


def test_every_figure_in_a_config_is_one_of_the_papers(real_data):
    with (real_data.parent / "papers/results.csv").open() as file:
        figures = {row["value"] for row in csv.DictReader(file)}
    text = "".join(
        path.read_text("utf-8").partition("P_k in")[2].split('"""')[0]
        for path in SHIPPED.glob("*.py")
    )
    quoted = set(re.findall(r"\d+\.\d+", text)) - {"0.2", "0.5"}
    assert len(quoted) > 50
    assert quoted <= figures
