"""Other tools' chunkers, made to cut a corpus's own sentences, so that their P_k compares.

Each takes the sentences, one setting, and the true number of segments or None. It returns segment
lengths, or None if it can't be given a number.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from seg_jax.metrics.segmentations import lengths_between

MINILM = "sentence-transformers/all-MiniLM-L12-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
Embed = Callable[[Iterable[str]], np.ndarray]
Lengths = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Chunker:
    """A way to `cut` sentences, with the `settings` that validation chooses among."""

    cut: Callable[[list[str], Any, int | None], Lengths]
    settings: Sequence[Any]
    takes_number: bool = False


@functools.cache
def minilm() -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(MINILM)


_VECTORS: dict[str, np.ndarray] = {}


def _by_minilm(texts: Iterable[str]) -> np.ndarray:
    """MiniLM's vectors, cached, since every setting and both tools ask for the same ones."""
    keys = [" ".join(text.split()) for text in texts]  # The tokenizer ignores white space.
    new = [key for key in dict.fromkeys(keys) if key not in _VECTORS]
    vectors = minilm().encode(new, batch_size=8, show_progress_bar=False)
    _VECTORS.update(zip(new, vectors, strict=True))
    return np.array([_VECTORS[key] for key in keys])


@functools.cache
def _token_table() -> Any:
    from seg_jax.encoders.static import StaticEncoder

    return StaticEncoder(MULTILINGUAL)


def _by_token_table(texts: Iterable[str]) -> np.ndarray:
    """Static vectors for any language, like those that chonkie uses by default for English."""
    vectors = _token_table().encode(list(texts))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


def _lengths(sentences: list[str], chunks: Iterable[str]) -> Lengths:
    """The chunks' lengths in sentences, with each cut moved to the nearest sentence end."""

    def ends(texts: Iterable[str]) -> np.ndarray:
        return np.cumsum([len("".join(text.split())) for text in texts])

    sentence_ends, chunk_ends = ends(sentences), ends(chunks)
    assert sentence_ends[-1] == chunk_ends[-1], "A chunker has lost or added text."
    nearest = np.abs(sentence_ends - chunk_ends[:, None]).argmin(1)
    return lengths_between(sorted({*(nearest + 1), len(sentences)}))


def _langchain(embed: Embed, sentences: list[str], percentile: int, number: int | None) -> Lengths:
    from langchain_experimental.text_splitter import SemanticChunker

    class Embeddings:
        def embed_documents(self, texts: list[str]) -> np.ndarray:
            return embed(texts)

    embeddings: Any = Embeddings()
    chunker = SemanticChunker(
        embeddings,
        breakpoint_threshold_amount=percentile,
        number_of_chunks=number,
        sentence_split_regex="\n",
    )
    return _lengths(sentences, chunker.split_text("\n".join(sentences)))


def _chonkie(embed: Embed, sentences: list[str], threshold: float, number: int | None) -> Lengths:
    from chonkie import SemanticChunker, SentenceTransformerEmbeddings

    embeddings: Any = SentenceTransformerEmbeddings(minilm())
    embeddings.embed_batch = embed
    embeddings.similarity = np.dot  # The model's vectors have length 1.
    # With no limit on a chunk's size, as the others have none.
    chunker = SemanticChunker(
        embeddings, threshold, chunk_size=10**9, delim=["\n"], min_characters_per_sentence=1
    )
    return _lengths(sentences, (chunk.text for chunk in chunker.chunk("\n".join(sentences))))


def _texttiling(sentences: list[str], setting: tuple[int, int], number: int | None) -> Lengths:
    """NLTK's segment lengths. It cuts only at paragraph ends, so each sentence is made one."""
    from nltk.tokenize import TextTilingTokenizer
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    tokenizer = TextTilingTokenizer(*setting, stopwords=ENGLISH_STOP_WORDS)
    try:
        return _lengths(sentences, tokenizer.tokenize("\n\n".join(sentences)))
    except ValueError:  # It refuses a short text.
        return (len(sentences),)


def _fixed(sentences: list[str], characters: int, number: int | None) -> Lengths:
    text = " ".join(sentences)
    size = -(-len(text) // number) if number else characters
    starts = range(0, len(text) + size, size)
    return _lengths(sentences, (text[a:b] for a, b in itertools.pairwise(starts)))


def _semantic(embed: Embed) -> dict[str, Chunker]:
    langchain, chonkie = (functools.partial(cut, embed) for cut in (_langchain, _chonkie))
    return {
        "LangChain SemanticChunker": Chunker(langchain, (80, 85, 90, 93, 95, 97, 99), True),
        "chonkie SemanticChunker": Chunker(chonkie, (0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8)),
    }


def by_size(characters: int) -> dict[str, Callable[[list[str]], object]]:
    """Chunkers of raw texts that go by size and punctuation alone, to be timed."""
    import chonkie
    import semchunk

    return {
        "semchunk": semchunk.chunkerify(len, characters, memoize=False),
        "chonkie's recursive chunker": lambda texts: list(
            map(chonkie.RecursiveChunker("character", characters).chunk, texts)
        ),
    }


CHUNKERS = {
    **_semantic(_by_minilm),
    "NLTK TextTiling": Chunker(_texttiling, ((20, 10), (60, 4), (100, 3), (150, 2))),
    "Fixed size": Chunker(_fixed, (1000, 2000, 4000, 8000), True),
}
FOR_ANY_LANGUAGE = {**_semantic(_by_token_table), "Fixed size": CHUNKERS["Fixed size"]}


def _recursive_langchain(limit: int, text: str) -> list[str]:
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    marks = ["\n\n", "\n", ". ", "? ", "! ", " ", ""]
    splitter = RecursiveCharacterTextSplitter(marks, "end", chunk_size=limit, chunk_overlap=0)
    return splitter.split_text(text)


def _semchunk(limit: int, text: str) -> list[str]:
    import semchunk

    chunks: Any = semchunk.chunk(text, limit, len, memoize=False)
    return chunks


def _recursive_chonkie(limit: int, text: str) -> list[str]:
    from chonkie import RecursiveChunker

    return [chunk.text for chunk in RecursiveChunker("character", limit).chunk(text)]


def _semantic_chonkie(limit: int, text: str) -> list[str]:
    """With its default settings, and a limit in characters."""
    from chonkie import CharacterTokenizer, SemanticChunker, SentenceTransformerEmbeddings

    embeddings: Any = SentenceTransformerEmbeddings(minilm())
    embeddings.embed_batch, embeddings.similarity = _by_token_table, np.dot
    embeddings.get_tokenizer = CharacterTokenizer
    return [chunk.text for chunk in SemanticChunker(embeddings, chunk_size=limit).chunk(text)]


UNDER_A_LIMIT: dict[str, Callable[[int, str], list[str]]] = {
    "Fixed size": lambda limit, text: [text[n : n + limit] for n in range(0, len(text), limit)],
    "LangChain, recursive": _recursive_langchain,
    "semchunk": _semchunk,
    "chonkie, recursive": _recursive_chonkie,
    "chonkie, semantic": _semantic_chonkie,
}
"""Each gives a raw text's chunks of at most so many characters."""
