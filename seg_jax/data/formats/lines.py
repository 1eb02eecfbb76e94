"""Corpora with a sentence a line and separator lines between segments: Choi and Wiki-727K."""

import dataclasses
import logging
import re

from seg_jax.data.document import Article, Section
from seg_jax.errors import InputError

logger = logging.getLogger(__name__)

_SEPARATOR = re.compile(r"={8,}(?:\s*,\s*(?P<level>\d{1,3})\s*,.*)?")
_PLACEHOLDER = re.compile(r"\*\*\*(?:list|formula|codice)\*\*\*\.?", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Wiki727KOptions:
    """Which of a Wiki-727K file's sections count. Published figures differ in both.

    Attributes:
        preface: Whether to keep the text before the first heading, which has level 1.
        max_level: The deepest heading that is a boundary, or 0 for all. The top level is 2.
    """

    preface: bool = True
    max_level: int = 0


def read_lines(text: str, name: str, options: Wiki727KOptions) -> Article:
    """The article in a Wiki-727K file, or in a Choi file, whose separators have no level."""
    sections: list[list[str]] = [[]]
    has_separator, keep_section = False, True
    for line in map(str.strip, text.split("\n")):
        if separator := _SEPARATOR.fullmatch(line):
            level = int(separator["level"] or 0)
            has_separator, keep_section = True, options.preface or level != 1
            if not 0 < options.max_level < level:
                sections.append([])
        elif line and keep_section and not _PLACEHOLDER.fullmatch(line):
            sections[-1].append(line)
    if sections[0] and not has_separator:
        raise InputError(
            "no line marks a segment. Separate segments with ========== (Choi) or "
            "========,LEVEL,TITLE. (Wiki-727K), or name the file .md, .json or .jsonl if it is "
            "one of those."
        )
    if len(sections[0]) == 1:
        logger.warning(
            "%s: the single line above the first separator is read as a segment. If it is a "
            "title, delete it.",
            name,
        )
    return Article(name, [Section("\n".join(lines)) for lines in sections], paragraph_break=None)
