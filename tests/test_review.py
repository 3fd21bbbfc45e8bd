"""`multicap review`, below its page: decisions, the corrections file, and who may ask what."""

import csv
import shutil
import time
from contextlib import suppress
from pathlib import Path
from signal import SIGTERM, raise_signal
from threading import Timer

import httpx
import pytest
import tiny
from servers import MODEL, TOKEN, caption_all, command, load_captioner, serving_review

from multicap import UserError, read_corrections
from multicap.serving.access import token_for
from multicap.serving.review import Review
from multicap.serving.suggester import Suggester
from multicap.storage import file_hash

FILE = Path("corrections.csv")


@pytest.fixture(scope="module")
def captioner():
    return load_captioner()


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "photos/.state"))
    Path("photos/more").mkdir(parents=True)
    for seed, name in enumerate(["a.png", "b.png", "more/a.png"]):
        tiny.picture(seed).save(Path("photos", name))
    return Path("photos")


def opened(lang="en"):
    review = Review(Path("photos"), FILE)
    review.begin(lang, "en", None)
    return review


def edit(review, name, caption):
    item = review.items[name]
    assert review.decide(item, caption and (caption, "edited"), item.decision)


def decided(review):
    return {name: item.saved.caption for name, item in review.items.items() if item.saved}


@pytest.mark.parametrize("caption", ['Say "hi", twice; now', "=1+1", "'-5 °C", "كلب يجري", "it's"])
def test_a_decision_comes_back_word_for_word_and_is_no_formula(captioner, caption):
    edit(opened(), "a.png", caption)
    assert decided(opened()) == {"a.png": caption}
    found = captioner.caption(
        ["photos/a.png", "photos/more/a.png"], corrections=read_corrections(FILE)
    )
    assert [(one.caption == caption, one.corrected) for one in found] == [(True,) * 2, (False,) * 2]
    (row,) = csv.DictReader(FILE.read_text("utf-8-sig").splitlines())
    assert not row.pop("caption").startswith(("=", "-"))
    digest = file_hash(Path("photos/a.png"))
    assert row == {"image": "photos/a.png", "lang": "en", "status": "edited", "hash": digest}


def test_a_table_typed_by_hand_keeps_its_form_and_its_own_cells():
    FILE.write_bytes(
        b"My notes\r\nFile;Who;Caption\r\nb;Ann;Old\r\nmore/a.png;;One; two\r\nb;Bo;New"
    )
    review = opened()
    assert decided(review) == {"b.png": "New", "more/a.png": "One; two"}
    edit(review, "b.png", "Newer")
    assert FILE.read_bytes().decode().split("\r\n") == [
        "My notes",
        "File;Who;Caption;lang;status;hash",
        'more/a.png;;"One; two";;;',
        f"photos/b.png;Bo;Newer;en;edited;{file_hash(Path('photos/b.png'))}",
    ]
    edit(review, "b.png", None)
    assert decided(review) == decided(opened()) == {"more/a.png": "One; two"}


def test_an_edit_from_outside_is_never_overwritten(monkeypatch):
    review = opened()
    edit(review, "a.png", "Mine")
    FILE.write_bytes(FILE.read_bytes().replace(b"Mine", b"Hers"))
    assert not review.decide(review.items["a.png"], ("Later", "edited"), ("Mine", "edited"))

    def append_meanwhile(*_):  # between the reading of the file and its replacement
        monkeypatch.setattr(shutil, "copymode", lambda *_: None)
        FILE.write_bytes(FILE.read_bytes() + b"photos/more/a.png,His\r\n")

    monkeypatch.setattr(shutil, "copymode", append_meanwhile)
    edit(review, "b.png", "Too")
    right = {"a.png": "Hers", "b.png": "Too", "more/a.png": "His"}
    assert decided(review) == decided(opened()) == right

    FILE.write_bytes(broken := FILE.read_bytes() + b'a.png,"half\r\n')
    with pytest.raises(UserError, match=r"until the corrections file is mended.*line 5"):
        edit(review, "b.png", "Lost?")
    assert FILE.read_bytes() == broken
    assert sorted(path.name for path in Path().iterdir()) == ["corrections.csv", "photos"]


def test_two_reviews_in_two_languages_share_a_file():
    english, chinese = opened(), opened("zh")
    edit(english, "a.png", "A dog")
    edit(chinese, "a.png", "狗")
    edit(english, "b.png", "A cat")
    assert decided(opened()) == {"a.png": "A dog", "b.png": "A cat"}
    assert decided(opened("zh")) == {"a.png": "狗"}


def test_a_decision_follows_its_picture_and_is_offered_to_a_copy(captioner, photos):
    edit(review := opened(), "a.png", "First")
    edit(review, "b.png", "Second")
    (photos / "b.png").rename(photos / "c.png")
    (photos / "a.png").rename(photos / "b.png")
    shutil.copy(photos / "more/a.png", photos / "more/copy.png")
    caption_all(review := opened(), captioner)
    assert decided(review) == {"b.png": "First", "c.png": "Second"}

    edit(review, "more/a.png", "Third")
    caption_all(review := opened(), captioner)
    copy = review.items["more/copy.png"]
    assert (copy.saved, copy.suggestion.caption) == (None, "Third")
    edit(review, "more/copy.png", "Fourth")
    assert [*decided(opened()).values()][-2:] == ["Third", "Fourth"]


def test_only_what_the_page_is_about_to_show_is_captioned_again(captioner, photos):
    for name in ("near.png", "far.png"):
        shutil.copy(photos / "a.png", photos / name)
    suggester = caption_all(review := opened(), captioner)
    first = review.items["a.png"].suggestion.caption
    edit(review, "a.png", "Mine")
    for wanted, right in (["near.png", "a.png"], ["Mine", first]), (["far.png"], ["Mine"] * 2):
        review.changes(None, wanted)
        assert (suggester.step(), suggester.step()) == (True, False)
        assert [review.items[n].suggestion.caption for n in ("near.png", "far.png")] == right
    assert review.items["a.png"].suggestion.caption == first  # what Undo goes back to


def test_it_serves_only_the_folders_media_and_only_to_its_own_page(photos, write):
    tiny.picture(9).save("outside.png")
    (photos / "link.mp4").symlink_to(write("secret.txt", "secret"))
    write("photos/notes.txt", "secret")
    review, saved = opened(), {"caption": "x", "status": "edited"}
    change = {"subject": review.subject, "name": "a.png", "saved": saved, "was": None}
    with serving_review(review) as address, httpx.Client(base_url=address, timeout=60) as client:
        answer = client.get("/picture", params={"name": "more/a.png"})
        assert answer.headers["content-type"] == "image/jpeg"
        assert answer.headers["cross-origin-resource-policy"] == "same-origin"
        for name in (
            "../outside.png",
            str(Path("outside.png").absolute()),
            "notes.txt",
            "link.mp4",
        ):
            for route in ("/picture", "/video"):
                assert client.get(route, params={"name": name}).status_code in (404, 422)
        for headers in (
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
            {"Host": "shop.example"},
        ):
            assert client.post("/decision", json=change, headers=headers).status_code in (400, 403)
            assert client.get("/picture?name=a.png", headers=headers).status_code in (400, 403)
        assert client.get("/").headers["x-frame-options"] == "DENY"
        assert client.post("/decision", json=change | {"subject": "another"}).status_code == 409
        assert not FILE.exists()
        assert client.post("/decision", json=change).json()["conflict"] is False


def test_no_route_answers_without_the_token():
    review, saved = opened(), {"caption": "x", "status": "edited"}
    change = {"subject": review.subject, "name": "a.png", "saved": saved, "was": None}
    routes = dict.fromkeys(["", "static/review.js", "picture?name=a.png", "video?name=a.png"])
    routes |= {"changes": {}, "decision": change, "export": {"format": "csv"}}
    with serving_review(review) as address, httpx.Client(timeout=60) as client:

        def statuses(start):
            start = address.replace(f"{TOKEN}/", start)
            return {
                client.request(
                    "GET" if body is None else "POST", start + route, json=body
                ).status_code
                for route, body in routes.items()
            }

        for start in ("", "/", f"{TOKEN[:-1]}/", f"{TOKEN}0/", f"x/{TOKEN}/", "é/"):
            assert statuses(start) == {403}
        assert not FILE.exists()
        assert statuses(f"{TOKEN}/") == {200}
        assert client.get(address.removesuffix("/"), follow_redirects=True).url == address
        assert not client.cookies


def test_a_token_is_for_one_review_and_comes_from_a_key_that_only_its_user_reads(photos):
    token = token_for(photos, FILE)
    assert token_for(photos.absolute(), FILE) == token
    assert token not in (token_for(photos / "more", FILE), token_for(photos, Path("other.csv")))
    (key,) = photos.glob(".state/multicap/*")
    assert key.stat().st_mode & 0o777 == 0o600
    key.unlink()
    assert token_for(photos, FILE) != token


def test_a_mistake_in_the_command_is_named(cli, write):
    def error(*arguments):
        return cli("review", *MODEL, "--port", 0, "--corrections", FILE, *arguments)[0]

    assert "takes a folder" in error("photos/a.png")
    assert "Name a .csv file" in error("photos", "--corrections", "new.xlsx")
    assert "use: en, zh" in error("photos", "--lang", "fr")
    assert "holds the corrections" in error("photos", "--csv", FILE)
    facts = "--facts", write("shop.csv", "image,alt\nb.png,\n"), "--csv", "out.csv"
    assert "has no column 'title'" in error("photos", *facts, "--fill", "title")
    write(FILE, "image,text\na.png,Mine\n")
    assert "has no column 'caption'" in error("photos")


def test_sigterm_ends_it_and_writes_the_reviewed_captions(cli, write, monkeypatch):
    write("shop.csv", "image,alt\nb.png,\nmore/a.png,\n")
    write(FILE, "image,caption\nb.png,Mine\n")
    step = Suggester.step
    monkeypatch.setattr(Suggester, "step", lambda self: step(self) or raise_signal(SIGTERM))
    files = "--facts", "shop.csv", "--fill", "alt", "--csv", "out.csv", "--xmp"
    assert cli("review", "photos", *MODEL, "--corrections", FILE, "--port", 0, *files)[0] == 0
    assert Path("out.csv").read_text() == "image,alt\nb.png,Mine\nmore/a.png,\n"
    assert [*Path("photos").rglob("*.xmp")] == [Path("photos/b.xmp")]


@pytest.mark.slow
def test_it_answers_before_the_model_is_loaded_and_kill_loses_no_decision():
    def news():
        return client.post(f"{address}changes", json={}).json()

    def decide(was):
        saved = {"caption": f"Version {len(confirmed)}", "status": "edited"}
        change = {"subject": subject, "name": "b.png", "saved": saved, "was": was}
        assert not client.post(f"{address}decision", json=change).json()["conflict"]
        return saved

    confirmed, line = [], ("review", "photos", "--corrections", FILE, "--port", 0)
    with command(*line) as (process, address), httpx.Client(timeout=60) as client:
        assert (len(news()["items"]), news()["lang"]) == (3, "")
        while not (subject := news()["subject"]):
            time.sleep(0.3)
        confirmed.append(decide(None))
        Timer(0.5, process.kill).start()
        with suppress(httpx.TransportError):
            while True:
                confirmed.append(decide(confirmed[-1]))
    # The last one may have been saved without an answer.
    assert decided(opened())["b.png"] in (confirmed[-1]["caption"], f"Version {len(confirmed)}")
