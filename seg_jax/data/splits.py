"""The train, validation and test splits that a run's `data` settings name."""

import hashlib
import itertools
import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ml_collections import ConfigDict

from seg_jax import storage
from seg_jax.data import corpus
from seg_jax.data.document import Article, Document
from seg_jax.data.formats.lines import Wiki727KOptions
from seg_jax.data.sentences import get_splitter
from seg_jax.errors import InputError

logger = logging.getLogger(__name__)

SPLITS = ("train", "validation", "test")
SAMPLE = Path(__file__).with_name("sample")

_SPLIT_WORDS = {**{split: split for split in SPLITS}, "dev": "validation", "val": "validation"}


def _split_by_name(entry: Path) -> str | None:
    name = entry.name if entry.is_dir() else corpus.split_extension(entry)[0]
    words = re.findall(r"[^\W_]+", name.lower())
    return _SPLIT_WORDS.get(words[-1]) if words else None


def _split_by_hash(articles: Iterable[Article], folder: Path) -> dict[str, list[Article]]:
    splits: dict[str, list[Article]] = {split: [] for split in SPLITS}
    for article in articles:
        share = int(storage.digest(str(article.id)), 16) % 100
        splits["train" if share < 70 else "validation" if share < 80 else "test"].append(article)
    if empty := [split for split in SPLITS if not splits[split]]:
        raise InputError(
            f"{folder} has {sum(map(len, splits.values()))} document(s), and a 70/10/20 split by "
            f"id leaves none for {' or '.join(empty)}. Add documents, or sort them into train, "
            "validation and test folders."
        )
    logger.info("%s names no splits, so it is split 70/10/20 by a hash of each id.", folder)
    return splits


def _read_folder(folder: Path, options: Wiki727KOptions) -> Mapping[str, Iterable[Article]]:
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Set data.path to a folder of corpus files.")
    named: dict[str | None, list[Path]] = {}
    for entry in corpus.list_folder(folder):
        named.setdefault(_split_by_name(entry), []).append(entry)
    others = named.pop(None, [])
    if not named:
        for inner in (path for path in folder.rglob("*") if path.is_dir()):
            if {_split_by_name(entry) for entry in inner.iterdir()} >= set(SPLITS):
                raise InputError(
                    f"{folder} names no splits, but {inner} does, and splitting anew would mix "
                    "them. Set data.path to that folder."
                )
        return _split_by_hash(corpus.read_entries(others, folder, options), folder)
    if missing := [split for split in SPLITS if split not in named]:
        split, (entry, *_) = next(iter(named.items()))
        raise InputError(
            f"{folder}: {entry.name} is named as a {split} split, but nothing is named "
            f"{' or '.join(missing)}. Add that, or rename it to have the folder split 70/10/20."
        )
    if others:
        logger.warning(
            "%s: skipped %d file(s) or folder(s), such as %s, whose names do not end in train, "
            "validation or test.",
            *(folder, len(others), others[0].name),
        )
    return {split: corpus.read_entries(named[split], folder, options) for split in SPLITS}


def _warn_of_overlap(splits: Mapping[str, list[Document]]) -> None:
    texts = {
        split: [storage.digest(document.text.split()) for document in documents]
        for split, documents in splits.items()
    }
    for earlier, later in itertools.combinations(SPLITS, 2):
        seen = set(texts[earlier])
        if repeated := [
            d.id for d, t in zip(splits[later], texts[later], strict=True) if t in seen
        ]:
            logger.warning(
                "%d %s document(s), such as %r, are also in %s, which flatters the scores.",
                *(len(repeated), later, repeated[0], earlier),
            )


def load_splits(data: ConfigDict) -> dict[str, list[Document]]:
    """Reads the splits that a config's `data` section describes."""
    splitter = get_splitter(data.splitter)
    options = Wiki727KOptions(**data.wiki727k)
    if data.path or data.name == "sample":
        source = Path(data.path or SAMPLE)
        articles = _read_folder(source, options)
    else:
        from seg_jax.data.wikisection import load_wikisection

        source, articles = data.name, load_wikisection(data.name)

    splits = {}
    for split in SPLITS:
        caps = (data.max_documents, data.get(f"max_{split}_documents"))
        limit = min(filter(None, caps), default=0)
        splits[split] = corpus.split_sentences(
            articles[split], splitter, f"{source} ({split})", limit
        )
    for path in data.extra_train:
        splits["train"] += corpus.read_corpus(Path(path), splitter, options)
    _warn_of_overlap(splits)
    return splits


def fingerprint(splits: Mapping[str, list[Document]], model: ConfigDict | None = None) -> str:
    """Changes with anything that a model or a protocol sees, and with the documents' order.

    Headings count only if that section of a config, `model`, learns from them.
    """
    hasher = hashlib.sha256()
    for split, documents in splits.items():
        for d in documents:
            content = (split, d.id, d.sentences, d.segments, d.topics, d.paragraphs)
            hasher.update(storage.digest(content).encode())
    if model is not None and model.get("heading_weight"):
        hasher.update(storage.digest([d.headings for d in splits["train"]]).encode())
    return hasher.hexdigest()
