"""The tokenizer in the package. This imports little, so it can load while NumPy is imported."""

import functools
from pathlib import Path

import sentencepiece

TOKENIZER = Path(__file__).with_name("tokenizer.model")


@functools.cache
def tokenizer() -> sentencepiece.SentencePieceProcessor:
    return sentencepiece.SentencePieceProcessor(model_proto=TOKENIZER.read_bytes())
