"""How the first release read corpora, so that a run which it began goes on with the same data.

No new run reads anything this way.
"""

import dataclasses
import itertools
import re
from typing import Any

from markdown_it import MarkdownIt

from seg_jax.data.article import Article, Section
from seg_jax.data.formats import records
from seg_jax.data.formats.lines import PLACEHOLDER
from seg_jax.data.reading_options import ReadingOptions
from seg_jax.text import punkt
from seg_jax.text.sentences import BLANK_LINE, Span, cut_after, trimmed, with_plain_spaces

_FULL_WIDTH_END = re.compile("[。！？]++(?:[」』）”’]++(?!と)|(?![」』）”’]))")  # noqa: RUF001
_FRONT_MATTER = r"\A\s*(?:---|\+\+\+)[ \t]*\n[\w-]+ ?[:=].*?\n(?:---|\+\+\+|\.\.\.)[ \t]*$"
_COMMENT = r"(?<!`)<!--(?:(?!<!--).)*?-->"
_IMAGE = r"!\[[^][\n]*\]\([^()\n]*\)"
_HIDDEN = re.compile(rf"{_FRONT_MATTER}|{_COMMENT}|\[{_IMAGE}\]\([^()\n]*\)|{_IMAGE}", re.S | re.M)
_BARE_TITLE = re.compile(r"(?:\b[A-Z][a-z]?\. |\.\w|[^\n.!?。]){0,100}")
_SEPARATOR = re.compile(r"={8,}(?:\s*,\s*(?P<level>\d{1,3})\s*,.*)?")


def split_builtin(text: str, paragraph_break: re.Pattern[str]) -> list[Span]:
    spans: list[Span] = []
    for offset, end in cut_after(text, paragraph_break, _FULL_WIDTH_END):
        lengths = punkt.sentence_ends(with_plain_spaces(text[offset:end]))
        spans += itertools.pairwise([offset, *(offset + length for length in lengths), end])
    return list(trimmed(text, spans))


def with_its_headings(article: Article) -> Article:
    """The article without any headings, unless it is in our own JSON."""
    if article.paragraph_break is BLANK_LINE:
        return article
    sections = [dataclasses.replace(section, heading=None) for section in article.sections]
    return dataclasses.replace(article, sections=sections)


def read_record(record: Any, default_id: str, location: str) -> Article:
    """The article in an object, by the keys that the release knew."""

    def only(value: Any, *keys: str) -> Any:
        return {k: value[k] for k in keys if k in value} if isinstance(value, dict) else value

    record = only(record, "id", "sections", "text", "annotations")
    if isinstance(record, dict) and isinstance(sections := record.get("sections"), list):
        record["sections"] = [only(section, "text", "topic", "heading") for section in sections]
    return records.read_record(record, default_id, location)


def read_lines(text: str, name: str, options: ReadingOptions) -> Article:
    sections: list[list[str]] = [[]]
    is_kept = True
    for line in map(str.strip, text.split("\n")):
        if separator := _SEPARATOR.fullmatch(line):
            level = int(separator["level"] or 0)
            is_kept = options.preface or level != 1
            sections += [] if 0 < options.wiki727k_max_level < level else [[]]
        elif is_kept and not PLACEHOLDER.fullmatch(line):
            sections[-1] += filter(None, [line])
    return Article(name, [Section("\n".join(lines)) for lines in sections], paragraph_break=None)


def read_markdown(text: str, name: str) -> Article:
    text = _HIDDEN.sub("", text)
    lines = text.split("\n")
    tokens = MarkdownIt("commonmark").enable("table").disable("html_block").parse(text)
    levels: list[str] = []
    topics: list[str | None] = [None]
    bodies: list[list[str]] = [[]]
    for index, token in enumerate(tokens):
        if token.level or token.map is None or token.type == "hr":
            continue
        if token.type != "heading_open":
            bodies[-1].append("\n".join(lines[slice(*token.map)]).strip())
        elif token.markup == "-" and re.search(r"\n|\w\w\.$", tokens[index + 1].content):
            # Prose with a rule directly below it, which CommonMark takes for a heading.
            bodies[-1].append(tokens[index + 1].content)
        else:
            words = "".join(child.content for child in tokens[index + 1].children or [])
            levels.append(token.tag)
            topics.append(" ".join(words.lower().split()) or None)
            bodies.append([])
    texts = ["\n\n".join(blocks) for blocks in bodies]

    # A title, marked or not, is neither a topic nor a sentence.
    if levels and _BARE_TITLE.fullmatch(texts[0]):
        texts[0] = ""
    if len(levels) > 1 and levels[0] == "h1" and levels.count("h1") == 1:
        topics[1] = None
    return Article(name, [Section(*section) for section in zip(texts, topics, strict=True)])
