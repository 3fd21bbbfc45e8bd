"""`multicap review`, below its page: decisions, the corrections file, and who may ask what."""

import csv
import os
import pty
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGTERM, raise_signal
from threading import Event, Timer
from unittest.mock import Mock

import httpx
import pytest
import tiny
from servers import (
    FILE,
    MODEL,
    TOKEN,
    caption_all,
    command,
    edit,
    load_captioner,
    opened,
    serving_review,
)

from multicap import Captioner, UserError, read_corrections
from multicap.serving import server
from multicap.serving.access import token_for
from multicap.serving.export import Choices, Exporter
from multicap.serving.review import CHANGED, Change, Decision
from multicap.serving.suggester import Suggester
from multicap.storage import atomic, file_hash
from multicap.writing import corrections_file
from multicap.writing.outputs import Outputs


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


@pytest.fixture(autouse=True)
def _own_signals_and_no_waiting(monkeypatch):
    """A command that was stopped leaves the signals ignored."""
    monkeypatch.setattr(corrections_file, "SETTLING_SECONDS", 0)
    before = {number: signal.getsignal(number) for number in (SIGINT, SIGTERM, SIGHUP)}
    for number in before:
        signal.signal(number, lambda number, _: pytest.fail(f"signal {number} was not heard"))
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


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
    assert [*filter(None, row.values())] == ["photos/a.png", "en", "edited", digest]


def test_a_table_typed_by_hand_keeps_its_form_and_its_own_cells():
    FILE.write_bytes(
        b"My notes\r\nFile;Who;Caption\r\nb;Ann;Old\r\nmore/a.png;;One; two\r\nb;Bo;New"
    )
    review = opened()
    assert decided(review) == {"b.png": "New", "more/a.png": "One; two"}
    edit(review, "b.png", "Newer")
    title, header, *rows = FILE.read_bytes().decode().split("\r\n")
    assert header.startswith("File;Who;Caption;lang;status;hash;certainty;multicap 2 ")
    assert [title, *rows] == [
        "My notes",
        'more/a.png;;"One; two";;;;;',
        f"photos/b.png;Bo;Newer;en;edited;{file_hash(Path('photos/b.png'))};;",
    ]
    edit(review, "b.png", None)
    assert decided(review) == decided(opened()) == {"more/a.png": "One; two"}


def test_an_edit_from_outside_is_never_overwritten(monkeypatch):
    review = opened()
    edit(review, "a.png", "Mine")
    FILE.write_bytes(FILE.read_bytes().replace(b"Mine", b"Hers"))
    later = Change("a.png", Decision("Later", "edited"), Decision("Mine", "edited"))
    assert review.decide([later]) == {"a.png": ""}

    def append_meanwhile(path):  # between the reading of the file and its replacement
        monkeypatch.setattr(corrections_file, "atomic", atomic)
        FILE.write_bytes(FILE.read_bytes() + b"photos/more/a.png,His\r\n")
        return atomic(path)

    monkeypatch.setattr(corrections_file, "atomic", append_meanwhile)
    edit(review, "b.png", "Too")
    right = {"a.png": "Hers", "b.png": "Too", "more/a.png": "His"}
    assert decided(review) == decided(opened()) == right

    FILE.write_bytes(broken := FILE.read_bytes() + b'a.png,"half\r\n')
    with pytest.raises(UserError, match=r"until the corrections file is mended.*line 5"):
        edit(review, "b.png", "Lost?")
    assert FILE.read_bytes() == broken
    assert sorted(path.name for path in Path().iterdir()) == [".multicap", FILE.name, "photos"]


def save_from_spreadsheet(copy, change=lambda rows: rows):
    """As one does it: with its own separator, quotes and order."""
    header, *rows = csv.reader(copy.decode("utf-8-sig").splitlines())
    with FILE.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";", quoting=csv.QUOTE_ALL).writerows(
            [header, *sorted(change(rows), reverse=True)]
        )


def test_a_spreadsheet_that_was_opened_earlier_erases_no_decision(photos):
    tiny.picture(7).save(photos / "c.png")
    FILE.write_text("image,caption,note\na.png,Old,hers\nb.png,Wrong,\nmore/a.png,Tpyo,\n")
    review, copy = opened(), FILE.read_bytes()
    for name, caption in ("a.png", "New"), ("b.png", None), ("c.png", "One"), ("c.png", "Two"):
        edit(review, name, caption)
    for typed in ("Typo", "Typed again"):
        save_from_spreadsheet(copy.replace(b"Tpyo", typed.encode()))
        assert review.changes(None, [])["restored"] == 3
        right = {"a.png": "New", "c.png": "Two", "more/a.png": typed}
        assert decided(review) == decided(opened()) == right
        assert ';New;"hers";' in FILE.read_text()
    edit(review, "b.png", "Next")
    assert review.changes(None, [])["restored"] == 0


def test_an_older_copy_erases_nothing_after_the_review_has_stopped(capsys):
    FILE.write_text("image,caption\nb.png,Tpyo\n")
    FILE.chmod(0o600)
    typed = FILE.read_bytes()
    edit(opened(), "a.png", "One")
    stamped = FILE.read_bytes()
    (journal,) = Path(".multicap").iterdir()
    assert journal.stat().st_mode & 0o777 == 0o600
    journal.write_text(journal.read_text() + '\n{"stamp": "mul')  # as a killed save leaves it
    edit(opened(), "more/a.png", "Two")
    for copy in typed, stamped:
        save_from_spreadsheet(copy.replace(b"Tpyo", b"Typo"))
        assert "Two" not in FILE.read_text()
        rows = read_corrections(FILE, ["photos"]).rows
        right = {"a.png": "One", "b.png": "Typo", "more/a.png": "Two"}
        assert {
            row.file.relative_to(Path("photos").absolute()).as_posix(): row.caption for row in rows
        } == right
        assert "saved from an older copy" in capsys.readouterr().err
        assert decided(opened()) == right
        assert "Two" in FILE.read_text()
    FILE.write_text("image,caption\nphotos/a.png,Begun anew\n")
    assert decided(opened()) == {"a.png": "Begun anew"}


def test_the_files_of_two_reviews_can_be_joined():
    edit(opened(), "a.png", "One")
    first = FILE.read_bytes()
    FILE.unlink()
    edit(opened(), "b.png", "Two")
    Path("both.csv").write_bytes(first + FILE.read_bytes())
    assert [row.caption for row in read_corrections("both.csv").rows] == ["One", "Two"]


def test_an_edit_or_a_deletion_in_a_fresh_copy_counts():
    review = opened()
    for name, caption in ("a.png", "A"), ("b.png", "B"), ("more/a.png", "Last"):
        edit(review, name, caption)
    edit(review, "more/a.png", None)
    edit(review, "more/a.png", "Last")

    def after(content, change=lambda rows: rows):
        save_from_spreadsheet(content.replace(b";", b","), change)
        written = FILE.read_bytes()
        assert (review.changes(None, [])["restored"], FILE.read_bytes()) == (0, written)
        return [*decided(review).values()]

    assert after(FILE.read_bytes(), lambda rows: rows[1:]) == ["B", "Last"]
    assert after(FILE.read_bytes().replace(b"Last", b"Hers")) == ["B", "Hers"]
    assert after(FILE.read_bytes().replace(b"Hers", b"")) == ["B"]
    edit(review, "b.png", None)
    assert after(FILE.read_bytes()) == []
    edit(review, "a.png", "The newest")
    assert after(FILE.read_bytes(), lambda rows: [r for r in rows if "The newest" not in r]) == []
    edit(review, "a.png", "Again")
    FILE.unlink()
    assert (review.follow_file(), decided(review), FILE.exists()) == ("", {}, False)


@pytest.mark.parametrize("seed", range(5))
def test_whichever_older_copies_are_saved_the_decisions_stay(seed):
    FILE.write_text("image,caption\nb.png,A\n")
    chance, review, copies, right = random.Random(seed), opened(), [], {"b.png": "A"}
    for _ in range(15):
        copies.append(FILE.read_bytes())
        name, caption = chance.choice([*review.items]), chance.choice([None, "A", "B", "=C"])
        edit(review, name, caption)
        right[name] = caption
        if chance.random() < 0.4:
            FILE.write_bytes(chance.choice(copies))
            review = opened() if chance.random() < 0.5 else review
            review.follow_file()
        assert decided(review) == decided(opened()) == {n: c for n, c in right.items() if c}


def test_a_photograph_in_two_folders_keeps_a_row_for_each(photos):
    shutil.copytree(photos, "autumn")
    edit(opened(), "a.png", "Spring")
    (autumn := opened(folder="autumn")).identify(autumn.items["a.png"])
    assert decided(autumn) == {}
    for caption in ("Mistake", None, "Autumn"):
        edit(autumn, "a.png", caption)
    assert (decided(opened()), decided(autumn)) == ({"a.png": "Spring"}, {"a.png": "Autumn"})
    Path("link").symlink_to("photos")
    assert exported(opened(folder="link")) == {"a.png": "Spring"}
    photos.rename("archive")
    edit(opened(folder="autumn"), "a.png", "Later")
    assert [row.caption for row in read_corrections(FILE).rows] == ["Spring", "Later"]


def exported(review, reviewed_only=True):
    found = review.entries(reviewed_only, None)
    return {Path(one.path).name: getattr(one, "caption", "") for one in found}


def test_nothing_is_exported_or_saved_for_a_file_that_has_changed_its_content(captioner, photos):
    def renumber():
        for old, new in ("b", "spare"), ("a", "b"), ("more/a", "a"), ("spare", "more/a"):
            (photos / f"{old}.png").rename(photos / f"{new}.png")

    edit(opened(), "a.png", "First")
    renumber()
    assert exported(opened()) == {"b.png": "First"}

    caption_all(review := opened(), captioner)
    renumber()  # while the review runs
    shown = Change("a.png", Decision("Of the picture that was shown", "edited"), None)
    assert review.decide([shown]) == {"a.png": CHANGED}
    assert exported(review, reviewed_only=False) == {"b.png": "", "a.png": "First"}
    assert decided(review) == {"more/a.png": "First"}


def test_the_page_and_the_export_get_the_captioners_own_record(captioner):
    caption_all(review := opened(), captioner)
    (right,) = captioner.caption("photos/b.png", alternatives=3)
    assert (
        review.items["b.png"].view()["suggestion"].items()
        >= asdict(replace(right, path="")).items()
    )
    assert review.entries(False, None)[1] == right
    edit(review, "b.png", "Mistake")
    edit(review, "b.png", None)
    assert exported(review) == {"b.png": ""}


def test_unchecked_captions_are_given_back_and_teach_nothing_until_checked(captioner, photos):
    def captions():
        return captioner.caption(files, corrections=read_corrections(FILE))

    files, review = ["photos/a.png", "like.png"], opened()
    Path("like.png").write_bytes((photos / "a.png").read_bytes() + b"\0")
    plain = captioner.caption("like.png")[0]
    edit(review, "a.png", "a red horse sleeps", "unchecked", 0.93)
    own, like = captions()
    assert (own.caption, own.certainty, own.corrected) == ("a red horse sleeps", 0.93, False)
    assert (like, opened().entries(True, None)) == (plain, [own])
    edit(review, "a.png", own.caption, "accepted")
    own, like = captions()
    assert (own.certainty, own.corrected, like != plain) == (1, True, True)


def test_many_decisions_are_one_save_and_spare_those_made_elsewhere(monkeypatch):
    review, guess, saves = opened(), Decision("Guess", "unchecked", 0.9), []
    edit(review, "b.png", "Mine")
    monkeypatch.setattr(corrections_file, "atomic", lambda path: saves.append(path) or atomic(path))
    assert review.decide([Change(name, guess, None) for name in review.items]) == {"b.png": ""}
    assert decided(opened()) == {"a.png": "Guess", "b.png": "Mine", "more/a.png": "Guess"}
    Path("photos/a.png").unlink()
    back = [Change(name, None, guess) for name in ("a.png", "more/a.png")]
    assert review.decide(back) == {"a.png": CHANGED}
    assert (decided(review), saves) == ({"b.png": "Mine"}, [FILE] * 2)


def test_an_export_holds_only_what_is_checked_or_reaches_the_level(captioner, photos):
    def texts():
        return {file.relative_to(photos).as_posix() for file in photos.rglob("*.txt")}

    caption_all(review := opened(), captioner)
    for item, certainty in zip(review.items.values(), (0.1, 0.2, 0.95), strict=True):
        item.suggestion = replace(item.suggestion, certainty=certainty)
    everything = Choices(format="txt", reviewed_only=False)
    Exporter(review, Outputs()).export(everything)
    edit(review, "a.png", "Mine")
    exporter = Exporter(review, Outputs(txt=True, min_certainty=0.9))
    assert "Captions left for review, as they are below 0.9: 1." in exporter.finish()
    assert texts() == {"a.txt", "more/a.txt"}
    edit(review, "b.png", "Guess", "unchecked", 0.8)
    assert (exporter.export(everything)["written"], texts()) == (2, {"a.txt", "more/a.txt"})
    edit(review, "more/a.png", "Guess", "unchecked", 0.95)
    assert exporter.finish()[0] == "Exported the captions of 2 of 3 files."
    edit(review, "more/a.png", None)
    exporter.finish()
    assert texts() == {"a.txt"}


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
    change = {"lang": "en", "changes": [{"name": "a.png", "saved": saved, "was": None}]}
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
                assert client.get(route, params={"name": name}).status_code in (400, 404)
        for headers in (
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
            {"Host": "shop.example"},
        ):
            assert client.post("/decisions", json=change, headers=headers).status_code in (400, 403)
            assert client.get("/picture?name=a.png", headers=headers).status_code in (400, 403)
        assert client.get("/").headers["x-frame-options"] == "DENY"
        assert client.post("/decisions", json=change | {"lang": "zh"}).status_code == 409
        for bad in {"caption": " "}, {"caption": "a\0"}, {"status": "unchecked", "certainty": 90}:
            asked = change | {"changes": [change["changes"][0] | {"saved": saved | bad}]}
            assert client.post("/decisions", json=asked).status_code == 400
        assert not FILE.exists()
        assert client.post("/decisions", json=change).json()["refused"] == {}


def test_no_route_answers_without_the_token():
    review, saved = opened(), {"caption": "x", "status": "edited"}
    change = {"lang": "en", "changes": [{"name": "a.png", "saved": saved, "was": None}]}
    routes = dict.fromkeys(["", "static/review.js", "picture?name=a.png", "video?name=a.png"])
    routes |= {"changes": {}, "decisions": change, "export": {"format": "csv"}}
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


def test_a_mistake_in_the_command_is_named_before_any_address(cli, write, monkeypatch):
    def error(*arguments):
        return cli("review", *MODEL, "--port", 0, "--corrections", FILE, *arguments)[0]

    monkeypatch.setattr(server, "running", lambda *_: pytest.fail("an address was printed"))
    assert "takes a folder" in error("photos/a.png")
    assert "Name a .csv file" in error("photos", "--corrections", "new.xlsx")
    assert "use: en, zh" in error("photos", "--lang", "fr")
    assert "one language" in error("photos", "--lang", "en,zh")
    assert "9 to 5 characters" in error("photos", "--min-chars", 9, "--max-chars", 5)
    assert "holds the corrections" in error("photos", "--csv", FILE)
    facts = "--facts", write("shop.csv", "image,alt\nb.png,\n"), "--csv", "out.csv"
    assert "has no column 'title'" in error("photos", *facts, "--fill", "title")
    assert "has no column 'title'" in error("photos", *facts[:2], "--fill", "title")
    write("shop.csv", "image,colour\na.png,\nb.png,red\nmore/a.png,tan\n")
    assert "holds no captions" in error("photos", *facts, "--fill", "colour")
    monkeypatch.setenv("MULTICAP_CACHE", str(write("no-folder", "")))
    assert "MULTICAP_CACHE" in error("photos")
    write(FILE, "image,text\na.png,Mine\n")
    assert "has no column 'caption'" in error("photos")
    write(FILE, "image,caption\na.png,Café\n".encode("cp1252"))
    assert "which Excel calls `CSV UTF-8`" in error("photos")


@pytest.mark.parametrize(
    ("number", "owner", "name"),
    [(SIGTERM, Suggester, "step"), (SIGTERM, Captioner, "load"), (SIGINT, Captioner, "caption")],
)
def test_one_signal_at_any_time_ends_it_and_writes_the_reviewed_captions(
    cli, write, monkeypatch, number, owner, name
):
    def signalling(*arguments, **options):
        if name != "caption" or arguments[1] is server.BLANK:
            with suppress(BaseException):  # as some imports do
                raise_signal(number)
            if name == "caption":
                return ended.wait()  # a download that has stalled
        return plain(*arguments, **options)

    write("shop.csv", "image,alt\nb.png,\nmore/a.png,\n")
    write(FILE, "image,caption\nb.png,Mine\n")
    plain, ended = getattr(owner, name), Event()
    monkeypatch.setattr(owner, name, signalling)
    files = "--facts", "shop.csv", "--fill", "alt", "--csv", "out.csv", "--xmp"
    try:
        assert cli("review", "photos", *MODEL, "--corrections", FILE, "--port", 0, *files)[0] == 0
    finally:
        ended.set()
    assert Path("out.csv").read_text() == "image,alt\nb.png,Mine\nmore/a.png,\n"
    assert [*Path("photos").rglob("*.xmp")] == [Path("photos/b.png.xmp")]


@pytest.mark.parametrize(
    ("local", "flags", "quotes"),
    [(True, [], True), (False, [], False), (False, ["--quote-training-text"], True)],
)
def test_beyond_loopback_serve_quotes_the_training_text_only_if_asked_to(
    cli, captioner, monkeypatch, local, flags, quotes
):
    @contextmanager
    def asking_once(*arguments):
        with running(*arguments) as address:
            file = {"file": Path("photos/a.png").read_bytes()}
            fields = {"alternatives": 3, "quotes": True}
            answers.append(httpx.post(f"{address}/caption", files=file, data=fields, timeout=60))
            raise_signal(SIGTERM)
            yield address

    running, answers = server.running, []
    monkeypatch.setattr(server, "running", asking_once)
    if not local:  # the server stays on loopback, and is only told otherwise
        monkeypatch.setattr(server, "is_local", lambda _: False)
    assert cli("serve", *MODEL, "--port", 0, *flags)[0] == 0
    (whole,), answer = captioner.caption("photos/a.png", alternatives=3), answers[0].json()
    assert whole.nearest
    assert answer["caption"] == whole.caption
    right = (whole.nearest, whole.alternatives) if quotes else ([], [])
    assert (answer["nearest"], answer["alternatives"]) == right


def test_only_a_loopback_address_is_local():
    def is_local(address):
        return server.is_local(Mock(getsockname=lambda: (address, 7860)))

    assert [*filter(is_local, ["0.0.0.0", "::", "192.0.2.1", "127.0.0.1", "::1"])] == [
        "127.0.0.1",
        "::1",
    ]


def test_a_stop_ends_the_process_although_its_work_goes_on():
    program = """
import signal, threading
from multicap.serving.stop import Stop
def stuck():
    signal.raise_signal(signal.SIGTERM)
    threading.Event().wait()
with Stop() as stop:
    stop.wait_for(stuck)
signal.raise_signal(signal.SIGINT)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")


@pytest.mark.slow
def test_a_terminal_that_is_closed_while_it_loads_still_gets_the_table_written(write):
    write(FILE, "image,caption\nb.png,Mine\n")
    write("photos/notes.txt", "")  # which it mentions before it loads the weights
    line = "review", "photos", "--corrections", FILE, "--port", 0, "--csv", "out.csv", *MODEL
    ours, theirs = pty.openpty()
    with subprocess.Popen([sys.executable, "-m", "multicap", *map(str, line)], stderr=theirs) as it:
        try:
            os.close(theirs)
            assert b"photos" in os.read(ours, 100)
            os.close(ours)
            it.send_signal(SIGHUP)
            assert it.wait(300) == 0
        finally:
            it.kill()
    assert "Mine" in Path("out.csv").read_text("utf-8")


@pytest.mark.slow
def test_ctrl_c_again_and_again_gives_no_traceback_and_loses_no_table(write):
    write(FILE, "image,caption\nb.png,Mine\n")
    with command("review", "photos", "--corrections", FILE, "--port", 0, "--csv", "out.csv") as (
        process,
        _,
    ):
        while process.poll() is None:
            process.send_signal(SIGINT)
            time.sleep(0.01)
        log = process.stderr.read()
    assert (process.returncode, "Traceback" in log) == (0, False), log
    assert log.endswith("1 of 3 files are reviewed, in corrections.csv.\n")
    assert "Mine" in Path("out.csv").read_text("utf-8")


@pytest.mark.slow
def test_kill_loses_no_decision():
    def decide(was):
        saved = {"caption": f"Version {len(confirmed)}", "status": "edited"}
        asked = {"lang": "en", "changes": [{"name": "b.png", "saved": saved, "was": was}]}
        assert not client.post(f"{address}decisions", json=asked).json()["refused"]
        return saved

    confirmed, line = [], ("review", "photos", "--corrections", FILE, "--port", 0)
    with command(*line) as (process, address), httpx.Client(timeout=60) as client:
        confirmed.append(decide(None))
        Timer(0.5, process.kill).start()
        with suppress(httpx.TransportError):
            while True:
                confirmed.append(decide(confirmed[-1]))
    # The last one may have been saved without an answer.
    assert decided(opened())["b.png"] in (confirmed[-1]["caption"], f"Version {len(confirmed)}")
