"""Finds the corpus files in a folder, and reads each with the reader for its format."""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm.auto import tqdm

from seg_jax.data import files
from seg_jax.data.document import Article, Document
from seg_jax.data.formats.lines import Wiki727KOptions, read_lines
from seg_jax.data.formats.markdown import read_markdown
from seg_jax.data.formats.records import read_json, read_json_lines
from seg_jax.data.sentences import Splitter
from seg_jax.errors import InputError, check_choice, located

logger = logging.getLogger(__name__)

EXTENSIONS = (".json", ".jsonl", ".ndjson", ".md", ".markdown", ".ref", ".txt")

# Most of these count only in capitals: Credit.md and license_plates.md may be articles.
_NOT_DATA = re.compile(
    r"\..*|__MACOSX|(?i:readme([-_. ].*)?|(licen[cs]e|copying)(\..*)?|thumbs\.db|desktop\.ini)"
    r"|(LICEN[CS]ES?|CREDITS?|NOTICE|SOURCES|AUTHORS|CHANGELOG|CITATION|CONTRIBUTING)([-_.].*)?"
)


def split_extension(path: Path) -> tuple[str, str]:
    """A file's name and its lower-case extension, with any compression's left out of both."""
    if path.suffix.lower() in files.DECOMPRESSORS:
        path = Path(path.stem)
    return path.stem, path.suffix.lower()


def _is_readable(path: Path) -> bool:
    return split_extension(path)[1] in ("", *EXTENSIONS)


def list_folder(folder: Path) -> list[Path]:
    """The corpus files and the subfolders directly in a folder, by name."""
    entries = [
        entry
        for entry in sorted(folder.iterdir())
        # A workdir may lie among the documents.
        if not _NOT_DATA.fullmatch(entry.name) and not (entry / "run.json").exists()
    ]
    if unknown := {entry for entry in entries if not _is_readable(entry) and not entry.is_dir()}:
        logger.warning(
            "%s: skipped %d file(s), such as %s, whose extension is not one of %s.",
            *(folder, len(unknown), min(unknown).name, ", ".join(EXTENSIONS)),
        )
    return [entry for entry in entries if entry not in unknown]


def _read_file(path: Path, name: str, options: Wiki727KOptions) -> Iterator[Article]:
    with located(path):
        text = files.read_text(path)
        extension = split_extension(path)[1]
        if extension:
            check_choice("format", extension, EXTENSIONS)
        if extension == ".json":
            yield from read_json(text, name)
        elif extension in (".jsonl", ".ndjson"):
            yield from read_json_lines(text, name)
        elif extension in (".md", ".markdown"):
            yield read_markdown(text, name)
        else:
            yield read_lines(text, name, options)


def read_entries(
    entries: Iterable[Path], root: Path, options: Wiki727KOptions
) -> Iterator[Article]:
    """The articles in some files and folders. Those without an id get their path below `root`."""
    for entry in entries:
        if entry.is_dir():
            yield from read_entries(list_folder(entry), root, options)
        else:
            yield from _read_file(entry, entry.relative_to(root).as_posix(), options)


def split_sentences(
    articles: Iterable[Article], splitter: Splitter, source: object, limit: int = 0
) -> list[Document]:
    """The first `limit` documents that have text, or all for 0. `source` is for messages."""
    empty_ids = []

    def with_text() -> Iterator[Document]:
        for article in tqdm(articles, "Reading", unit=" documents", leave=False, disable=None):
            if len(document := article.split(splitter)):
                yield document
            else:
                empty_ids.append(article.id)

    documents = list(itertools.islice(with_text(), limit or None))
    if not documents:
        raise InputError(
            f"{source} holds no document with text. Corpus files end in "
            f"{', '.join(EXTENSIONS)}, or have no extension."
        )
    if empty_ids:
        message = "%s: skipped %d document(s) without text, such as %r."
        logger.warning(message, source, len(empty_ids), empty_ids[0])
    return documents


def read_corpus(path: Path, splitter: Splitter, options: Wiki727KOptions) -> list[Document]:
    """Every document in a file or a folder."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Name a corpus file or a folder of them.")
    root = path if path.is_dir() else path.parent
    return split_sentences(read_entries([path], root, options), splitter, path)
