"""Pretrained models through the real client, from a stand-in for the hub on loopback."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest
import tiny
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from multicap import UserError
from multicap.encoding.backbone import load_backbone
from multicap.encoding.features import Provenance
from multicap.entries import NO_FILE, TranslationParams
from multicap.hub import hub_file, latest_revision
from multicap.translation.translate import translate

OLD, NEW = "a" * 40, "b" * 40
REFUSALS = {"gated": (401, "GatedRepo"), "absent": (401, "RepoNotFound")}


class Hub(BaseHTTPRequestHandler):
    """`server.commits` has the folder of each commit, and the last is the branch `main`."""

    def do_HEAD(self):
        _, _, model, _, revision, file = f"{self.path}//".split("/")[:6]
        commits, self.body = self.server.commits, b""
        commit = [*commits][-1] if revision == "main" else revision
        if model == "slow":
            self.server.over.wait()
            return
        if self.path.startswith("/api/"):  # transformers asks for chat templates
            status, code = 404, "EntryNotFound"
        elif model in REFUSALS:
            status, code = REFUSALS[model]
        elif commit not in commits:
            status, code = 404, "RevisionNotFound"
        elif not (commits[commit] / file).exists():
            status, code = 404, "EntryNotFound"
        else:
            status, code, self.body = 200, "", (commits[commit] / file).read_bytes()
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha256(self.body).hexdigest())
        self.send_header("Content-Length", str(len(self.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)

    def do_CONNECT(self):  # as a proxy that wants a password
        self.send_error(407)

    def log_message(self, *_):
        pass


def point_at(address, monkeypatch):
    monkeypatch.setattr(constants, "ENDPOINT", address)
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    huggingface_hub.close_session()  # a new one reads the proxy's variables again


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.commits, server.over = {OLD: tmp_path / "old"}, threading.Event()
        server.commits[OLD].mkdir()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(f"http://127.0.0.1:{server.server_port}", monkeypatch)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's tries
        yield server
        server.over.set()
        server.shutdown()
    huggingface_hub.close_session()


@pytest.mark.parametrize(
    ("name", "revision", "message"),
    [
        ("team/gated", None, "It is gated.*hf auth login"),
        ("team/absent", None, "no such model, or it is private"),
        ("team/model", NEW, "no such revision"),
        ("team/model", None, "lacks that file"),
    ],
)
def test_a_refusal_of_the_hub_keeps_its_reason(name, revision, message, hub):
    with pytest.raises(UserError, match=message):
        load_backbone(name, revision)


def test_a_translator_is_asked_for_at_its_revision(hub):
    entry = {"input": "a.txt", "output": "data/translations/a.json", "source": "en", "target": "de"}
    entry |= {"name": "team/model", "folder": NO_FILE, "revision": NEW}
    with pytest.raises(UserError, match="no such revision"):
        translate(["A cat."], TranslationParams(**entry))


def test_a_time_out_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.05)
    monkeypatch.setattr("huggingface_hub.file_download._ETAG_RETRY_TIMEOUT", 0.05, raising=False)
    with pytest.raises(UserError, match="did not answer in time"):
        hub_file("team/slow", "config.json")


def test_a_proxy_that_refuses_is_named(hub, monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{hub.server_port}")
    monkeypatch.setenv("no_proxy", "")
    point_at(f"https://127.0.0.1:{hub.server_port}", monkeypatch)
    with pytest.raises(UserError, match=r"407.*\n.*HTTPS_PROXY"):
        hub_file("team/model", "config.json")


@pytest.mark.parametrize("own_tokenizer", [False, True])
def test_an_open_clip_model_keeps_to_its_commit(own_tokenizer, hub, siglip, tmp_path):
    name, old = "open_clip:hf-hub:team/model", tiny.open_clip_backbone(hub.commits[OLD])
    if own_tokenizer:
        for file in siglip.glob("tokenizer*"):
            shutil.copy(file, old)
        config = json.loads((old / "open_clip_config.json").read_text())
        config["model_cfg"]["text_cfg"] |= {"hf_tokenizer_name": "team/model"}
        (old / "open_clip_config.json").write_text(json.dumps(config))
    expected = load_backbone(f"open_clip:local-dir:{old}").encode_text(["A dog."])
    assert latest_revision(name) == OLD

    hub.commits[NEW] = shutil.copytree(old, tmp_path / "new")
    weights = hub.commits[NEW] / "open_clip_model.safetensors"
    save_file({key: -value for key, value in load_file(weights).items()}, weights)
    # As release 0.1.0 recorded it.
    released = Provenance.from_stored({"name": name, "revision": None, "identity": f"{name}@{OLD}"})
    pinned, latest = load_backbone(name, released.revision), load_backbone(name)
    assert (pinned.provenance.identity, latest.provenance.revision) == (f"{name}@{OLD}", NEW)
    assert not torch.allclose(latest.encode_text(["A dog."]), expected)
    torch.testing.assert_close(pinned.encode_text(["A dog."]), expected)
