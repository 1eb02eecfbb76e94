"""Encoders with random weights and documents of random words, so that nothing is downloaded."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from seg_jax.data.article import Article, Section
from seg_jax.data.document import Document
from seg_jax.encoders import pretrained
from seg_jax.text.sentences import get_splitter

ROBERTA_BASE = {
    "model_type": "roberta",
    "vocab_size": 50265,
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
    "max_position_embeddings": 514,
    "type_vocab_size": 1,
    "layer_norm_eps": 1e-5,
    "pad_token_id": 1,
}
_SPECIAL = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]
_TOPICS = ["history", "climate", "economy", "sport"]
_WORDS = [f"word{number}" for number in range(1000)]

TINY: dict[str, Any] = {
    "vocab_size": len(_SPECIAL) + len(_WORDS),
    "hidden_size": 48,  # Transformer² divides it among 24 heads.
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 96,
}


def random_weights(shapes: Any, deviation: float) -> Any:
    """Arrays for a tree of shapes: around 1 for a LayerNorm's scale, and otherwise around 0."""
    random = np.random.default_rng(0)

    def draw(path: tuple[Any, ...], leaf: jax.ShapeDtypeStruct) -> np.ndarray:
        mean = np.float32(path[-1].key == "scale")
        return np.asarray(mean + deviation * random.standard_normal(leaf.shape, np.float32))

    return jax.tree.map_with_path(draw, shapes)


def write_encoder(folder: Path, changes: dict[str, Any], words: Sequence[str] = _WORDS) -> None:
    """A model in Hugging Face's layout, of roberta-base's shape apart from `changes`."""
    description = folder / "description"
    description.mkdir(parents=True)
    (description / "vocab.txt").write_text("\n".join([*_SPECIAL, *words]))
    (description / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    pretrained.load_bare_tokenizer(description).save(str(description / "tokenizer.json"))
    (description / "config.json").write_text(json.dumps(ROBERTA_BASE | changes))
    module, tokens = pretrained.load_module(description, np.float32), np.zeros((1, 2), np.int32)
    shapes = jax.eval_shape(module.init, jax.random.key(0), tokens, tokens)["params"]
    pretrained.copy(description, folder, random_weights(shapes, 0.02))


def documents(sentences: int, longest_section: int = 16, longest_line: int = 42) -> list[Document]:
    """Documents of four sections, with that many sentences in all.

    By default they have about the lengths of en_city's: 42 sentences, each of 27 tokens.
    """
    random = np.random.default_rng(0)

    def sentence() -> str:
        chosen = random.integers(len(_WORDS), size=random.integers(8, longest_line + 1))
        return " ".join(_WORDS[index] for index in chosen)

    made: list[Document] = []
    while sentences:
        sections = []
        for topic in random.permutation(_TOPICS).tolist():
            length = min(sentences, int(random.integers(longest_section // 3, longest_section + 1)))
            sections.append(Section("\n".join(sentence() for _ in range(length)), topic, topic))
            sentences -= length
        article = Article(len(made), sections, paragraph_break=None)
        made.append(article.split(get_splitter("lines")))
    return made
