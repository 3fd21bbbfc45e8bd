"""The page of `multicap review`, in a real browser."""

import csv
import re
import shutil
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import tiny
from browser import PHONE, fits_width, phone_video
from fastapi import FastAPI
from playwright.sync_api import expect
from servers import (
    FILE,
    caption_all,
    edit,
    load_captioner,
    opened,
    serving,
    serving_review,
    working,
)

from multicap import read_facts
from multicap.writing.outputs import Outputs

NAMES = [f"{number}.png" for number in range(6)]


@pytest.fixture(scope="module")
def captioner():
    return load_captioner()


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for seed, name in enumerate(NAMES):
        tiny.picture(seed).save(Path("photos", name))
    return Path("photos")


@pytest.fixture
def review(captioner):
    caption_all(review := opened(), captioner)
    return review


def by_doubt(review):
    return sorted(review.items.values(), key=lambda item: item.suggestion.certainty)


def card(page, name):
    return page.get_by_role("article", name=name, exact=True)


def field(page, name):
    return card(page, name).get_by_role("textbox")


def saved():
    rows = csv.DictReader(FILE.read_text("utf-8-sig").splitlines())
    return {Path(row["image"]).name: (row["caption"], row["status"]) for row in rows}


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_folder_is_reviewed_by_keyboard_alone(page, review):
    first, second, third, fourth, *_ = order = by_doubt(review)
    with serving_review(review) as address:
        page.goto(address)
        expect(page.locator(".card h2")).to_have_text([item.name for item in order])
        expect(field(page, first.name)).to_be_focused()
        press(page, "Enter", "Control+A")
        page.keyboard.type("<b>Mine</b>")
        press(page, "Enter", "Alt+ArrowDown", "Enter", "x", "Escape", "ArrowDown", "ArrowUp")
        expect(field(page, fourth.name)).to_be_focused()
        expect(field(page, fourth.name)).to_have_value(fourth.suggestion.caption)
        expect(page.locator("#announcer")).to_have_text(f"Saved: {third.name}. 3 of 6 left.")
        assert saved() == {
            first.name: (first.suggestion.caption, "accepted"),
            second.name: ("<b>Mine</b>", "edited"),
            third.name: (third.suggestion.alternatives[0], "edited"),
        }
        press(page, "Control+Z")
        expect(page.locator("#left")).to_have_text("4 of 6 left")
        expect(field(page, third.name)).to_be_focused()
        expect(field(page, third.name)).to_have_value(third.suggestion.caption)
        assert third.name not in saved()

        page.reload()
        expect(field(page, third.name)).to_be_focused()
        expect(field(page, second.name)).to_have_value("<b>Mine</b>")
        card(page, second.name).get_by_role("button", name="Reopen").click()
        expect(page.locator("#left")).to_have_text("5 of 6 left")
        card(page, fourth.name).get_by_text(other := fourth.suggestion.alternatives[0]).click()
        expect(field(page, fourth.name)).to_have_value(other)
        assert [*saved()] == [first.name]


def test_undo_and_redo_change_no_card_but_the_one_with_the_cursor(page, review):
    first, second, third, *_ = by_doubt(review)
    a, b, c = (field(page, item.name) for item in (first, second, third))
    mine, suggested = first.suggestion.caption + "!", second.suggestion.caption
    with serving_review(review) as address:
        page.goto(address)
        expect(a).to_be_focused()
        press(page, "End", "!", "Enter", "Alt+ArrowDown")
        expect(card(page, first.name).get_by_text("✓ Edited")).to_be_visible()
        press(page, "Control+Z")
        expect(b).to_be_focused()
        assert (a.input_value(), b.input_value()) == (mine, suggested)
        press(page, "Control+Shift+Z")
        assert b.input_value() == second.suggestion.alternatives[0]
        press(page, "Control+Z", "Enter")
        expect(page.locator("#left")).to_have_text("4 of 6 left")
        assert saved() == {first.name: (mine, "edited"), second.name: (suggested, "accepted")}

        c.press("x")
        b.press("End")
        b.press("y")
        c.press("Control+Z")  # the browser's own last step is in `b`
        expect(c).to_be_focused()
        assert (c.input_value(), b.input_value()) == (third.suggestion.caption, suggested + "y")
        search = page.get_by_role("searchbox")
        save = card(page, second.name).get_by_role("button", name="Save")
        b.press("z")
        search.press("Control+Z")
        expect(search).to_be_focused()
        page.get_by_role("button", name="Help").click()
        press(page, "Control+Z", "Escape")
        search.fill("nothing")  # which takes the cards out of the page
        press(page, *["Control+Z"] * 4)
        assert (a.input_value(), b.input_value()) == (mine, suggested + "yz")
        b.press("Control+Z")
        undone = b.input_value()
        a.press("Control+Shift+Z")
        expect(a).to_be_focused()
        assert b.input_value() == undone

        b.fill("A draft")
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#left")).to_have_text("5 of 6 left")
        assert (b.input_value(), save.is_visible()) == ("A draft", True)


def test_all_from_a_level_are_accepted_in_one_step_that_undo_takes_back(page, review):
    items = [*review.items.values()]
    for item, certainty in zip(items, (0.2, 0.799, 0.8, 0.93, 0.95, 0.99), strict=True):
        item.suggestion = replace(item.suggestion, certainty=certainty)
    right = {item.name: (item.suggestion.caption, "unchecked") for item in items[2:5]}
    with serving_review(review, outputs=Outputs(min_certainty=0.95)) as address:
        page.goto(address)
        field(page, "5.png").fill("Half typed")
        field(page, "0.png").press("Control+B")
        expect(page.get_by_text("That is 1 unreviewed caption.")).to_be_visible()
        page.keyboard.type("80")
        expect(page.get_by_text("That is 3 unreviewed captions.")).to_be_visible()
        press(page, "Enter")
        expect(page.get_by_text("Accepted 3 captions unchecked.")).to_be_in_viewport()
        expect(field(page, "0.png")).to_be_focused()
        expect(card(page, "1.png").locator("[data-part=certainty]")).to_have_text("Certainty 79%")
        expect(field(page, "3.png")).to_have_accessible_description(re.compile("unchecked.*93%"))
        assert saved() == right

        field(page, "3.png").press("Enter")
        expect(card(page, "3.png").get_by_text("✓ Accepted")).to_be_visible()
        assert saved() == right | {"3.png": (right["3.png"][0], "accepted")}
        expect(page.get_by_role("radio", name="Unchecked 2")).to_be_visible()
        press(page, "Control+Z")
        expect(page.locator("#announcer")).to_contain_text("Undone: 3.png")
        assert (saved(), items[3].saved.certainty) == (right, 0.93)
        press(page, "Control+Z")
        expect(page.get_by_text("Took back 3 captions.")).to_be_in_viewport()
        expect(page.locator("#left")).to_have_text("6 of 6 left")
        assert (saved(), field(page, "5.png").input_value()) == ({}, "Half typed")

        page.get_by_role("button", name="Export").click()
        expect(page.get_by_label("needs a certainty of 95%")).not_to_be_checked()


def test_captions_out_of_sight_follow_the_corrections_before_all_are_accepted(
    page, captioner, photos
):
    shutil.copy(photos / "0.png", photos / "far.png")
    suggester = caption_all(review := opened(), captioner)
    for item in review.items.values():
        certainty = 0.95 if item.name == "far.png" else 0.1
        item.suggestion = replace(item.suggestion, certainty=certainty)
    edit(review, "0.png", "Mine")
    with serving_review(review) as address:
        page.goto(address)
        page.get_by_role("searchbox").fill("0.png")
        page.get_by_role("button", name="Accept all").click()
        page.get_by_role("button", name="Accept them").click()
        expect(page.get_by_text("Applying your latest corrections to 1 caption")).to_be_visible()
        with working(suggester):
            expect(page.get_by_text("Accepted 1 caption unchecked.")).to_be_visible()
    assert saved() == {"0.png": ("Mine", "edited"), "far.png": ("Mine", "unchecked")}


def test_an_alternative_that_names_a_new_thing_is_marked(page, review):
    item = review.items["0.png"]
    item.suggestion = replace(
        item.suggestion, caption="A bag", alternatives=["A box", "A bed"], new=["A bed"]
    )
    with serving_review(review) as address:
        page.goto(address)
        choices = card(page, "0.png").locator(".choices button")
        expect(choices).to_have_text(["A box", "New A bed"])
        choices.last.click()
        expect(field(page, "0.png")).to_have_value("A bed")


def test_it_opens_before_the_captions_and_fills_without_moving_what_is_in_use(
    page, captioner, write
):
    write("photos/bad.png", "no picture")
    with serving_review(review := opened()) as address:
        page.goto(address)
        expect(page.get_by_text("Captioning: 7 files to go")).to_be_visible()
        expect(card(page, "0.png").locator("img")).to_have_js_property("naturalWidth", 48)
        field(page, "1.png").fill("Typed early")
        caption_all(review, captioner)
        expect(field(page, "0.png")).to_have_value(review.items["0.png"].suggestion.caption)
        expect(page.locator(".card h2").nth(1)).to_have_text("1.png")
        expect(card(page, "bad.png").locator(".error")).to_contain_text("not a readable picture")
        press(page, "Enter")
        expect(card(page, "1.png").get_by_text("✓ Edited")).to_be_visible()
        assert saved() == {"1.png": ("Typed early", "edited")}


def test_the_next_captions_learn_and_the_one_being_read_stays(page, captioner, photos):
    for name in NAMES[1:]:
        shutil.copy(photos / "0.png", photos / name)
    suggester = caption_all(review := opened(), captioner)
    first = review.items["0.png"].suggestion.caption
    with serving_review(review) as address, working(suggester):
        page.goto(address)
        field(page, "4.png").fill("Half typed")
        field(page, "0.png").fill("Mine")
        press(page, "Enter")
        expect(card(page, "1.png").get_by_role("button", name="Updated Mine")).to_be_visible()
        expect(field(page, "5.png")).to_have_value("Mine")
        values = [field(page, name).input_value() for name in NAMES]
        assert values == ["Mine", first, "Mine", "Mine", "Half typed", "Mine"]


def test_a_second_tab_follows_and_overwrites_nothing_unseen(page, review):
    with serving_review(review) as address, page.context.browser.new_page() as other:
        page.goto(address)
        other.goto(address)
        field(other, "0.png").fill("Second")
        field(page, "0.png").fill("First")
        press(page, "Enter")
        expect(other.locator("#left")).to_have_text("5 of 6 left")
        press(other, "Enter")
        expect(other.get_by_role("alert")).to_contain_text("changed to “First” elsewhere")
        assert saved() == {"0.png": ("First", "edited")}
        field(other, "0.png").press("Enter")
        expect(field(page, "0.png")).to_have_value("Second")
        FILE.write_bytes(FILE.read_bytes().replace(b"Second", b"By hand"))
        expect(field(page, "0.png")).to_have_value("By hand")


def test_it_tells_of_decisions_that_an_older_copy_had_erased(page, review):
    edit(review, "0.png", "Early")
    older = FILE.read_bytes()
    edit(review, "1.png", "Late")
    FILE.write_bytes(older)
    with serving_review(review) as address:
        page.goto(address)
        expect(page.get_by_text("saved from an older copy")).to_be_in_viewport()
        expect(field(page, "1.png")).to_have_value("Late")


def test_decisions_and_undo_wait_for_a_server_that_is_started_again(page, review):
    with serving_review(review) as address:
        page.goto(address)
        field(page, "0.png").fill("Mine")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(card(page, "0.png").get_by_text("Saving…")).to_be_visible()
    field(page, "1.png").fill("A slip")
    press(page, "Enter", "Control+Z")
    expect(field(page, "1.png")).to_be_focused()
    field(page, "2.png").fill("At work")
    with serving_review(opened(), urlsplit(address).port):
        expect(page.locator("#announcer")).to_contain_text("Undone: 1.png")
        expect(card(page, "0.png").get_by_text("✓ Edited")).to_be_visible()
        expect(page.get_by_role("alert")).to_be_hidden()
        expect(field(page, "2.png")).to_be_focused()
    assert saved() == {"0.png": ("Mine", "edited")}


def test_previews_come_back_with_the_server(page, photos):
    for number in range(6, 30):
        shutil.copy(photos / "0.png", photos / f"{number}.png")
    shutil.copy(photos / "0.png", photos / "last.png")
    tiny.video(photos / "last.mp4")
    with serving_review(opened()) as address:
        page.goto(address)
        expect(page.locator("#left")).to_have_text("32 of 32 left")
    page.get_by_role("searchbox").fill("last")
    expect(page.get_by_text("No preview")).to_have_count(2)
    with serving_review(opened(), urlsplit(address).port):
        expect(card(page, "last.png").locator("img")).to_have_js_property("naturalWidth", 48)
        expect(page.locator("video")).to_have_js_property("videoWidth", 96)
        expect(page.locator(".media .note")).to_have_count(0)


def test_a_video_plays_until_it_is_accepted_or_shows_its_still(page, photos):
    phone_video(photos / "0.MOV", "libx264")
    phone_video(photos / "0 hevc.MOV", "libx265")
    with serving_review(opened()) as address:
        page.goto(address)
        hevc, video = card(page, "0 hevc.MOV"), card(page, "0.MOV").locator("video")
        expect(hevc.get_by_text("this browser cannot play the video")).to_be_in_viewport()
        expect(hevc.locator("img")).to_have_js_property("naturalWidth", 96)
        video.evaluate("video => Object.assign(video, { loop: true }).play()")
        field(page, "0.MOV").fill("Mine")
        press(page, "Enter")
        expect(video).to_have_js_property("paused", True)
        video.evaluate("video => video.play()")
        expect(video).to_have_js_property("videoWidth", 96)


def test_a_caption_runs_in_its_languages_direction(page, review):
    item, texts = review.items["0.png"], ["Nike حذاء أسود", "Nike حذاء أحمر"]
    found = replace(item.suggestion, caption=texts[0], alternatives=texts[1:])
    arabic = opened(lang="ar")
    arabic.items["0.png"].suggestion = found
    with serving_review(arabic) as address:
        page.goto(address)
        expect(field(page, "0.png")).to_have_value(texts[0])
        expect(page.get_by_role("button", name=texts[1])).to_have_css("direction", "rtl")
        expect(field(page, "0.png")).to_have_css("direction", "rtl")
        page.get_by_alt_text("Enlarge 0.png").click()
        expect(page.get_by_role("dialog").get_by_text(texts[0])).to_have_css("direction", "rtl")


def test_a_caption_past_the_limit_gets_a_hint_and_can_be_saved(page, review):
    with serving_review(review, max_chars=40) as address:
        page.goto(address)
        hint = card(page, "0.png").locator(".warning")
        field(page, "0.png").fill("🐕" * 40 + " ")
        expect(hint).to_be_hidden()
        press(page, "a", "Enter")
        expect(card(page, "0.png").get_by_text("✓ Edited")).to_be_visible()
        expect(hint).to_have_text("2 characters over the limit of 40.")


def test_filters_search_marks_and_facts_fit_a_phone(page, captioner, write):
    facts = read_facts(write("shop.csv", "image,brand\n5,Acme & Co\n"), ["brand"])
    caption_all(review := opened(facts=facts), captioner)
    captions = "A dog in a bin", "a dog in a bin", "كلب في فيلا", "一只黑狗", "x" * 300, "A cat"
    for number, (item, caption) in enumerate(zip(review.items.values(), captions, strict=True)):
        values = {"caption": caption, "certainty": number / 5, "doubtful_words": ["in", "في", "黑"]}
        item.suggestion = replace(item.suggestion, **values)
    page.set_viewport_size(PHONE)
    with serving_review(review) as address:
        page.goto(address)
        expect(page.locator(".card mark")).to_have_text(["in", "in", "في", "黑"])
        expect(field(page, "2.png")).to_have_css("direction", "ltr")  # as the review is in English
        expect(field(page, "0.png")).to_have_accessible_description(
            "Certainty 0%. Doubtful: in, في, 黑"
        )
        assert fits_width(page)
        assert field(page, "4.png").evaluate("field => field.scrollHeight <= field.offsetHeight")
        for name, count in ("Doubtful", 3), ("Duplicates", 2), ("Reviewed", 0), ("Unreviewed", 6):
            page.get_by_role("radio", name=f"{name} {count}", exact=True).check()
            expect(page.locator(".card h2")).to_have_text(NAMES[:count])
        press(page, "Control+F")
        page.keyboard.type("acme CAT")
        expect(page.locator(".card dd")).to_have_text(["Acme & Co"])
        press(page, "Enter")
        expect(field(page, "5.png")).to_be_focused()


def test_it_exports_what_caption_writes(page, captioner, photos, write):
    tiny.picture(6).save(photos / "6.png")
    table = write("shop.csv", "sku;image;alt\n007;0.png;\n008;1.png;\n")
    suggester = caption_all(review := opened(facts=read_facts(table, [])), captioner)

    def export(name, message):
        page.get_by_role("radio", name=name).check()
        page.get_by_role("dialog").get_by_role("button", name="Export").click()
        expect(page.locator("#export-result")).to_contain_text(message)

    def downloaded(name, message):
        with page.expect_download() as download:
            export(name, message)
        return download.value.path().read_text("utf-8-sig")

    with serving_review(review) as address, working(suggester):
        page.goto(address)
        field(page, "0.png").fill("Mine")
        press(page, "Enter")
        expect(page.locator("#left")).to_have_text("6 of 7 left")
        field(page, "1.png").fill("Not yet")
        field(page, "2.png").fill("Nor this")
        page.get_by_role("button", name="Export").click()
        expect(page.get_by_text("left out: your changes to")).to_contain_text(
            re.compile(r"to (1.png and 2.png|2.png and 1.png)\.")
        )
        page.get_by_label("Column to fill").select_option("alt")
        assert (
            downloaded("Your own table", "1 of 7") == "sku;image;alt\n007;0.png;Mine\n008;1.png;\n"
        )
        export("XMP", "1 of 7")
        write("photos/0.txt", "The shop's own")
        export("Text sidecars", "0 of 7")
        expect(page.locator("#export-result.warning")).to_contain_text("“Replace existing texts”")
        page.get_by_label("Replace existing texts").check()
        page.get_by_label("Reviewed captions only").uncheck()
        assert len(downloaded("A new table", "7 of 7").splitlines()) == 8
        export("Text sidecars", "7 of 7")
        export("Hugging Face", "7 of 7")
    assert [*photos.glob("*.xmp")] == [photos / "0.png.xmp"]
    assert (photos / "0.txt").read_text() == "Mine\n"


def test_a_page_on_another_port_can_neither_read_nor_write(page, review):
    with serving_review(review) as address, serving(FastAPI()) as elsewhere:
        page.goto(f"{elsewhere}/openapi.json")
        got = page.evaluate(
            """async (address) => {
                const saved = { caption: "x", status: "edited" };
                const changes = [{ name: "0.png", saved, was: null }];
                const body = JSON.stringify({ lang: "en", changes });
                const picture = new Image();
                picture.src = `${address}picture?name=0.png`;
                const tries = await Promise.allSettled([
                    picture.decode(),
                    fetch(`${address}changes`, { method: "POST", body: "{}" }),
                    fetch(`${address}decisions`, { method: "POST", mode: "no-cors", body }),
                ]);
                return tries.map((one) => one.status);
            }""",
            address,
        )
    assert (got, FILE.exists()) == (["rejected"] * 3, False)


@pytest.mark.slow
def test_it_stays_quick_with_ten_thousand_items(page, review, photos):
    found, picture = review.items["0.png"].suggestion, (photos / "0.png").read_bytes()
    for number in range(6, 10_000):
        (photos / f"{number}.png").write_bytes(picture + str(number).encode())
    rows = (f"photos/{number}.png,Caption {number}\n" for number in range(5_000, 10_000))
    FILE.write_text("image,caption\n" + "".join(rows))
    review = opened()
    for number, item in enumerate(review.items.values()):
        guess = replace(found, caption=f"Guess {number}", certainty=number / 10_000)
        review.suggest(item, guess, review.file.corrections)
    with serving_review(review) as address:
        page.goto(address)
        expect(page.get_by_role("textbox").first).to_be_focused()
        start = time.process_time()  # the server's
        press(page, *["Enter"] * 50)
        expect(page.locator("#left")).to_have_text("4,950 of 10,000 left")
        assert (time.process_time() - start) / 50 < 0.3
        press(page, "Enter")
        assert page.locator(".card").count() < 65  # not all 51 that are done, with 20 to come
        page.get_by_role("searchbox").fill("caption 9999")
        expect(page.get_by_role("textbox")).to_have_value("Caption 9999")
