"""The launcher, against a gcloud that only writes down what it is asked."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile

import pytest

from seg_jax import main, sweep
from tests import commands

GCLOUD = """
import json, shutil, sys
print(json.dumps(sys.argv[1:]))
if sys.argv[4] == "scp":
    shutil.copy(sys.argv[5], {archive!r})
"""

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.mark.parametrize(
    ("command", "flag", "workers"),
    [("train", "--config=configs/bilstm.py:en_city", "all"), ("sweep", "--sweep=mine.py", "0")],
)
def test_the_clone_and_the_flags_reach_the_right_hosts(command, flag, workers, tmp_path):
    clone, archive = tmp_path / "my clone", tmp_path / "sent.tar.gz"
    shutil.copytree(commands.ROOT / "launch", clone / "launch")
    for name, text in {".gitignore": "secret", "secret": "", "mine.py": ""}.items():
        (clone / name).write_text(text)
    subprocess.run(["git", "init", "--quiet", clone], check=True)
    (tmp_path / "gcloud.py").write_text(GCLOUD.format(archive=str(archive)))
    stand_in = shlex.join([sys.executable, str(tmp_path / "gcloud.py")])
    (tmp_path / "gcloud").write_text(f'#!/bin/sh\nexec {stand_in} "$@"')
    (tmp_path / "gcloud").chmod(0o755)
    workdir = "a b; $(c) 'd'"
    done = subprocess.run(
        ["bash", clone / "launch/cloud_tpu.sh", "t", "z", command, flag, f"--workdir={workdir}"],
        env={**os.environ, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        check=True,
    )
    calls = list(map(json.loads, done.stdout.splitlines()))
    assert [call[3] for call in calls] == ["scp", "ssh", "ssh"]
    assert all(call[-2:] == ["--zone=z", f"--worker={workers}"] for call in calls)
    with tarfile.open(archive) as sent:
        assert {"mine.py", "secret"} & set(sent.getnames()) == {"mine.py"}
    subprocess.run(["bash", "-n", "-c", calls[1][5].removeprefix("--command=")], check=True)

    name, *flags = shlex.split(calls[2][5])[4:]
    arguments = {"train": main, "sweep": sweep}[name].parse(flags)
    assert str(arguments.workdir) == workdir
    assert getattr(arguments, "distributed", False) == (command == "train")
