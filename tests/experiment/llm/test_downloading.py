"""hf:MODEL by its name, from a stand-in for Hugging Face on this machine."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytest.importorskip("huggingface_hub")

COMMIT = "a" * 40
FILES = {
    "config.json": b"{}",
    "tokenizer.json": b"{ }",
    "model.safetensors": b"weights",
    "pytorch_model.bin": b"a pickle",
    "own.py": b"code",
}
FIND = "from statespan.experiment.agents.llm.local_files import find_model; find_model('maker/model')"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        name = self.path.rpartition("/")[2]
        self.begin(self.server.sizes[name], hashlib.sha1(FILES[name]).hexdigest())

    def do_GET(self):
        if "/tree/" in self.path:
            listed = [
                {"type": "file", "path": name, "size": size, "oid": hashlib.sha1(FILES[name]).hexdigest()}
                for name, size in self.server.sizes.items()
            ]
            body = json.dumps(listed).encode()
        elif self.path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in self.server.sizes]
            body = json.dumps({"id": "maker/model", "sha": COMMIT, "siblings": siblings}).encode()
        else:
            self.server.sent.add(name := self.path.rpartition("/")[2])
            body = FILES[name]
        self.begin(len(body), "")
        self.wfile.write(body)

    def begin(self, size, tag):
        self.server.asked += 1
        self.send_response(200)
        for name, value in (("Content-Length", size), ("ETag", tag), ("X-Repo-Commit", COMMIT)):
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.sizes, server.sent, server.asked = {name: len(each) for name, each in FILES.items()}, set(), 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def find(hub, home):
    """The library reads its address as it is imported, so this takes a process of its own."""
    own = {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(home),
        "NO_PROXY": "127.0.0.1",
    }
    others = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    return subprocess.run([sys.executable, "-c", FIND], env=others | own, capture_output=True, text=True)


def test_no_code_and_no_pickle_is_downloaded_and_a_cached_model_needs_no_network(hub, tmp_path):
    assert (first := find(hub, tmp_path)).returncode == 0, first.stderr
    assert hub.sent == {"config.json", "tokenizer.json", "model.safetensors"}
    hub.asked = 0
    assert find(hub, tmp_path).returncode == 0 and not hub.asked


def test_a_model_too_large_for_the_memory_is_refused_before_it_is_downloaded(hub, tmp_path):
    hub.sizes["model.safetensors"] = 10**14
    assert "Choose a smaller model" in find(hub, tmp_path).stderr
    assert not hub.sent


def test_a_model_with_only_pickled_weights_is_refused_without_them(hub, tmp_path):
    del hub.sizes["model.safetensors"]
    assert "other formats can run code" in find(hub, tmp_path).stderr
    assert "pytorch_model.bin" not in hub.sent
