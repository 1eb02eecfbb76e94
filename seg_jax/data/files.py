"""Reads a user's file as text or JSON, whatever its compression and encoding."""

import bz2
import gzip
import json
import lzma
import math
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from seg_jax.errors import InputError, brief

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}


def read_bytes(path: Path) -> bytes:
    """A file's content, decompressed."""
    try:
        return DECOMPRESSORS.get(path.suffix.lower(), bytes)(path.read_bytes())
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or brief(error)
        raise InputError(f"cannot read it ({reason}). Check the path and the file.") from error


def decode(data: bytes, encoding: str | None, hint: str) -> str:
    """The bytes as text, in the named encoding or a common one, without any byte-order mark."""
    if encoding:
        try:
            text = data.decode(encoding).removeprefix("\ufeff")
        except UnicodeError as error:
            message = f"it is not {encoding} ({brief(error)}). Name its encoding."
            raise InputError(message) from error
    else:
        matches = charset_normalizer.from_bytes(
            data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        # Not best(), which takes UTF-8 with one odd symbol for Windows-1252.
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        text = "\0" if match is None else str(match)
    if "\0" in text or text.startswith("%PDF-"):
        raise InputError(f"this is not text. Save it as UTF-8, or {hint}.")
    return text


def read_text(path: Path) -> str:
    """A file's text, decompressed, with line feeds for line ends."""
    text = decode(read_bytes(path), None, "move it out of the way")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str, hint: str, first_line: int = 1) -> Any:
    """The value of a JSON text. An error gives the line, and ends with `hint`."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        location = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{location}: not valid JSON ({error.msg}). {hint}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"line {first_line}: unreadable JSON ({brief(error)}). {hint}") from error


def parse_json_lines(text: str) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank."""
    # Not splitlines(), which also cuts at characters that a JSON string may hold.
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            yield number, parse_json(line, "Each line must be one JSON object.", number)
