"""A real `multicap serve`, on loopback."""

import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from http.client import HTTPConnection

import httpx
import pytest
import tiny
from browser import PHONE, browser_page, fits_width
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

from multicap import Captioner

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def address(built, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    command = [sys.executable, "-m", "multicap", "serve", "--model", "data/models/plus"]
    with subprocess.Popen(
        [*command, "--port", "0", "--max-upload", "1"],
        cwd=built.project,
        env=os.environ | {"MULTICAP_CACHE": str(scratch / "cache"), "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            lines = (re.match(r"Serving at (.*)", line) for line in process.stderr)
            yield next(found[1] for found in lines if found)
        finally:
            process.terminate()
            log = process.communicate(timeout=60)[1]
    assert "Traceback" not in log
    assert not [*scratch.rglob("*.png"), *scratch.rglob("*.jpg")]  # no upload is left


@pytest.fixture(scope="module")
def captioner(built):
    return Captioner.load(built.project / "data/models/plus")


def post(address, name, content, **data):
    return httpx.post(f"{address}/caption", files={"file": (name, content)}, data=data, timeout=60)


@pytest.fixture
def eight(tmp_path):
    """Requests for files of one name."""
    paths = [tmp_path / str(seed) / "a.png" for seed in range(7)]
    for seed, path in enumerate(paths):
        path.parent.mkdir()
        tiny.picture(seed + 10).save(path)
    return list(zip([*paths, tiny.video(tmp_path / "a.mp4")], ["en", "zh"] * 4, strict=True))


def test_it_is_on_loopback_with_analytics_off(address):
    assert address.startswith("http://127.0.0.1:")
    assert httpx.get(f"{address}/config", timeout=60).json()["analytics_enabled"] is False
    assert httpx.get(address, headers={"Host": "shop.example"}).status_code == 400


def test_eight_requests_at_once_each_get_their_own_answer(address, captioner, eight):
    with ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(post, address, p.name, p.read_bytes(), lang=lang) for p, lang in eight]
    right = [asdict(captioner.caption(p, lang)[0]) | {"path": p.name} for p, lang in eight]
    assert [answer.result().json() for answer in sent] == right
    assert len({str(answer) for answer in right}) > 5


def test_so_do_eight_visitors_of_the_page(address, captioner, eight, tmp_path):
    client = Client(address, analytics_enabled=False, verbose=False, download_files=False)
    jobs = [client.submit(handle_file(path), lang, api_name="/caption") for path, lang in eight]
    for job, (path, lang) in zip(jobs, eight, strict=True):
        boxes, (right,) = job.result(60), captioner.caption(path, lang)
        assert boxes[2]["value"] == right.caption
        assert boxes[4]["value"].startswith(f"{right.confidence:.2f}")
        assert boxes[5]["value"].splitlines() == right.nearest
    with pytest.raises(AppError, match="Upload the file itself"):
        client.predict(handle_file(f"{address}/config"), "en", api_name="/caption")


def test_a_bad_request_gets_a_message(address, built):
    picture = (built.root / "media/a.jpg").read_bytes()
    for answer, status, message in [
        (post(address, "a.jpg", picture[:300]), 422, "not a readable picture"),
        (post(address, "../a.mp4", b""), 422, "not a readable video"),
        (post(address, "a.jpg", picture, lang="fr"), 400, "use: en, zh"),
        (httpx.post(f"{address}/caption", content=picture), 400, "field `file`"),
        (httpx.post(f"{address}/caption", content=iter([picture])), 411, "Content-Length"),
    ]:
        assert (answer.status_code, message in answer.json()["error"]) == (status, True)
    assert post(address, "a.jpg", picture).json()["lang"] == "en"


def test_a_large_upload_is_refused_before_it_is_sent(address):
    with closing(HTTPConnection(address.removeprefix("http://"), timeout=60)) as connection:
        connection.request("POST", "/caption", headers={"Content-Length": str(2**21)})
        answer = connection.getresponse()
        assert (answer.status, b"limit of 1 MB" in answer.read()) == (413, True)
    files = {"files": ("a.png", bytes(2**20 + 1))}
    assert httpx.post(f"{address}/gradio_api/upload", files=files).status_code == 413


def test_a_port_in_use_is_named(built, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = "--model", built.project / "data/models/plus", "--port", taken.getsockname()[1]
        assert "Try another --port" in cli("serve", *options)[0]


def test_the_page_captions_a_drop_in_each_language_and_explains_a_bad_file(
    address, built, captioner, write
):
    with browser_page() as (page, faults):

        def drop(path):
            page.goto(address)
            page.locator("input[type=file]").set_input_files(path)

        for name in ("a.jpg", "clip.mp4"):
            drop(path := built.root / "media" / name)
            for lang in ("en", "zh"):
                page.get_by_label(lang, exact=True).check()
                (right,) = captioner.caption(path, lang)
                expect(page.get_by_label("Caption")).to_have_value(right.caption, timeout=60_000)
                expect(page.get_by_label("Nearest")).to_have_value("\n".join(right.nearest))
        page.set_viewport_size(PHONE)
        drop(write("<img src=x onerror=alert(1)>.jpg", "no picture"))
        error = re.compile("not a readable picture")
        expect(page.get_by_role("textbox", name="Error")).to_have_value(error, timeout=60_000)
        assert fits_width(page)
    assert faults == []
