"""Finds a corpus's splits: by the names in its folder, by its documents' own, or by a hash."""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from seg_jax import storage
from seg_jax.data import corpus
from seg_jax.data.article import SPLIT_WORDS, SPLITS, Article
from seg_jax.data.reading_options import ReadingOptions
from seg_jax.errors import InputError

logger = logging.getLogger(__name__)


def _split_by_name(entry: Path) -> str | None:
    name = entry.name if entry.is_dir() else corpus.split_extension(entry)[0]
    words = re.findall(r"[^\W_]+", name.lower())
    return SPLIT_WORDS.get(words[-1]) if words else None


def _split_as_stated(
    articles: list[Article], path: Path, to_pool: bool
) -> dict[str, list[Article]]:
    if unsorted := [article.id for article in articles if not article.split_name]:
        raise InputError(
            f'{path}: document {unsorted[0]!r} has no "set", and others do. Give every one its '
            "split, or none."
        )
    splits = {split: [a for a in articles if a.split_name == split] for split in SPLITS}
    if not splits["test"] and not to_pool:
        raise InputError(f'{path}: no document has the "set" test. Give it to some.')
    return {split: members for split, members in splits.items() if members}


def _split_unnamed(
    articles: list[Article], folder: Path, to_pool: bool
) -> dict[str, list[Article]]:
    if any(article.split_name for article in articles):
        return _split_as_stated(articles, folder, to_pool)
    splits: dict[str, list[Article]] = {split: [] for split in SPLITS}
    for article in articles:
        share = int(storage.digest(str(article.id)), 16) % 100
        splits["train" if share < 70 else "validation" if share < 80 else "test"].append(article)
    if to_pool:
        return splits
    if empty := [split for split in SPLITS if not splits[split]]:
        raise InputError(
            f"{folder} has {sum(map(len, splits.values()))} document(s), and a 70/10/20 split by "
            f"id leaves none for {' or '.join(empty)}. Add documents, or sort them into train, "
            "validation and test folders."
        )
    logger.info("%s names no splits, so it is split 70/10/20 by a hash of each id.", folder)
    return splits


def read_splits(
    folder: Path, options: ReadingOptions, *, to_pool: bool = False
) -> Mapping[str, Iterable[Article]]:
    """The articles of each split that a folder or a file has. A test split is enough.

    With `to_pool`, they are to be dealt into folds, and so any split may be missing.
    """
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Set data.path to a corpus's folder or file.")
    if not folder.is_dir():
        if split := _split_by_name(folder):
            raise InputError(
                f"{folder} is a file that is named as a {split} split. Set data.path to the folder "
                "that has all the splits."
            )
        return _split_unnamed(list(corpus.read_entries([folder], folder, options)), folder, to_pool)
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
        return _split_unnamed(list(corpus.read_entries(others, folder, options)), folder, to_pool)
    missing = [split for split in SPLITS if split not in named]
    # Among unsorted files, a name such as blood_test.md is no split.
    if missing and (others or ("test" in missing and not to_pool)):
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
    return {
        split: corpus.read_entries(named[split], folder, options)
        for split in SPLITS
        if split in named
    }
