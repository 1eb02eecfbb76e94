"""Sentence vectors on disk, so that a corpus is encoded once and need not fit in memory.

A shard holds the vectors of consecutive documents. It is a .npy file followed by a checksum, and is
named by a digest of the encoder's weights, its settings and the sentences.
"""

import contextlib
import contextvars
import itertools
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import filelock
import numpy as np
from jaxtyping import Float
from tqdm.auto import tqdm

from seg_jax import storage
from seg_jax.data.document import Document
from seg_jax.encoders.sentence_encoder import SentenceEncoder
from seg_jax.encoders.tokenization import Tokens
from seg_jax.errors import InputError
from seg_jax.runtime import hosts

Vectors = Float[np.ndarray, "n d"]

_FORMAT_VERSION = 1
_SHARD_SENTENCES = 4096  # An interrupted run loses at most one shard's work.
_MAX_SHARDS = 128  # Each one keeps a file open.
_bypassed = contextvars.ContextVar("bypassed", default=False)


@contextlib.contextmanager
def bypassed() -> Iterator[None]:
    """For text that will not come again, whose vectors would only fill the disk."""
    token = _bypassed.set(True)
    try:
        yield
    finally:
        _bypassed.reset(token)


def _shards(documents: Sequence[Document]) -> Iterator[Sequence[Document]]:
    target = max(_SHARD_SENTENCES, sum(map(len, documents)) // _MAX_SHARDS)
    start = size = 0
    for end, document in enumerate(documents, start=1):
        size += len(document)
        if size >= target or end == len(documents):
            yield documents[start:end]
            start, size = end, 0


def _checksum(vectors: Vectors) -> bytes:
    return zlib.crc32(vectors.data).to_bytes(4)


def _write(path: Path, vectors: Vectors) -> None:
    with hosts.together():
        if not path.exists():
            with storage.atomic_writer(path) as file:
                np.save(file, vectors)
                file.write(_checksum(vectors))


def _read(path: Path, shape: tuple[int, int]) -> Vectors:
    damaged = InputError(
        f"The cache file {path} is damaged. Delete it and run again to rebuild it."
    )
    try:
        vectors = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # A broken header fails anywhere in NumPy's or Python's parser.
        raise damaged from error
    with path.open("rb") as file:
        file.seek(vectors.offset + vectors.nbytes)
        checksum = file.read()
    if (vectors.shape, vectors.dtype) != (shape, np.float32) or checksum != _checksum(vectors):
        raise damaged
    return vectors


def _with_previous(
    encoder: SentenceEncoder, shard: Sequence[Document], tokens: list[Tokens]
) -> list[Tokens]:
    firsts = set(itertools.accumulate(map(len, shard), initial=0))
    return [
        encoder.join([] if index in firsts else [tokens[index - 1]], [sentence])
        for index, sentence in enumerate(tokens)
    ]


def _cached(key: str, shape: tuple[int, int], encode: Callable[[], Vectors]) -> Vectors:
    path = storage.cache_folder() / "vectors" / f"{key}.npy"
    if not all(hosts.gather(path.exists())):
        # A run that comes second waits for the one that is encoding, and then finds the work done.
        with hosts.held(filelock.FileLock(storage.cache_folder() / "locks" / f"{key}.lock")):
            if not all(hosts.gather(path.exists())):
                _write(path, encode())
    with hosts.together():
        return _read(path, shape)


def _shard_vectors(
    encoder: SentenceEncoder,
    shard: Sequence[Document],
    pairs: bool,
    progress: Callable[[int], object],
) -> Vectors:
    sentences = [sentence for document in shard for sentence in document.sentences]

    def encode() -> Vectors:
        tokens = encoder.tokenize(sentences)
        tokens = _with_previous(encoder, shard, tokens) if pairs else tokens
        return encoder.encode_tokens(encoder.params, tokens, progress)

    if _bypassed.get():
        return encode()
    text = [document.sentences for document in shard] if pairs else sentences
    key = storage.digest([_FORMAT_VERSION, encoder.identity, text])
    return _cached(key, (len(sentences), encoder.module.hidden), encode)


def document_vectors(
    encoder: SentenceEncoder, documents: Sequence[Document], *, pairs: bool = False
) -> list[Vectors]:
    """Each document's sentence vectors, memory-mapped. Those not yet in the cache are encoded.

    With `pairs`, each sentence is encoded together with the one before it, or with nothing.
    """
    by_document: list[Vectors] = []
    total, done = sum(map(len, documents)), 0
    with tqdm(desc="Encoding", total=total, unit=" sentences", leave=False, disable=None) as bar:
        for shard in _shards(documents):
            vectors = _shard_vectors(encoder, shard, pairs, bar.update)
            by_document += np.split(vectors, np.cumsum([len(document) for document in shard])[:-1])
            bar.update((done := done + len(vectors)) - bar.n)
    return by_document
