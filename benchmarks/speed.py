"""Times seg_jax beside PyTorch, in turns, on the same sentences and the same hardware.

    python -m benchmarks.speed [--data=FOLDER] [--splitter=NAME] [--encoder=NAME]

Needs the `oracle` extra. Each pair must give the same answer before it is timed. Ratios are of
medians, and leave out each side's first call, which for seg_jax includes compiling.
"""

import argparse
import functools
import itertools
import os
import statistics
import time
from collections.abc import Callable, Mapping

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch shares any GPU.

import jax
import numpy as np
import torch
from ml_collections import ConfigDict
from sentence_transformers import SentenceTransformer

import seg_jax
from benchmarks import torch_head
from seg_jax.data.document import Document
from seg_jax.data.splits import load_splits
from seg_jax.methods.heads import DotBiLSTMMethod
from seg_jax.training.loop import Trainer

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
OURS = "seg_jax"
PEER_BATCH_SIZES = (8, 16, 32, 64, 128)


def race(title: str, runners: Mapping[str, Callable[[], object]], rounds: int) -> None:
    """Runs each in turn, and prints how ours compares with the fastest of the others."""
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(1 + rounds):
        for name, runner in runners.items():
            start = time.perf_counter()
            runner()
            seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    print(f"\n{title}")
    for name, (first, *rest) in seconds.items():
        spread = f"{min(rest):.2f} to {max(rest):.2f}; first call {first:.2f}"
        print(f"  {name:34} {medians[name]:7.2f} s  ({spread})")
    ours = medians.pop(OURS)
    print(f"  seg_jax is {min(medians.values()) / ours:.2f} times as fast as the best of the rest.")


def head_epoch(
    method: DotBiLSTMMethod, config: ConfigDict, documents: list[Document], rounds: int
) -> None:
    inputs = method.prepare(documents)
    trainer = Trainer(method, config.train, config.seed)
    params = jax.tree.map(np.array, trainer.state["params"])
    peer = torch_head.TorchDotBiLSTM(params, config.model.dropout).to(DEVICE)
    optimizer = torch.optim.Adam(peer.parameters(), config.train.learning_rate, fused=True)
    vectors = [torch.tensor(np.array(array), device=DEVICE) for array in inputs.arrays["sentences"]]
    labels = [
        torch.tensor(ends[:-1], dtype=torch.float32, device=DEVICE)
        for ends in inputs.arrays["ends"]
    ]

    with torch.no_grad():
        expected = peer.eval()(vectors).sigmoid().cpu().numpy()
    found = [output.probabilities for output in method.predict(params, inputs)]
    np.testing.assert_allclose(np.concatenate(found), expected, atol=1e-3)

    epochs = itertools.count(1)
    runners: dict[str, Callable[[], object]] = {
        OURS: lambda: trainer.run_epoch(inputs, next(epochs)),
        "PyTorch, packed sequences": functools.partial(
            torch_head.train_epoch, peer, optimizer, vectors, labels, config.train.batch_size
        ),
    }
    race(f"A Dot-BiLSTM epoch on {sum(inputs.lengths)} sentences", runners, rounds)


def encoding(
    method: DotBiLSTMMethod, config: ConfigDict, sentences: list[str], rounds: int
) -> None:
    peer = SentenceTransformer(config.encoder.name, device=DEVICE)
    peer.max_seq_length = config.encoder.max_tokens

    def unit(vectors: np.ndarray) -> np.ndarray:
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    few = sentences[:64]
    np.testing.assert_allclose(unit(method.encoder.encode(few)), unit(peer.encode(few)), atol=1e-4)

    runners: dict[str, Callable[[], object]] = {OURS: lambda: method.encoder.encode(sentences)}
    for size in PEER_BATCH_SIZES:
        runners[f"sentence-transformers, batch {size}"] = functools.partial(
            peer.encode, sentences, batch_size=size, show_progress_bar=False
        )
    race(f"Encoding {len(sentences)} sentences with {config.encoder.name}", runners, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="", help="a corpus folder (default: the sample)")
    parser.add_argument("--splitter", default="builtin")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L12-v2")
    parser.add_argument("--sentences", type=int, default=1000, help="how many to encode")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    overrides = {
        "data.path": arguments.data,
        "data.splitter": arguments.splitter,
        "encoder.name": arguments.encoder,
    }
    config = seg_jax.load_config("configs/dot_bilstm.py", overrides)
    documents = load_splits(config.data)["train"]
    method = DotBiLSTMMethod(config.model, config.encoder)

    print(f"JAX {jax.__version__} on {[device.device_kind for device in jax.local_devices()]}")
    print(f"PyTorch {torch.__version__} on {DEVICE}, {torch.get_num_threads()} threads")
    head_epoch(method, config, documents, arguments.rounds)
    sentences = [sentence for document in documents for sentence in document.sentences]
    encoding(method, config, sentences[: arguments.sentences], arguments.rounds)


if __name__ == "__main__":
    main()
