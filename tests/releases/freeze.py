"""Stores what users of a release have on disk, and its interface, as tests/releases/COMMIT.tar.xz.

    python tests/releases/freeze.py COMMIT

All of it is made by that commit's own code. An archive is never made again once it is committed.
Runs hold absolute paths, so the folder that they were made in is written as ROOT_MARK.

    corpus/, encoder/, words.txt  What everything was trained on.
    models/NAME/                  A model folder of every method, and of those in VARIANTS.
    runs/NAME/                    A finished workdir, and those in HALF_FINISHED.
    sweep/, sweep.py              A finished sweep with its report, and its file.
    answers/                      What the release made of each model and half-finished workdir.
    interface.json                Its signatures, flags and configs.
"""

import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

ROOT_MARK = "@ROOT@"
TEXT = "rain snow wind. frost rain rain. wind snow. coin wage price. market coin. goal team ball."
COMMANDS = ("main", "evaluate", "segment", "sweep", "report", "sentences")

TUNED = {"encoder.finetune.epochs": 1, "encoder.finetune.learning_rate": 1e-3}
VARIANTS = {
    "dot_bilstm-tuned": TUNED,
    "best-tuned": TUNED,
    "textseg-word2vec": {"model.word_vectors": "words.txt"},
    "texttiling-sentences": {"model.features": "sentences"},
}
# One step an epoch and no dropout, so that the rest of a run does not depend on random draws.
NO_CHANCE = {"train.epochs": 4, "train.batch_size": 12, "model.dropout": 0.0}
HALF_FINISHED = {
    "dot_bilstm-half": NO_CHANCE | TUNED,
    "fast-half": NO_CHANCE | {"model.token_dropout": 0.0, "model.shuffle": 0.0},
}
SWEEP = """from seg_jax import Sweep


def get_sweep():
    trials = [("configs/bilstm.py", {"model.hidden": n, "seed": 0}) for n in (4, 8)]
    return Sweep([*trials, ("configs/texttiling.py", {})], choose=["model.hidden"], protocol="k2")
"""


def sweep_flags(root):
    return [
        *(f"--sweep={root}/sweep.py", f"--workdir={root}/sweep", f"--data={root}/corpus"),
        *(f"--config.encoder.name={root}/encoder", "--config.data.splitter=lines"),
        *("--config.train.epochs=3", "--config.train.learning_rate=0.03"),
    ]


def write_inputs():
    """Every document has 16 sentences, so a batch's rows are full in any order."""
    import numpy as np

    from tests import tiny

    random = np.random.default_rng(0)

    def section(topic, sentences):
        lines = (" ".join(random.choice(tiny.TOPICS[topic], 5)) + "." for _ in range(sentences))
        return {"text": "\n".join(lines), "topic": topic, "heading": f"On {topic}"}

    Path("corpus").mkdir()
    for split, count in {"train": 12, "validation": 4, "test": 4}.items():
        with Path(f"corpus/{split}.jsonl").open("w") as file:
            for number in range(count):
                topics, lengths = map(random.permutation, (list(tiny.TOPICS), [4, 5, 7]))
                sections = list(map(section, topics, lengths))
                print(json.dumps({"id": f"{split}-{number}", "sections": sections}), file=file)
    tiny.write_encoder(Path("encoder"))
    vectors = (" ".join([w, *map(str, random.normal(size=6).round(2))]) for w in tiny.VOCABULARY)
    Path("words.txt").write_text("\n".join(vectors))


def train(name, overrides, workdir):
    import seg_jax
    from tests import tiny

    method = name.partition("-")[0]
    shared = {"data.path": "corpus", "data.splitter": "lines", "encoder.name": "encoder"}
    shared |= {"train.learning_rate": 0.01, "train.epochs": 3, **tiny.SIZES[method]}
    config = seg_jax.load_config(f"configs/{method}.py", shared | overrides)
    seg_jax.train_and_evaluate(config, workdir)


def write_models(scratch):
    import seg_jax
    from seg_jax.methods.table import METHODS

    for name, overrides in ({method: {} for method in METHODS} | VARIANTS).items():
        train(name, overrides, scratch / name)
        shutil.copytree(scratch / name / "model", f"models/{name}")
        shutil.copy(scratch / name / "predictions/test.jsonl", f"answers/{name}.jsonl")
        segments = seg_jax.load(f"models/{name}").segment(TEXT.replace(". ", ".\n"), unit="line")
        Path(f"answers/{name}.json").write_text(json.dumps(list(map(dataclasses.asdict, segments))))
    shutil.copytree(scratch / "dot_bilstm-tuned", "runs/finished")
    seg_jax.write_report(scratch / "dot_bilstm-tuned")
    shutil.copy(scratch / "dot_bilstm-tuned/results.csv", "answers/finished.csv")


def write_half_finished(scratch):
    from seg_jax.training.checkpoints import Checkpoints

    save = Checkpoints.save

    def interrupted(self, arrays, history, *rest):
        if len(history) == 3:
            raise KeyboardInterrupt
        save(self, arrays, history, *rest)

    for name, overrides in HALF_FINISHED.items():
        with (
            mock.patch.object(Checkpoints, "save", interrupted),
            contextlib.suppress(KeyboardInterrupt),
        ):
            train(name, overrides, f"runs/{name}")
        train(name, overrides, shutil.copytree(f"runs/{name}", scratch / name))
        shutil.copy(scratch / name / "metrics.jsonl", f"answers/{name}.jsonl")


def parameters_of(function):
    """Each parameter's name, its kind and the text of any default, in order."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]


def public_callables():
    """By the names that docs/architecture.md gives them. The Flax modules' fields included."""
    import seg_jax
    from seg_jax.integrations import langchain, llama_index

    modules = (seg_jax, seg_jax.metrics, seg_jax.encoders, seg_jax.methods)
    found = {name: getattr(module, name) for module in modules for name in module.__all__}
    found = {name: value for name, value in found.items() if callable(value)}
    del found["InputError"], found["Segmenter"], found["EncoderSource"]  # Users construct none.
    return found | {
        "segment": seg_jax.Segmenter.segment,
        "segment_many": seg_jax.Segmenter.segment_many,
        "encode": seg_jax.encoders.SentenceEncoder.encode,
        "apply": seg_jax.encoders.FlaxBert.__call__,
        "SegJaxTextSplitter": langchain.SegJaxTextSplitter.__init__,
        "SegJaxNodeParser": llama_index.SegJaxNodeParser.__init__,
    }


def flags_of(command):
    with contextlib.redirect_stdout(text := io.StringIO()), contextlib.suppress(SystemExit):
        importlib.import_module(f"seg_jax.{command}").parse(["--help"])
    return sorted(set(re.findall(r"^  (--\w+)", text.getvalue(), re.M)) - {"--helpfull"})


def write_interface():
    import seg_jax
    from seg_jax.config.fields import flatten
    from seg_jax.methods.table import METHODS

    presets = ("", ":en_city", ":en_disease,minilm", ":de_city", ":de_disease")
    configs = [f"configs/{name}.py{preset}" for name in METHODS for preset in presets]
    interface = {
        "signatures": {name: parameters_of(own) for name, own in public_callables().items()},
        "flags": {command: flags_of(command) for command in COMMANDS},
        "configs": {config: flatten(seg_jax.load_config(config)) for config in configs},
        "model_fields": {name: seg_jax.default_config(name).model.to_dict() for name in METHODS},
    }
    Path("interface.json").write_text(json.dumps(interface, indent=1))


def write_all(scratch):
    """Runs with the release on the path, in the folder that becomes the archive."""
    Path("answers").mkdir()
    write_interface()
    write_inputs()
    write_models(scratch)
    write_half_finished(scratch)
    Path("sweep.py").write_text(SWEEP)
    subprocess.run([sys.executable, "-m", "seg_jax.sweep", *sweep_flags(Path.cwd())], check=True)


def replace_in_records(folder, old, new):
    for path in (*folder.rglob("*.json"), *folder.rglob("commit_success.txt")):
        path.write_text(path.read_text().replace(old, new))


def freeze(commit, scratch):
    source, stored, here = scratch / "source", scratch / "stored", Path(__file__).resolve()
    source.mkdir()
    stored.mkdir()
    code = subprocess.check_output(["git", "archive", commit], cwd=here.parents[2])
    subprocess.run(["tar", "-x", "-C", source], input=code, check=True)
    variables = os.environ | {"PYTHONPATH": str(source), "SEG_JAX_CACHE": str(scratch / "cache")}
    subprocess.run([sys.executable, here, commit, scratch], cwd=stored, env=variables, check=True)
    for folder in (stored, scratch):
        replace_in_records(stored, str(folder), ROOT_MARK)

    def keep(member):
        # Logs name the machine, and nothing reads them or the report's pictures again.
        if not re.search(r"/(tensorboard|logs|figures|report\.html)$", member.name):
            return member.replace(uid=0, gid=0, uname="", gname="", deep=False)
        return None

    with tarfile.open(here.with_name(f"{commit}.tar.xz"), "x:xz") as archive:
        archive.add(stored, ".", filter=keep)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        write_all(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            freeze(sys.argv[1], Path(folder).resolve())
