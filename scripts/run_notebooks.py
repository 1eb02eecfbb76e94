"""Runs the notebooks, and stores in them the text and the plots that a reader should expect.

    python scripts/run_notebooks.py

Run it after changing a notebook's code. The report is left out, since it is large.
"""

import tempfile
from pathlib import Path
from typing import Any

import nbclient
import nbformat

from seg_jax import storage

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def code_digest(notebook: Any) -> str:
    """Stored beside the outputs, so that a test can tell when they are stale."""
    return storage.digest([cell.source for cell in notebook.cells if cell.cell_type == "code"])[:16]


def run(path: Path) -> None:
    notebook = nbformat.read(path, 4)
    metadata = {**notebook.metadata, "code_digest": code_digest(notebook)}
    with tempfile.TemporaryDirectory() as folder:
        nbclient.execute(notebook, cwd=folder, record_timing=False, coalesce_streams=True)
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [
            output
            for output in cell.outputs
            if output.get("name") == "stdout" or "image/png" in output.get("data", ())
        ]
    notebook.metadata = metadata
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for notebook_path in sorted(NOTEBOOKS.glob("*.ipynb")):
        run(notebook_path)
