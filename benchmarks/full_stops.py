"""Measures what a missing full stop at the end of a section gives away.

    python -m benchmarks.full_stops --data=FOLDER [--splitter=NAME]

Sections are split into sentences one by one, so a sentence without a final mark nearly always ends
a section. This trains and scores each system on the corpus as it is, and on a copy in which every
sentence has a final mark. The two have the same sentences and boundaries, so their P_k compares.
"""

import argparse
import itertools
import json
import re
from pathlib import Path

import numpy as np

import seg_jax
from seg_jax.data.document import Document
from seg_jax.data.splits import load_splits
from seg_jax.metrics.bootstrap import bootstrap_interval
from seg_jax.metrics.predictions import Prediction, read_predictions
from seg_jax.metrics.segmentations import boundaries
from seg_jax.runtime.memory import reuse_freed_memory

SYSTEMS = {"dot_bilstm": "Dot-BiLSTM", "best": "`best`"}

_FINAL_MARK = re.compile(r"[.!?][\"')\]\u2019\u201d]*$")


def with_full_stop(sentence: str) -> str:
    """The sentence itself if it has a final mark. A full stop takes the place of a last colon."""
    return sentence if _FINAL_MARK.search(sentence) else sentence.rstrip(":;, ") + "."


def write_with_full_stops(splits: dict[str, list[Document]], folder: Path) -> None:
    """Writes a corpus for the `lines` splitter."""
    folder.mkdir(parents=True, exist_ok=True)
    for split, documents in splits.items():
        with (folder / f"{split}.jsonl").open("w") as file:
            for document in documents:
                sentences = map(with_full_stop, document.sentences)
                topics = document.topics or [None] * len(document.segments)
                sections = [
                    {"text": "\n".join(itertools.islice(sentences, length)), "topic": topic}
                    for length, topic in zip(document.segments, topics, strict=True)
                ]
                print(json.dumps({"id": document.id, "sections": sections}), file=file)


def predict(system: str, corpus: dict[str, str], workdir: Path) -> list[Prediction]:
    """Trains a system, or picks up its finished run, and returns its test predictions."""
    seg_jax.train_and_evaluate(seg_jax.load_config(f"configs/{system}.py", corpus), workdir)
    return read_predictions(workdir / "predictions" / "test.jsonl")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a corpus folder")
    parser.add_argument("--splitter", default="builtin")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--runs", type=Path, default=Path("runs/full_stops"), help="for workdirs")
    arguments = parser.parse_args()
    reuse_freed_memory()
    corpora = {
        "original": {"data.path": arguments.data, "data.splitter": arguments.splitter},
        "stops": {"data.path": str(arguments.runs / "corpus"), "data.splitter": "lines"},
    }
    splits = load_splits(seg_jax.load_config("configs/best.py", corpora["original"]).data)
    write_with_full_stops(splits, arguments.runs / "corpus")

    test = splits["test"]
    references = [document.segments for document in test]
    has_gap = ~boundaries([(len(document),) for document in test])
    unmarked = has_gap & [s != with_full_stop(s) for document in test for s in document.sentences]
    is_boundary = has_gap & boundaries(references)
    given_away = unmarked & is_boundary
    print(
        f"In the test split, {unmarked.sum()} gaps follow no final mark. Of those, "
        f"{given_away.sum()} are among its {is_boundary.sum()} boundaries.\n"
    )
    print("| system | P_k | with full stops | difference | 95% interval | those boundaries found |")
    print("| --- " * 6 + "|")
    for system, title in SYSTEMS.items():
        pk, recall = {}, {}  # For each corpus: P_k by seed and document, and recall by seed.
        for name, corpus in corpora.items():
            runs = [
                predict(
                    system, {**corpus, "seed": seed}, arguments.runs / f"{system}-{name}-{seed}"
                )
                for seed in map(str, range(arguments.seeds))
            ]
            hypotheses = [[prediction.predicted for prediction in run] for run in runs]
            pk[name] = np.array([100 * seg_jax.metrics.pk(references, h) for h in hypotheses])
            recall[name] = [boundaries(h)[given_away].mean() for h in hypotheses]
        differences = (pk["stops"] - pk["original"]).mean(axis=0)
        low, high = bootstrap_interval(differences, np.ones(len(test)))
        cells = [
            title,
            *(
                f"{scores.mean():.2f} ({', '.join(f'{s:.1f}' for s in scores.mean(axis=1))})"
                for scores in pk.values()
            ),
            f"**{differences.mean():+.2f}**",
            f"{low:+.2f} to {high:+.2f}",
            ", then ".join(f"{np.mean(shares):.0%}" for shares in recall.values()),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
