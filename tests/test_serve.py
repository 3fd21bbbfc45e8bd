"""`multicap serve`: its route, and its page in a real browser."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from http.client import HTTPConnection

import httpx
import pytest
import tiny
from browser import PHONE, borrowed, chromium, fits_width, phone_video, watched_page
from playwright.sync_api import expect
from servers import MODEL, command, load_captioner, serving

from multicap import Unmet
from multicap.serving.upload_app import upload_app
from multicap.storage import file_hash


@pytest.fixture(scope="module")
def captioner():
    return load_captioner()


@pytest.fixture(scope="module")
def address(captioner):
    with serving(upload_app(captioner, megabytes=1)) as address:
        yield address


@pytest.fixture(scope="module")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    for seed, name in enumerate(["a.jpg", "b.png", "scan.tiff"]):
        tiny.picture(seed).save(folder / name)
    tiny.picture(4, (300, 900)).save(folder / "portrait.png")
    tiny.video(folder / "clip.mp4")
    return folder


def post(address, name, content, **data):
    return httpx.post(f"{address}/caption", files={"file": (name, content)}, data=data, timeout=60)


def test_it_answers_no_other_name_than_its_own(address):
    assert httpx.get(address).status_code == 200
    assert httpx.get(address, headers={"Host": "shop.example"}).status_code == 400


def test_eight_requests_at_once_each_get_their_own_answer(address, captioner, tmp_path):
    paths = [tmp_path / str(seed) / "a.png" for seed in range(7)]
    for seed, path in enumerate(paths):
        path.parent.mkdir()
        tiny.picture(seed + 10).save(path)
    eight = list(zip([*paths, tiny.video(tmp_path / "a.mp4")], ["en", "zh"] * 4, strict=True))
    with ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(post, address, p.name, p.read_bytes(), lang=lang) for p, lang in eight]
    right = [asdict(captioner.caption(p, lang)[0]) | {"path": p.name} for p, lang in eight]
    assert [answer.result().json() for answer in sent] == right
    assert len({str(answer) for answer in right}) > 5


def test_a_request_steers_the_caption(address, captioner, media):
    path = media / "a.jpg"
    options = {"must": ["horse", "garden"], "never": "red", "max_chars": 40, "alternatives": 2}
    answer = post(address, "a.jpg", path.read_bytes(), **options, min_chars="").json()
    assert answer == asdict(captioner.caption(path, **options)[0]) | {"path": "a.jpg"}
    assert {"horse", "garden"} <= set(answer["caption"].strip(".").split())
    for known_by in ({"image": "a"}, {"hash": file_hash(path)}):
        corrections = json.dumps([known_by | {"caption": "Mine."}])
        answer = post(address, "a.jpg", path.read_bytes(), corrections=corrections)
        assert answer.json()["caption"] == "Mine."


def test_a_caption_below_the_level_is_left_for_review(address, captioner, media):
    (whole,) = captioner.caption(path := media / "a.jpg")
    assert captioner.caption(path, min_certainty=whole.certainty) == [whole]
    (left,) = captioner.caption(path, min_certainty=1)
    assert left == Unmet(str(path), f"left for review: certainty {whole.certainty} is below 1.0")
    answer = post(address, "a.jpg", path.read_bytes(), min_certainty=1)
    assert (answer.status_code, answer.json()) == (422, {"path": "a.jpg", "error": left.error})
    mine = json.dumps([{"image": "a.jpg", "caption": "Mine."}])
    answer = post(address, "a.jpg", path.read_bytes(), min_certainty=1, corrections=mine)
    assert answer.json()["caption"] == "Mine."


def test_a_bad_request_gets_a_message(address, media, write):
    picture, route = (media / "a.jpg").read_bytes(), f"{address}/caption"
    table = str(write("table.csv", "image,caption\na.jpg,From a file."))
    two = [("file", ("a.jpg", picture))] * 2
    for answer, status, message in [
        (post(address, "a.jpg", picture[:300]), 422, "not a readable picture"),
        (post(address, "../a.mp4", b""), 422, "not a readable video"),
        (post(address, "a.jpg", picture, lang="fr"), 400, "use: en, zh"),
        (post(address, "a.jpg", picture, max_chars="ten"), 400, "max_chars: "),
        (post(address, "a.jpg", picture, min_certainty=90), 400, "from 0 to 1"),
        (post(address, "a.jpg", picture, must="horse", max_chars=3), 422, "horse"),
        (post(address, "a.jpg", picture, facts='{"brand": "Acme"}'), 400, "no fact 'brand'"),
        (post(address, "a.jpg", picture, facts=table), 400, "facts: Invalid JSON"),
        (post(address, "a.jpg", picture, corrections=table), 400, "corrections: Invalid JSON"),
        (httpx.post(route, files=two), 400, "one file in each request"),
        (httpx.post(route, content=picture), 400, "field `file`"),
        (httpx.post(route, content=iter([picture])), 411, "Content-Length"),
        (httpx.get(route), 405, "Not Allowed"),
    ]:
        assert (answer.status_code, message in answer.json()["error"]) == (status, True), (
            answer.text
        )
    answer = httpx.post(route, params={"lang": "zh"}, files=two[:1])
    assert answer.json()["lang"] == "zh"


def test_a_large_upload_is_refused_before_it_is_sent(address):
    with closing(HTTPConnection(address.removeprefix("http://"), timeout=60)) as connection:
        connection.request("POST", "/caption", headers={"Content-Length": str(2**21)})
        answer = connection.getresponse()
        assert (answer.status, b"limit of 1 MB" in answer.read()) == (413, True)


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Try another --port" in cli("serve", *MODEL, "--port", taken.getsockname()[1])[0]


@pytest.mark.slow
def test_broken_uploads_and_sigterm_leave_no_traceback_and_no_file(media, tmp_path):
    def half_an_upload():
        connection = HTTPConnection(address.removeprefix("http://"), timeout=60)
        part = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.jpg"\r\n\r\n'
        headers = {"Content-Type": "multipart/form-data; boundary=x", "Content-Length": "9000000"}
        connection.request("POST", "/caption", part + bytes(3_000_000), headers)
        return connection

    (scratch := tmp_path / "scratch").mkdir()
    with command("serve", "--port", 0, TMPDIR=scratch) as (process, address):
        half_an_upload().close()
        with closing(half_an_upload()):  # this one stalls
            assert post(address, "a.jpg", (media / "a.jpg").read_bytes()).status_code == 200
            process.terminate()
            log = process.communicate(timeout=60)[1]
    assert (process.returncode, log) == (0, "")
    assert not [path for path in scratch.rglob("*") if path.is_file()]


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield watched_page(browser)


@pytest.fixture
def page(tab, address):
    with borrowed(*tab) as page:
        page.goto(address)
        yield page


def choose(page, *paths):
    page.get_by_label("Choose pictures").set_input_files(paths)


def drop(page, target, *paths):
    files = [[path.name, path.read_bytes().hex()] for path in paths]
    transfer = page.evaluate_handle(
        """files => {
            const [transfer, byte] = [new DataTransfer(), (digits) => parseInt(digits, 16)];
            for (const [name, hex] of files)
                transfer.items.add(new File([Uint8Array.from(hex.match(/../g), byte)], name));
            return transfer;
        }""",
        files,
    )
    page.dispatch_event(target, "drop", {"dataTransfer": transfer})


def test_a_video_gets_a_sign_of_work_a_player_and_each_language(page, captioner, media):
    held = []
    page.route("**/caption", lambda route: held.append(route), times=1)
    choose(page, media / "clip.mp4")
    expect(page.get_by_text("Writing a caption")).to_be_visible()
    expect(page.locator("video[controls]")).to_have_js_property("duration", 4)
    held[0].continue_()
    for lang, name in (("en", "English"), ("zh", "Chinese")):
        page.get_by_role("radio", name=name).check()
        (right,) = captioner.caption(media / "clip.mp4", lang)
        expect(page.locator(f".caption[lang={lang}]")).to_have_text(right.caption)
        expect(page.locator("[data-part=nearest] li")).to_have_text(right.nearest)
    expect(page.get_by_text("Writing a caption")).to_be_hidden()
    expect(page.get_by_text("Confidence says only whether")).to_be_visible()


def test_a_drop_replaces_the_last_and_all_its_files_are_captioned(page, captioner, media, write):
    choose(page, media / "portrait.png")
    expect(page.locator(".caption")).to_be_visible()
    paths = [media / name for name in ("a.jpg", "b.png", "scan.tiff")]
    bad = write("<img src=x onerror=alert(1)>.jpg", "no picture")
    drop(page, ".card img", *paths, bad)
    expect(page.locator(".card h2")).to_have_text([path.name for path in [*paths, bad]])
    right = [found.caption for found in captioner.caption(paths)]
    expect(page.locator(".caption:visible")).to_have_text(right)
    expect(page.locator(".card .error:visible")).to_contain_text("Error: not a readable picture")
    # Chromium reads no TIFF, so that preview is the server's.
    expect(page.get_by_alt_text("scan.tiff")).to_have_js_property("naturalWidth", 48)
    choose(page, write("large.png", bytes(2**20 + 1)))
    expect(page.locator(".card .error")).to_contain_text("past the limit of 1 MB")


def test_an_unreadable_file_is_told_in_plain_words(page, media, write):
    picture = (media / "a.jpg").read_bytes()
    choose(
        page, write("cut.jpg", picture[:-100]), write("head.jpg", picture[:300]), write("a.mp4", "")
    )
    cut = "Error: not a readable picture (the file is damaged or cut short)"
    empty = "Error: not a readable video (the file is empty)"
    expect(page.locator(".card .error")).to_have_text([cut, cut, empty])


def test_a_phones_video_gets_a_player_or_its_still(page, tmp_path):
    plain = phone_video(tmp_path / "IMG_5230.MOV", "libx264")
    drop(page, "body", plain)  # with no type, as some systems give it
    expect(page.locator("video")).to_have_js_property("videoWidth", 96)
    choose(page, phone_video(tmp_path / "hevc.mp4", "libx265"))
    expect(page.get_by_alt_text("hevc.mp4")).to_have_js_property("naturalWidth", 96)
    expect(page.get_by_text("this browser cannot show the file")).to_be_in_viewport()


def test_words_in_force_are_in_sight_and_keep_to_their_language(page, captioner, media):
    panel, caption = page.locator("summary"), page.locator(".caption")
    panel.click()
    page.get_by_label("Must have").fill("horse")
    page.get_by_label("Most characters").fill("40")
    panel.click()
    choose(page, path := media / "a.jpg")
    for name, lang, must in [("English", "en", "horse"), ("Chinese", "zh", None)] * 2:
        page.get_by_role("radio", name=name).check()
        expect(caption).to_have_text(
            captioner.caption(path, lang, must=must, max_chars=40)[0].caption
        )
        words = [f"Must have these words: {must}"] if must else []
        expect(panel.locator("b:visible")).to_have_text([*words, "Most characters: 40"])


def test_a_caption_runs_in_its_languages_direction(page, media):
    def in_arabic(route):
        answer = post(page.url.rstrip("/"), "a.jpg", (media / "a.jpg").read_bytes()).json()
        texts = {"caption": text, "alternatives": [text], "nearest": [text]}
        route.fulfill(json=answer | texts | {"lang": "ar"})

    text = "Nike حذاء أسود"
    page.route("**/caption", in_arabic)
    choose(page, media / "a.jpg")
    expect(page.locator(".card :dir(rtl)").filter(has_text=text)).to_have_count(3)


def test_an_alternative_that_names_a_new_thing_is_marked(page, media):
    answer = post(page.url.rstrip("/"), "a.jpg", (media / "a.jpg").read_bytes()).json()
    texts = {"alternatives": ["A box", "A mattress"], "new": ["A mattress"]}
    page.route("**/caption", lambda route: route.fulfill(json=answer | texts))
    choose(page, media / "a.jpg")
    expect(page.locator("[data-part=alternatives] li")).to_have_text(["A box", "New A mattress"])


def test_on_a_phone_the_whole_caption_or_refusal_is_in_view(page, media):
    choose(page, media / "a.jpg")
    expect(page.locator(".caption")).to_be_visible()
    page.set_viewport_size(PHONE)
    expect(page.locator(".caption")).to_be_in_viewport(ratio=1)
    page.get_by_text("Facts, words and length").click()
    page.get_by_label("Must have").fill("horse")
    choose(page, media / "portrait.png")
    expect(page.locator(".caption")).to_contain_text("horse")
    expect(page.locator(".caption")).to_be_in_viewport(ratio=0.99)
    assert fits_width(page)
    choose(page, *[media / "a.jpg"] * 3)
    expect(page.locator(".caption:visible")).to_have_count(3)
    page.locator(".card").last.scroll_into_view_if_needed()
    drop(page, "body", *[media / "b.png"] * 51)
    expect(page.get_by_text("That is 51 files")).to_be_in_viewport(ratio=0.99)


def test_the_result_is_announced_and_reached_by_tab(page, captioner, media):
    # Well before the key is pressed, as Playwright starts to catch the dialog only later.
    page.once("filechooser", lambda chooser: chooser.set_files(media / "a.jpg"))
    expect(page.get_by_role("radio", name="English")).to_be_checked()
    page.keyboard.press("Tab")
    expect(page.get_by_label("Choose pictures")).to_be_focused()
    page.keyboard.press("Space")
    (right,) = captioner.caption(media / "a.jpg")
    expect(page.get_by_role("status")).to_have_text(f"a.jpg: {right.caption}")
    expect(page.get_by_label("Choose pictures")).to_be_focused()
    for _ in ("language", "options", "caption"):
        page.keyboard.press("Tab")
    expect(page.locator(".caption")).to_be_focused()


def test_the_page_outlasts_a_restart_of_the_server(page, captioner, media):
    with serving(upload_app(captioner, 1)) as address:
        page.goto(address)
        choose(page, media / "a.jpg")
        expect(page.locator(".caption")).to_be_visible()
    choose(page, media / "scan.tiff")
    page.get_by_role("radio", name="Chinese").check()
    expect(page.locator(".card .error")).to_contain_text("The server does not answer")
    expect(page.get_by_text("No preview")).to_be_visible()
    expect(page.get_by_role("button", name="Try again")).to_be_visible()  # Chinese has failed too
    with serving(upload_app(captioner, 1), int(address.rpartition(":")[2])):
        page.get_by_role("button", name="Try again").click()
        (right,) = captioner.caption(media / "scan.tiff", "zh")
        expect(page.locator(".caption")).to_have_text(right.caption)
        expect(page.get_by_alt_text("scan.tiff")).to_have_js_property("naturalWidth", 48)
