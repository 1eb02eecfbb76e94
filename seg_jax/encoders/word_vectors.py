"""Frozen word vectors: from a word2vec file, or from an encoder's token table."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from seg_jax.encoders import pretrained
from seg_jax.encoders.sentence_encoder import SentenceEncoder
from seg_jax.errors import InputError, located
from seg_jax.text import files

WORD = re.compile(r"\w+")
WORD2VEC_WORDS = 128
"""The most that are read of a sentence, like an encoder's tokens."""

Words = Int[np.ndarray, " words"]
Table = Float[np.ndarray, "vocabulary d"]

_HEADER = re.compile(rb"\s*(\d+) +(\d+) *\r?\n")
_BINARY_WORD = re.compile(rb"\n?([^ ]*) ")


@dataclasses.dataclass(frozen=True)
class WordVectors:
    """A table of vectors, and a `split` that gives each sentence's rows in it, at least one."""

    table: Table
    split: Callable[[Sequence[str]], list[Words]]


def _word_vectors(table: Table, split: Callable[[Sequence[str]], list[Words]]) -> WordVectors:
    """Adds a last row of zeros, for unknown words, and brings any table to one scale."""
    table = np.concatenate([table, np.zeros_like(table[:1])])
    # The scale of sentence vectors, which the LSTM's first weights are chosen for.
    table *= 0.25 / (np.sqrt(np.square(table).mean()) or 1)
    unknown = np.array([len(table) - 1])
    return WordVectors(
        table, lambda sentences: [w if len(w) else unknown for w in split(sentences)]
    )


def from_encoder(encoder: SentenceEncoder) -> WordVectors:
    """Word vectors from an encoder's token table, with its tokens as the words."""
    table = pretrained.load_token_table(encoder.folder)
    return _word_vectors(table, lambda sentences: [*map(encoder.bare, encoder.tokenize(sentences))])


def _parse_binary(data: bytes) -> tuple[list[str], list[np.ndarray]]:
    if not (header := _HEADER.match(data)):
        raise InputError("a word2vec file starts with its numbers of words and of dimensions.")
    words, vectors = [], []
    offset, width = header.end(), int(header[2])
    for number in range(1, int(header[1]) + 1):
        word = _BINARY_WORD.match(data, offset)
        if not word or (offset := word.end() + 4 * width) > len(data):
            raise InputError(f"it ends within word {number} of {int(header[1])}. Copy it again.")
        words.append(word[1].decode(errors="replace"))
        vectors.append(np.frombuffer(data, "<f4", width, word.end()))
    return words, vectors


def _parse_text(text: str) -> tuple[list[str], list[np.ndarray]]:
    words: list[str] = []
    vectors: list[np.ndarray] = []
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip() or (not words and re.fullmatch(r"\s*\d+ +\d+\s*", line)):
            continue
        word, *values = re.split(r"[ \t]+", line.strip(" \t\r"))
        try:
            vectors.append(np.array(values, np.float32))
            if not 0 < len(values) == len(vectors[0]):
                raise ValueError
        except ValueError as error:
            raise InputError(
                f"line {number} is not a word and as many numbers as on every other line. Save "
                "it as UTF-8 or, if the file is binary, end its name in .bin."
            ) from error
        words.append(word)
    return words, vectors


def from_word2vec(path: Path, max_words: int) -> WordVectors:
    """Reads a word2vec file: binary if its name ends in .bin, compression aside, or else text.

    Both are UTF-8, but the original tool cuts long words in the middle of a character.
    """
    with located(path):
        data = files.read_bytes(path)
        if ".bin" in map(str.lower, path.suffixes[-2:]):
            words, vectors = _parse_binary(data)
        else:
            words, vectors = _parse_text(data.decode("utf-8-sig", errors="replace"))
        if not words or not np.isfinite(table := np.stack(vectors)).all():
            raise InputError("it has no vectors, or some are not finite. Name a word2vec file.")
    rows = {word: row for row, word in enumerate(words)}

    def row_of(word: str) -> int:
        return rows.get(word, rows.get(word.lower(), len(words)))

    def split(sentences: Sequence[str]) -> list[Words]:
        return [np.array([row_of(w) for w in WORD.findall(s)[:max_words]], int) for s in sentences]

    del data, vectors  # Each is as large as the table.
    return _word_vectors(table, split)
