"""The page of `multicap review`, in a real browser."""

import csv
import shutil
import time
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import tiny
from browser import PHONE, chromium, fits_width, watched_page
from fastapi import FastAPI
from playwright.sync_api import expect
from servers import caption_all, load_captioner, serving, serving_review, working

from multicap import read_facts
from multicap.serving.review import Review

FILE = Path("corrections.csv")
NAMES = [f"{number}.png" for number in range(6)]


@pytest.fixture(scope="module")
def captioner():
    return load_captioner()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page, faults = watched_page(browser)
    yield page
    page.close()
    assert faults == []


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for seed, name in enumerate(NAMES):
        tiny.picture(seed).save(Path("photos", name))
    return Path("photos")


def opened(facts=None):
    review = Review(Path("photos"), FILE)
    review.begin("en", "en", facts)
    return review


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


def test_it_opens_before_the_model_and_fills_without_moving_what_is_in_use(page, captioner, write):
    write("photos/bad.png", "no picture")
    review = Review(Path("photos"), FILE)
    with serving_review(review) as address:
        page.goto(address)
        expect(page.get_by_text("Loading the model")).to_be_visible()
        expect(card(page, "0.png").locator("img")).to_have_js_property("naturalWidth", 48)
        field(page, "1.png").fill("Typed early")
        review.begin("en", "en", None)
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
        expect(card(page, "1.png").get_by_role("button", name="New Mine")).to_be_visible()
        expect(field(page, "5.png")).to_have_value("Mine")
        values = [field(page, name).input_value() for name in NAMES]
        assert values == ["Mine", first, "Mine", "Mine", "Half typed", "Mine"]


def test_a_second_tab_follows_and_overwrites_nothing_unseen(page, browser, review):
    with serving_review(review) as address, browser.new_page() as other:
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


def test_a_decision_waits_for_a_server_that_is_started_again(page, review):
    with serving_review(review) as address:
        page.goto(address)
        field(page, "0.png").fill("Mine")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(card(page, "0.png").get_by_text("Saving…")).to_be_visible()
    with serving_review(opened(), urlsplit(address).port):
        expect(card(page, "0.png").get_by_text("✓ Edited")).to_be_visible()
        expect(page.get_by_role("alert")).to_be_hidden()
    assert saved() == {"0.png": ("Mine", "edited")}


def test_filters_search_marks_and_facts_fit_a_phone(page, review, write):
    captions = "A dog in a bin", "a dog in a bin", "كلب في فيلا", "一只黑狗", "x" * 300, "A cat"
    for number, (item, caption) in enumerate(zip(review.items.values(), captions, strict=True)):
        values = {"caption": caption, "certainty": number / 5, "doubtful_words": ["in", "في", "黑"]}
        item.suggestion = replace(item.suggestion, **values)
    review.begin("en", "en", read_facts(write("shop.csv", "image,brand\n5,Acme & Co\n"), ["brand"]))
    page.set_viewport_size(PHONE)
    with serving_review(review) as address:
        page.goto(address)
        expect(page.locator(".card mark")).to_have_text(["in", "in", "في", "黑"])
        expect(field(page, "2.png")).to_have_css("direction", "rtl")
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
    tiny.video(photos / "clip.mp4")
    table = write("shop.csv", "sku;image;alt\n007;0.png;\n008;1.png;\n")
    caption_all(review := opened(read_facts(table, [])), captioner)

    def export(name, message):
        page.get_by_role("radio", name=name).check()
        page.get_by_role("dialog").get_by_role("button", name="Export").click()
        expect(page.locator("#export-result")).to_contain_text(message)

    def downloaded(name, message):
        with page.expect_download() as download:
            export(name, message)
        return download.value.path().read_text("utf-8-sig")

    with serving_review(review) as address:
        page.goto(address)
        page.locator("video").evaluate("video => video.play()")
        field(page, "0.png").fill("Mine")
        press(page, "Enter")
        expect(page.locator("#left")).to_have_text("6 of 7 left")
        page.get_by_role("button", name="Export").click()
        page.get_by_label("Column to fill").select_option("alt")
        assert (
            downloaded("Your own table", "filled: 1")
            == "sku;image;alt\n007;0.png;Mine\n008;1.png;\n"
        )
        export("XMP", "1 of 7")
        page.get_by_label("Reviewed captions only").uncheck()
        assert len(downloaded("A new table", "7 of 7").splitlines()) == 8
        export("Text sidecars", "7 of 7")
        export("Hugging Face", "7 of 7")
        export("Hugging Face", "metadata.jsonl exists")
    assert [*photos.glob("*.xmp")] == [photos / "0.xmp"]
    assert (photos / "0.txt").read_text() == "Mine\n"


def test_a_page_on_another_port_can_neither_read_nor_write(page, review):
    with serving_review(review) as address, serving(FastAPI()) as elsewhere:
        page.goto(f"{elsewhere}/openapi.json")
        got = page.evaluate(
            """async ([address, subject]) => {
                const saved = { caption: "x", status: "edited" };
                const body = JSON.stringify({ subject, name: "0.png", saved, was: null });
                const picture = new Image();
                picture.src = `${address}picture?name=0.png`;
                const tries = await Promise.allSettled([
                    picture.decode(),
                    fetch(`${address}changes`, { method: "POST", body: "{}" }),
                    fetch(`${address}decision`, { method: "POST", mode: "no-cors", body }),
                ]);
                return tries.map((one) => one.status);
            }""",
            [address, review.subject],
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
        review.suggest(item, replace(found, caption=f"Guess {number}", certainty=number / 10_000))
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
