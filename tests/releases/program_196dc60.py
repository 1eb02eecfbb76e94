"""A user's program, written against release 196dc60, with every public name, argument and flag.

    python program_196dc60.py FOLDER

FOLDER is that release's unpacked archive. This passes with the release itself, and must pass
unchanged with every later one. It needs the langchain and llama-index extras, and the model hub.
"""

import contextlib
import importlib
import io
import json
import os
import socket
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import seg_jax

TEXT = "rain snow wind.\nfrost rain.\nwind snow.\ncoin wage price.\nmarket coin.\ngoal team ball.\n"
SMALL = {"data.path": "corpus", "data.splitter": "lines", "encoder.name": "encoder"}


def use_metrics():
    for metric in (seg_jax.metrics.pk, seg_jax.metrics.window_diff):
        assert metric(references=[[3, 3]], hypotheses=[[6]], k=2).tolist() == [0.5]
        assert metric([[10]], [[5, 5]]).tolist() == [1]
    try:
        seg_jax.metrics.pk([[3]], [[3]], 0)
    except seg_jax.InputError as error:
        assert isinstance(error, ValueError)
    else:
        raise AssertionError("k = 0 was accepted.")


def use_configs_and_runs():
    config = seg_jax.default_config(method="dot_bilstm", hidden=4)
    config = seg_jax.apply_preset(
        config=config, preset="en_city", english_encoder="roberta", finetune_epochs=2
    )
    assert (config.model.hidden, config.encoder.finetune.epochs) == (4, 2)
    assert config.encoder.name == "FacebookAI/roberta-base"

    config = seg_jax.load_config(path="configs/no_boundaries.py", overrides=SMALL)
    results = seg_jax.train_and_evaluate(config=config, workdir="mine")
    assert results["test"]["pk"] == results["no_boundaries"]["test"]["pk"] > 0
    page = seg_jax.write_report(
        workdir="mine",
        predictions={"Another system": "answers/fast.jsonl"},
        protocol="k2",
        document="test-1",
        data="corpus",
    )
    assert "Another system" in page.read_text("utf-8")
    sweep = seg_jax.Sweep(trials=[("configs/bilstm.py", {})], choose=["seed"], protocol="k2")
    assert (len(sweep.trials), sweep.choose, sweep.protocol) == (1, ["seed"], "k2")


def use_segmenters():
    segmenter = seg_jax.load(model="models/fast")
    assert isinstance(segmenter, seg_jax.Segmenter)
    segments = segmenter.segment(text=TEXT, max_chars=60, num_segments=3, min_chars=5, unit="line")
    assert len(segments) == 3
    for s in segments:
        assert TEXT[s.start : s.end] == s.text
        copy = seg_jax.Segment(start=s.start, end=s.end, text=s.text, topic=s.topic, score=s.score)
        assert copy.text == seg_jax.Segment(s.start, s.end, s.text, s.topic, s.score).text
    limited = segmenter.segment(TEXT, max_tokens=4, tokenizer=str.split, threshold=1.0)
    assert max(len(segment.text.split()) for segment in limited) <= 4
    assert len(segmenter.segment(TEXT, mean_chars=len(TEXT) // 2)) == 2
    many = segmenter.segment_many(texts=[TEXT, TEXT], max_chars=80, num_segments=2, unit="line")
    assert list(map(len, many)) == [2, 2]
    assert "".join(segment.text for segment in seg_jax.load().segment(TEXT, 60, 2)) == TEXT


def use_integrations():
    from llama_index.core import Document

    from seg_jax.integrations.langchain import SegJaxTextSplitter
    from seg_jax.integrations.llama_index import SegJaxNodeParser

    splitter = SegJaxTextSplitter(model="models/fast", add_start_index=True, num_segments=2)
    first, second = splitter.create_documents([TEXT], [{"source": "a"}])
    assert first.metadata["source"] == "a"
    assert TEXT[second.metadata["start_index"] :].startswith(second.page_content)
    splitter = SegJaxTextSplitter(
        "models/fast", chunk_size=30, chunk_overlap=0, length_function=len
    )
    assert max(map(len, splitter.split_text(TEXT))) <= 30
    parser = SegJaxNodeParser(model="models/fast", num_segments=2, include_metadata=False)
    _, node = parser.get_nodes_from_documents([Document(text=TEXT)])
    assert TEXT[node.start_char_idx : node.end_char_idx] == node.text


def use_encoders():
    encoder = seg_jax.encoders.SentenceEncoder(
        name="encoder", revision="main", pooling="first", max_tokens=16, dtype="float32", remat=True
    )
    batch = encoder.tokenizer(["rain snow."], return_tensors="np")
    ids, mask = batch["input_ids"], batch["attention_mask"]
    states = encoder.module.apply({"params": encoder.params}, ids, mask)
    np.testing.assert_allclose(encoder.encode(sentences=["rain snow."]), states[:, 0], atol=1e-5)
    for module_type in (seg_jax.encoders.FlaxBert, seg_jax.encoders.FlaxRoberta):
        module = module_type(
            vocabulary=18,
            hidden=16,
            layers=1,
            heads=2,
            feed_forward=16,
            positions=256,
            first_position=0,
            token_types=2,
            epsilon=1e-12,
            dropout=0.1,
            attention_dropout=0.1,
            dtype=jnp.float32,
            remat=False,
            name="mine",
            parent=None,
        )
        same = module.apply(
            {"params": encoder.params},
            tokens=jnp.asarray(ids),
            sentence_ids=jnp.asarray(mask),
            token_types=jnp.zeros_like(ids),
            train=False,
        )
        np.testing.assert_allclose(same, states, atol=1e-5)


def command(name, flags):
    """What `python -m seg_jax.NAME FLAGS` prints. It runs in this process, which is quicker."""
    sys.argv[1:] = flags.split()
    with contextlib.redirect_stdout(output := io.TextIOWrapper(io.BytesIO(), "utf-8")):
        try:
            importlib.import_module(f"seg_jax.{name}").main()
        except SystemExit as ending:
            assert not ending.code, ending.code
    output.seek(0)
    return output.read()


def use_training_on_a_cluster():
    """It comes first, since a process can't join a cluster once it has computed anything."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        cluster = f"--coordinator=127.0.0.1:{server.getsockname()[1]} --processes=1 --process=0"
    flags = "--config=configs/no_boundaries.py --config.data.path=corpus --workdir=joined"
    assert "test: no_boundaries" in command("main", f"{flags} --distributed {cluster}")
    assert Path("joined/results.json").exists()
    jax.distributed.shutdown()


def use_commands():
    stored = command("evaluate", "--predictions=answers/fast.jsonl --protocol=k2 --json")
    flags = "--model=models/fast --data=corpus/test.jsonl --drop_preface --max_level=2"
    fresh = command("evaluate", f"{flags} --protocol=k2 --json")
    assert json.loads(fresh)["pk"] == json.loads(stored)["pk"]

    Path("text.txt").write_text(TEXT, "utf-16")
    shared = "text.txt --model=models/fast --encoding=utf-16 --unit=line"
    for flags, count in {
        "--num_segments=3 --max_chars=60 --min_chars=5": 3,
        f"--mean_chars={len(TEXT) // 2}": 2,
        "--threshold=1 --max_tokens=100 --tokenizer=encoder": 1,
    }.items():
        printed = json.loads(command("segment", f"{shared} --format=json {flags}"))
        assert len(printed["segments"]) == count
    for name in ("text", "markdown", "html"):
        assert "goal team ball." in command("segment", f"{shared} --format={name}")

    flags = "--workdir=runs/finished --predictions=Theirs=answers/fast.jsonl --protocol=k10"
    assert "Theirs" in command("report", f"{flags} --document=test-0 --data=corpus")

    flags = "--sweep=sweep.py --workdir=planned --data=corpus --config.seed=5 --workers=1 --dry_run"
    planned = command("sweep", f"{flags} --backend=slurm --slurm.partition=gpu")
    assert planned.count("--config.seed=5") == 3
    for name in ("main", "evaluate", "segment", "sweep", "report"):
        assert "usage" in command(name, "--help")
    assert "--workdir" in command("cli", "train --help")  # The `seg-jax` script.


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    use_training_on_a_cluster()
    use_metrics()
    use_configs_and_runs()
    use_segmenters()
    use_integrations()
    use_encoders()
    use_commands()
    print("Everything worked.")
