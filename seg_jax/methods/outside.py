"""Methods from outside the package, named as `module:Name`: finding them, and their code."""

import ast
import contextlib
import importlib
import importlib.util
import inspect
import re
import site
import sys
from collections.abc import Iterator
from pathlib import Path

from seg_jax import storage
from seg_jax.errors import InputError, users_code
from seg_jax.methods.base import Method

FOLDERS: list[str] = []
"""Those of the config and sweep files that this process has run, the latest last."""


def is_outside(name: str) -> bool:
    return ":" in name


def make_importable(folder: str) -> None:
    """Adds a folder to the end of Python's path, where it can hide no installed package."""
    FOLDERS[:] = [*(other for other in FOLDERS if other != folder), folder]
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()


def import_method(name: str) -> type[Method]:
    """The class that `module:Name` names."""
    if not re.fullmatch(r"\w+(\.\w+)*:\w+", name) or ".py:" in name:
        raise InputError(f"The method {name!r} must be a module and a class, such as mine:Focal.")
    module_name, _, class_name = name.partition(":")
    try:
        spec = None if module_name in sys.modules else importlib.util.find_spec(module_name)
    except ImportError:
        spec = None
    if not spec and module_name not in sys.modules:
        raise InputError(
            f"There is no module {module_name} for the method {name}. Put {module_name}.py beside "
            "the config file, or install it."
        )
    with users_code(spec and spec.origin, "module"):
        module = importlib.import_module(module_name)
    method, file = getattr(module, class_name, None), getattr(module, "__file__", None)
    if not (isinstance(method, type) and issubclass(method, Method)) or inspect.isabstract(method):
        raise InputError(
            f"{file or module_name} has no method {class_name}. Name a subclass of "
            "seg_jax.methods.Method that has a build, in a module whose name no other has."
        )
    return method


def check_not_hidden(name: str, folder: Path) -> None:
    """Refuses a module beside a config if Python has another of that name, and would use that."""
    module_name = name.partition(":")[0]
    if is_outside(name) and (file := folder / f"{module_name}.py").is_file():
        used = getattr(sys.modules.get(module_name), "__file__", None)
        if used and Path(used).read_bytes() != file.read_bytes():
            raise InputError(
                f"{file} is hidden by {used}, which is already imported. Rename the module."
            )


def _imported_names(file: Path, package: str | None) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def sources(name: str) -> dict[str, bytes]:
    """The files of a method's module, and of those that it imports from its folder, by their paths.

    There are none for one of ours, for an installed package, or for a class in a notebook.
    """
    module_name = name.partition(":")[0]
    file = getattr(sys.modules.get(module_name), "__file__", None) if is_outside(name) else None
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    if not file or module_name == "__main__" or any(map(Path(file).is_relative_to, installed)):
        return {}
    root = Path(file).parents[module_name.count(".") + (Path(file).stem == "__init__")]
    files, waiting = {}, [module_name]
    while waiting:
        parts = waiting.pop().split(".")
        waiting += [".".join(parts[:-1])] if len(parts) > 1 else []
        for path in (Path(*parts).with_suffix(".py"), Path(*parts, "__init__.py")):
            if parts[0] != "seg_jax" and path.as_posix() not in files and (root / path).is_file():
                files[path.as_posix()] = (root / path).read_bytes()
                waiting += _imported_names(root / path, ".".join(path.parent.parts))
    return files


def fingerprint(files: dict[str, bytes]) -> str:
    """A digest of some `sources`, which comments and layout don't change."""
    return storage.digest({k: ast.unparse(ast.parse(code)) for k, code in files.items()})


@contextlib.contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """Within this, the modules in a folder take the place of any others with their names."""
    names = {path.stem for path in folder.glob("*")}

    def take_out() -> dict:
        loaded = [name for name in sys.modules if name.partition(".")[0] in names]
        return {name: sys.modules.pop(name) for name in loaded}

    hidden, wrote_bytecode = take_out(), sys.dont_write_bytecode
    sys.path.insert(0, str(folder.absolute()))
    sys.dont_write_bytecode = True  # The folder may be shared, and its files are checked.
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder.absolute()))
        sys.dont_write_bytecode = wrote_bytecode
        take_out()
        sys.modules.update(hidden)
