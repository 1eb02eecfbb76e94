"""Markdown, in which each heading opens a section, gives its topic, and is left out of the text."""

import re

from markdown_it import MarkdownIt

from seg_jax.data.document import Article, Section

_PARSER = MarkdownIt("commonmark").enable("table")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n[\w-]+:.*?\n(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_BARE_TITLE = re.compile(r"[^\n]{0,200}(?<![.!?。\"”'’])")  # noqa: RUF001


def read_markdown(text: str, name: str) -> Article:
    text = _FRONT_MATTER.sub("", text)
    lines = text.split("\n")
    tokens = _PARSER.parse(text)
    levels: list[str] = []
    topics: list[str | None] = [None]
    bodies: list[list[str]] = [[]]
    for index, token in enumerate(tokens):
        if token.level or token.map is None:
            continue
        if token.type == "heading_open":
            words = "".join(child.content for child in tokens[index + 1].children or [])
            levels.append(token.tag)
            topics.append(" ".join(words.lower().split()) or None)
            bodies.append([])
        elif token.type != "hr" and not re.fullmatch(r"\s*<!--.*-->\s*", token.content, re.S):
            bodies[-1].append("\n".join(lines[slice(*token.map)]).strip())
    texts = ["\n\n".join(blocks) for blocks in bodies]

    # A title, marked or not, is neither a topic nor a sentence.
    if levels and _BARE_TITLE.fullmatch(texts[0]):
        texts[0] = ""
    if len(levels) > 1 and levels[0] == "h1" and levels.count("h1") == 1:
        topics[1] = None
    return Article(name, [Section(*section) for section in zip(texts, topics, strict=True)])
