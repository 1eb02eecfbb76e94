"""Markdown, in which each heading opens a section, gives its topic, and is left out of the text."""

import logging
import re

from markdown_it import MarkdownIt

from seg_jax.data.document import Article, Section

logger = logging.getLogger(__name__)

# An HTML block would swallow a heading on the line below it.
_PARSER = MarkdownIt("commonmark").enable("table").disable("html_block")
_FRONT_MATTER = r"\A\s*(?:---|\+\+\+)[ \t]*\n[\w-]+ ?[:=].*?\n(?:---|\+\+\+|\.\.\.)[ \t]*$"
_COMMENT = r"(?<!`)<!--(?:(?!<!--).)*?-->"
_IMAGE = r"!\[[^][\n]*\]\([^()\n]*\)"
_HIDDEN = re.compile(rf"{_FRONT_MATTER}|{_COMMENT}|\[{_IMAGE}\]\([^()\n]*\)|{_IMAGE}", re.S | re.M)
_BARE_TITLE = re.compile(r"(?:\b[A-Z][a-z]?\. |\.\w|[^\n.!?。]){0,100}")
_LIKE_A_HEADING = re.compile(r"^#{2,6}[^#\n].*", re.M)


def read_markdown(text: str, name: str) -> Article:
    text = _HIDDEN.sub("", text)
    lines = text.split("\n")
    tokens = _PARSER.parse(text)
    levels: list[str] = []
    topics: list[str | None] = [None]
    bodies: list[list[str]] = [[]]
    for index, token in enumerate(tokens):
        if token.level or token.map is None or token.type == "hr":
            continue
        block = "\n".join(lines[slice(*token.map)]).strip()
        if token.type != "heading_open":
            bodies[-1].append(block)
            is_code = token.type == "fence" and block.endswith(token.markup)
            if not is_code and (missed := _LIKE_A_HEADING.search(block)):
                logger.warning(
                    "%s: %.40r is read as text. A heading needs a space after its marks, and any "
                    "code fence above it closed.",
                    *(name, missed[0]),
                )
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
