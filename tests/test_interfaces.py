"""What goes into `Captioner` and comes out of `caption`, beside paths and printed lines."""

import csv
import hashlib
import json
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import tiny
from huggingface_hub import ModelCard
from PIL import Image

from multicap import Captioner, Unreadable, UserError


@pytest.fixture(scope="module")
def model(built):
    return built.project / "data/models/plus"


@pytest.fixture(scope="module")
def captioner(model):
    return Captioner.load(model)


@pytest.fixture
def photos(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(built.root / "media", Path("photos"))


def test_images_and_arrays_are_captioned_as_their_files_are(captioner, tmp_path, monkeypatch):
    seen, prepare = [], captioner._backbone.prepare
    monkeypatch.setattr(captioner._backbone, "prepare", lambda x: seen.extend(x) or prepare(x))
    upright, path = tiny.picture(3), tmp_path / "turned.png"
    (exif := Image.Exif())[0x0112] = 6
    upright.rotate(90, expand=True).save(path, exif=exif)
    opened, array = Image.open(path), np.asarray(upright)
    given = [upright, path, opened, array, array / 255, np.asarray(upright.convert("RGBA"))]
    found = captioner.caption(iter(given), "zh")
    assert [c.path for c in found[:3]] == ["<picture 0>", str(path), "<picture 2>"]
    assert all(replace(c, path="") == replace(found[1], path="") for c in found)
    assert [np.array_equal(picture, array) for picture in seen] == [True] * 6
    assert opened.size == (40, 48)  # the caller's own is not turned
    assert captioner.caption(array, "zh") == captioner.caption(upright, "zh") == found[:1]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((3, 40, 48), np.uint8), "the shape is (3, 40, 48)"),
        (np.zeros((2, 40, 48, 3), np.uint8), "a list for several"),
        (np.zeros((0, 48, 3), np.uint8), "the shape is"),
        (np.full((40, 48, 3), 200.0), "floats from 0 to 1"),
        (np.full((40, 48), np.nan), "floats from 0 to 1"),
        (np.ones((40, 48, 3), np.int64), "use uint8"),
        (np.zeros((1, 2000), np.uint8), "past the limit"),
    ],
)
def test_an_ambiguous_array_is_refused_and_stops_no_other(captioner, array, message):
    bad, good = captioner.caption([array, np.zeros((8, 8, 1), np.uint8)])
    assert isinstance(bad, Unreadable)
    assert message in bad.error
    assert good.caption


def test_the_csv_holds_every_file_and_no_formula(cli, model, photos):
    (photos / "b.png").rename("=1+1;@x.png")
    Path("-bad.jpg").write_text("no picture")
    options = "--model", model, "--lang", "zh", "--json", "--csv", "out.csv"
    status, output = cli("caption", *options, "--", "=1+1;@x.png", "-bad.jpg", "photos/小狗 1.JPG")
    printed = [json.loads(line) for line in output.splitlines()]
    content = Path("out.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(content.decode("utf-8-sig").splitlines()))
    assert [row["path"] for row in rows] == ["'=1+1;@x.png", "'-bad.jpg", "photos/小狗 1.JPG"]
    assert b'"\'=1+1;@x.png"' in content
    for key in ("caption", "error", "confidence"):
        assert [row[key] for row in rows] == [str(line.get(key, "")) for line in printed]
    assert status == 1


def test_metadata_names_files_within_their_folder(cli, model, photos):
    (photos / "bad.jpg").write_text("no picture")
    output = cli("caption", "./photos/", "--model", model, "--metadata")[1]
    rows = map(json.loads, (photos / "metadata.jsonl").read_bytes().splitlines())
    assert [f"photos/{row['file_name']}\t{row['text']}" for row in rows] == output.splitlines()
    assert "photos/more/a.jpg" in output
    assert "one folder" in cli("caption", "photos/a.jpg", "--model", model, "--metadata")[0]


@pytest.mark.parametrize(
    ("option", "name"),
    [
        (["--csv", "photos/out.csv"], "out.csv"),
        (["--metadata"], "metadata.jsonl"),
        (["--txt"], "a.txt"),
    ],
)
def test_a_file_is_replaced_only_on_request(cli, model, photos, option, name):
    (photos / name).write_text("mine")
    status, _ = cli("caption", photos, "--model", model, *option)
    assert (photos / name).read_text() == "mine"
    assert status == 0 if name == "a.txt" else "use --overwrite to replace it" in status
    assert cli("caption", photos, "--model", "gone", *option, "--overwrite")[0] != 0
    assert (photos / name).read_text() == "mine"
    assert cli("caption", photos, "--model", model, *option, "--overwrite")[0] == 0
    assert "stands in the" in (photos / name).read_text("utf-8")
    assert not [*photos.rglob("*.partial")]


def test_two_pictures_never_share_a_txt(cli, model, photos):
    shutil.copy(photos / "b.png", photos / "a.png")
    options = "--txt", "--overwrite", "--csv", "out.csv"
    status, output = cli("caption", photos, "--model", model, *options)
    assert "photos/a.png gets no .txt" in status
    printed = dict(line.split("\t") for line in output.splitlines())
    del printed["photos/a.png"]
    assert {p: Path(p).with_suffix(".txt").read_text().strip() for p in printed} == printed
    assert Path("out.csv").exists()


def test_a_model_has_a_card_and_loads_without_one(model, tmp_path):
    card = ModelCard.load(model / "README.md")
    assert (card.data.language, card.data.pipeline_tag) == (["en", "zh"], "image-to-text")
    for warning in ("inherit the biases", "invent what a picture cannot show", "holds the sent"):
        assert warning in card.text
    bare = shutil.copytree(model, tmp_path / "bare", ignore=shutil.ignore_patterns("*.md"))
    assert Captioner.load(bare).languages == ["en", "zh"]


def test_a_model_loads_from_a_repository(model, captioner, photos, monkeypatch, tmp_path):
    """Through the real client, from a stand-in for the hub on loopback."""

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            known = self.path.startswith("/team/shop/resolve/")
            self.body = (model / self.path.split("/")[-1]).read_bytes() if known else b""
            self.send_response(200 if known else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(self.body).hexdigest())
            self.send_header("Content-Length", str(len(self.body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        command = [sys.executable, "-m", "multicap", "caption", "photos/a.jpg"]
        output = subprocess.check_output([*command, "--model", "team/shop"], encoding="utf-8")
        hub.shutdown()
    assert output == f"photos/a.jpg\t{captioner.caption('photos/a.jpg')[0].caption}\n"


def test_a_slip_in_a_folders_name_asks_no_hub(photos):
    with pytest.raises(UserError, match="photos/plus is not a model folder"):
        Captioner.load("photos/plus")


def test_another_kind_of_repository_is_refused():
    with pytest.raises(UserError, match="not a multicap model"):
        Captioner.load("google-bert/bert-base-uncased")
