"""Configs and sweeps are Python files: finding one, and blaming its own line for an error."""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import Path

from seg_jax.errors import InputError, brief

_PACKAGE = Path(__file__).parents[1]


def shipped(folder: str) -> Path:
    """A wheel has configs/ and launch/ inside the package, and a clone has them beside it."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def find(path: Path, kind: str, folder: str) -> Path:
    """The user's own file or, for `folder`/NAME.py, the installed copy."""
    if path.is_file():
        return path
    if path.parent == Path(folder) and (shipped(folder) / path.name).is_file():
        return shipped(folder) / path.name
    names = ", ".join(f"{folder}/{file.name}" for file in sorted(shipped(folder).glob("*.py")))
    raise InputError(f"There is no {kind} {path}. Name a file of your own, or one of: {names}.")


@contextlib.contextmanager
def running(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The file is the user's own code.
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        place = f"{path}{lines[-1] if lines else ''}"
        raise InputError(f"{place}: {brief(error)}. Mend the {kind}.") from error
