"""Runs the notebooks from the top, in a real kernel that starts as Colab's does.

Opt-in, since it builds environments from PyPI. SEG_JAX_TEST_COLAB names a Python 3.13.
"""

import json
import os
import shutil
import subprocess

import nbclient
import nbformat
import pytest
from nbclient.exceptions import CellExecutionError

from tests import commands

PYTHON = os.environ.get("SEG_JAX_TEST_COLAB")
NOTEBOOKS = sorted((commands.ROOT / "notebooks").glob("*.ipynb"))
# Colab's Python, NumPy and JAX of August 2026. The rest are of the same age or older.
INSTALLED = """
    numpy==2.1.3 jax==0.7.2 jaxlib==0.7.2 flax==0.11.2 scipy==1.16.3 scikit-learn==1.6.1
    matplotlib==3.10.0 pandas==2.2.3 pillow==11.3.0 nltk==3.9.1 requests==2.32.4 tqdm==4.67.3
    ipykernel==6.17.1 ipython==7.34.0 jupyter_client==7.4.9 traitlets==5.7.1 setuptools==80.10.2
"""
IMPORTED = "import numpy, pandas, matplotlib.pyplot, PIL.Image, requests"
STILL_THE_SAME = """
import importlib.metadata, numpy, seg_jax
assert numpy.__version__ == importlib.metadata.version("numpy") == "2.1.3"
assert "site-packages" in seg_jax.__file__
"""

pytestmark = [
    pytest.mark.hub,
    pytest.mark.skipif(not PYTHON, reason="opt-in: set SEG_JAX_TEST_COLAB to a Python 3.13"),
]


@pytest.fixture
def run_all(tmp_path, monkeypatch):
    """Runs a notebook after some imports, in a folder that holds a copy of the clone."""
    python = tmp_path / "venv/bin/python"
    subprocess.run([PYTHON, "-m", "venv", tmp_path / "venv"], check=True)
    pip = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
    subprocess.run([*pip, *INSTALLED.split()], check=True)
    clutter = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__")
    shutil.copytree(commands.ROOT, tmp_path / "content/seg_jax", ignore=clutter)
    argv = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (tmp_path / "kernels/colab").mkdir(parents=True)
    (tmp_path / "kernels/colab/kernel.json").write_text(
        json.dumps({"argv": argv, "display_name": "Colab", "language": "python"})
    )
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def run(path, imports):
        notebook = nbformat.read(path, 4)
        first, last = map(nbformat.v4.new_code_cell, (imports, STILL_THE_SAME))
        notebook.cells = [first, *notebook.cells, last]
        nbclient.execute(notebook, cwd=tmp_path / "content", kernel_name="colab")
        return [output for cell in notebook.cells for output in cell.get("outputs", ())]

    return run


def test_run_all_works_the_first_time(run_all):
    # Only an import of the old JAX by the user's own hand needs a restart, and the cell says so.
    with pytest.raises(CellExecutionError, match=r"too old\. Restart the kernel"):
        run_all(NOTEBOOKS[0], f"{IMPORTED}, jax")

    first, metric, own = (run_all(path, IMPORTED) for path in NOTEBOOKS)
    for outputs, text in ((first, "Test P_k"), (metric, "no boundaries"), (own, "_model.zip")):
        assert text in "".join(output.get("text", "") for output in outputs)
    assert any("text/html" in output.get("data", ()) for output in first)
