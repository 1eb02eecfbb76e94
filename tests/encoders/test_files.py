"""What is downloaded, and when, from a stand-in for the hub on loopback."""

import hashlib
import http.server
import json
import re
import shlex
import threading
import urllib.parse

import numpy as np
import pytest
import safetensors.numpy

from seg_jax.encoders import SentenceEncoder
from tests import commands, tiny

COMMIT = "c0ffee" * 6 + "abcd"

LOAD = """
import sys
from seg_jax import InputError
from seg_jax.encoders import SentenceEncoder
from seg_jax.encoders.static import StaticEncoder
for kind, name in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        print({"whole": SentenceEncoder, "table": StaticEncoder}[kind](name).revision)
    except InputError as error:
        print(error)
"""


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves the server's `models` folder, and notes each file that is sent whole."""

    def do_GET(self):
        path = urllib.parse.urlsplit(self.path).path.removeprefix("/api/models")
        _, owner, model, action, _, file, *_ = f"{path}////".split("/")
        folder, status, body = self.server.models / owner / model, 200, b"[]"
        names = sorted(own.name for own in folder.glob("*"))
        if action == "resolve" and file in names:
            body = (folder / file).read_bytes()
            if part := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
                status, body = 206, body[int(part[1]) : int(part[2]) + 1]
            elif self.command == "GET":
                self.server.sent.append(f"{model}/{file}")
        elif action == "tree" and not file:
            sizes = {name: (folder / name).stat().st_size for name in names}
            tree = [{"type": "file", "path": n, "size": s, "oid": n} for n, s in sizes.items()]
            body = json.dumps(tree).encode()
        elif action in ("revision", "") and names:
            siblings = [{"rfilename": name} for name in names]
            body = json.dumps({"id": model, "sha": COMMIT, "siblings": siblings}).encode()
        else:
            status, body = 404, b"{}"
        self.send_response(status)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        if status == 404:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Only new processes use it, since the hub's client reads these variables once."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.models, server.sent = tmp_path / "hub", []
        (server.models / "lab").mkdir(parents=True)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "home/hub"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("DISABLE_SAFETENSORS_CONVERSION", "1")  # That is a remote service.
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_weights_are_downloaded_only_for_a_model_that_can_be_used(hub):
    changes = {
        "good": {},
        "relu": {"hidden_act": "relu"},
        "short": {"max_position_embeddings": 64},
        "electra": {"model_type": "electra"},
        "cousin": {"model_type": "electra"},
        "gpt": {"model_type": "gpt2"},
    }
    for name, fields in changes.items():
        config = tiny.write_encoder(hub.models / "lab" / name) / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | fields))
    safetensors.numpy.save_file({"wte.weight": np.ones(2)}, config.with_name("model.safetensors"))
    expected = {
        "whole lab/good": COMMIT,
        "whole lab/relu": "lab/relu: Unknown encoder activation 'relu'",
        "whole lab/short": "takes 6 to 64",
        "whole lab/electra": "Choose one of: bert, distilbert, modernbert",
        "table lab/cousin": COMMIT,
        "table lab/gpt": "lab/gpt lacks embeddings.tok_embeddings.weight or embeddings.word_",
    }
    done = commands.run("-c", LOAD, *" ".join(expected).split())
    for line, message in zip(done.stdout.splitlines(), expected.values(), strict=True):
        assert message in line, done.stderr
    weights = [file for file in hub.sent if file.endswith(".safetensors")]
    assert weights == ["good/model.safetensors", "cousin/model.safetensors"]


@pytest.mark.parametrize("on_the_hub", [True, False])
def test_the_remedy_for_pickled_weights_works(hub, tiny_encoder, tmp_path, on_the_hub):
    torch = pytest.importorskip("torch")
    source = tiny.write_encoder(hub.models / "lab" / ("specter" if on_the_hub else "it's $mine"))
    tensors = safetensors.numpy.load_file(source / "model.safetensors")
    torch.save({k: torch.tensor(v) for k, v in tensors.items()}, source / "pytorch_model.bin")
    (source / "model.safetensors").unlink()

    name = "lab/specter" if on_the_hub else source
    refusal = commands.run("-c", LOAD, "whole", name).stdout
    assert "specter/pytorch_model.bin" not in hub.sent
    _, *remedy = shlex.split(re.search(r"run `(python .*)`, and", refusal)[1])
    done = commands.run(*remedy, cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    copy = tmp_path / (name if on_the_hub else re.search(r"encoder.name to (.*)\.$", refusal)[1])
    assert copy.name == source.name
    converted, original = (
        SentenceEncoder(str(folder)).encode(["Rain snow.", "coin"])
        for folder in (copy, tiny_encoder)
    )
    np.testing.assert_array_equal(converted, original)
