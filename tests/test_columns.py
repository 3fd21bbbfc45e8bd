"""The whole row: from an export and its old pictures to a filled table, and the review."""

import csv
import json
import re
import shutil
from contextlib import chdir
from dataclasses import replace
from itertools import product
from pathlib import Path

import httpx
import pytest
import tiny
from browser import PHONE, fits_width
from PIL import Image
from playwright.sync_api import expect
from servers import FILE, caption_all, edit, opened, serving, serving_review
from workspace import Workspace
from writers import said, written

from multicap import Captioner, Keyword, Unmet, Value, read_corrections, read_facts
from multicap.cli.main import main
from multicap.entries import CorpusParams
from multicap.methods.plus.columns import _certain_part
from multicap.reading.corpus import read_corpus
from multicap.reading.metadata import read_sidecar, values
from multicap.scoring.columns import score_columns
from multicap.serving.upload_app import upload_app
from multicap.text.row import Columns
from multicap.translation import translate
from multicap.writing.outputs import Outputs

TYPES = {"dog": "Pets > Dogs", "cat": "Pets > Cats", "horse": "Farm > Horses"}
COLOURS = {"red": (220, 20, 20), "green": (20, 200, 20), "blue": (20, 20, 220)}
# The upper half of a picture shows the colour, and the lower half the animal.
GROUNDS = {"dog": (0, 0, 0), "cat": (255, 255, 255), "horse": (255, 0, 255)}
NEW = {"a.png": ("red", "dog"), "b.png": ("blue", "cat"), "c.png": ("green", "horse")}
HEADER = "image,title,type,colour,tags"
LISTS = Columns({"type": [], "colour": [], "tags": []}, "tags")


def draw(path, colour, animal, shade):
    picture = Image.new("RGB", (32, 32), GROUNDS[animal])
    picture.paste(tuple(x + shade for x in COLOURS[colour]), (0, 0, 32, 16))
    path.parent.mkdir(exist_ok=True)
    picture.save(path)


def row(name, colour, animal, place="park"):
    title = f"A {colour} {animal} stands in the {place}."
    return f'{name},{title},{TYPES[animal]},{colour.title()},"Animals|{animal}; outdoors"'


def make_shop(root, backbone):
    """The model tells its pictures apart only by the old ones, as the backbone is random."""
    rows = [HEADER]
    for n, (colour, animal, place) in enumerate(product(COLOURS, TYPES, tiny.PLACES)):
        draw(root / f"old/{n}.png", colour, animal, n % 3)
        rows.append(row(f"{n}.png", colour, animal, place))
    for name, shown in NEW.items():
        draw(root / "photos" / name, *shown, 4)
    (root / "shop.csv").write_text("\n".join([*rows, "a.png,,,,", "b.png,,,Green,", "c.png,,,,\n"]))
    true = [row("a.png", "red", "dog"), row("b.png", "BLUE", "cat"), row("c.png", "red", "horse")]
    (root / "true.csv").write_text("\n".join([HEADER, *true]))
    (root / "terms.txt").write_text("Animals\n\tbird\n")
    options = "--corpus shop.csv --column title --predict TYPE --predict 4 --pairs old "
    options += "--keywords tags --keywords terms.txt --media photos --references true.csv "
    options += "--references-column title"
    with chdir(root), pytest.raises(SystemExit, match="0"):
        main(["init", "project", *options.split(), "--backbone", str(backbone)])
    work = Workspace(root)
    work.set(
        decoder={"layers": 1, "width": 32, "heads": 2, "feedforward": 64},
        training={"epochs": 20, "batch_size": 16, "learning_rate": 0.01},
        concepts__nouns__count=0,
        scoring__meteor=False,
        maps={},
    )
    work.run_in_process()


@pytest.fixture(scope="module")
def shop(once, siglip):
    return Workspace(once("columns", lambda root: make_shop(root, siglip)))


@pytest.fixture(scope="module")
def captioner(shop):
    return Captioner.load(shop.project / "data/models/tuned")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def photos(shop):
    shutil.copy(shop.root / "shop.csv", ".")
    return shutil.copytree(shop.root / "photos", "photos")


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_an_export_gets_its_titles_types_colours_and_keywords(shop, photos, cli, capsys):
    fill = [x for name in ("title", "type", "colour", "tags") for x in ("--fill", name)]
    options = "--model", shop.project / "data/models/tuned", "--facts", "shop.csv", "--xmp"
    status, out = cli("caption", photos, *options, *fill, "--csv", "new.csv", "--json")
    assert status == 0
    *old, a, b, c = table("new.csv")
    assert old == table("shop.csv")[:-3]
    assert a["title"].startswith("A red dog")
    assert c["title"].startswith("A green horse")
    assert [x["type"] for x in (a, b, c)] == [*TYPES.values()]
    assert [x["colour"] for x in (a, b, c)] == ["Red", "Green", "Green"]
    assert sorted(a["tags"].split(";")) == ["Animals|dog", "outdoors"]
    given = json.loads(out.splitlines()[1])["columns"]["colour"]
    assert given == {"value": "Green", "certainty": 1.0, "alternatives": []}
    xmp = read_sidecar(Path("photos/a.png.xmp"))
    assert {*values("Xmp.dc.subject", xmp)} == {"dog", "outdoors"}
    assert {*values("Xmp.lr.hierarchicalSubject", xmp)} == {"Animals|dog", "outdoors"}


def test_the_results_and_the_report_score_each_column(shop, cli):
    with shop.entered():
        lines = [[x.strip() for x in line.split("|")] for line in cli("results")[1].splitlines()]
    assert ["", "tuned-en", "type", "3", "100.0%", "", ""] in lines
    assert ["", "tuned-en", "colour", "3", "66.7%", "Red → Green (1)", ""] in lines
    assert "Red → Green (1)" in (shop.project / "data/report/index.html").read_text("utf-8")
    pairs = [({"tags": ["a", "b"]}, {"tags": ["A", "c", "d"]}), ({}, {"tags": ["e"]})]
    confusions = "b → none (1); none → c (1); none → d (1)"
    scores = ["tags", "1", "precision 33.3%, recall 50.0%", confusions]
    assert [*score_columns(pairs, "tags")] == [scores]


def test_python_and_the_server_take_given_values_and_judge_each_cell(captioner, photos):
    assert captioner.columns["colour"] == ["Red", "Green", "Blue"]
    assert "Animals|bird" in captioner.columns["tags"]
    given = {"Colour": "Mauve", "tags": "sale; outdoors"}
    (found,) = captioner.caption("photos/a.png", facts=given, min_certainty=1)
    assert (found.caption, found.columns["colour"]) == ("", Value("Mauve", 1.0))
    assert Keyword("sale", 1.0) in found.keywords
    (none,) = captioner.caption("photos/a.png", facts={"colour": "Red"}, max_chars=1)
    assert isinstance(none, Unmet)
    with serving(upload_app(captioner, 1)) as address:
        files = {"file": ("a.png", Path("photos/a.png").read_bytes())}
        data = {"facts": '{"colour": "Blue"}'}
        columns = httpx.post(f"{address}/caption", files=files, data=data).json()["columns"]
    assert [x["value"] for x in columns.values()] == ["Pets > Dogs", "Blue"]


def test_a_correction_keeps_its_values_and_teaches_them(shop, captioner, photos, write, cli):
    draw(Path("photos/d.png"), "red", "dog", 5)
    rows = 'image,caption,Value: Type,value: tags\nphotos/a.png,My pup,Toys,"Rex, Jr."\n'
    corrections = read_corrections(path := write("fixes.csv", rows).absolute())
    own, like = captioner.caption(["photos/a.png", "photos/d.png"], corrections=corrections)
    assert (own.caption, own.columns["type"]) == ("My pup", Value("Toys", 1.0))
    assert (own.columns["colour"].value, own.keywords) == ("Red", [Keyword("Rex, Jr.", 1.0)])
    assert "Toys" in [like.columns["type"].value, *like.columns["type"].alternatives]

    work = Workspace(shutil.copytree(shop.root, Path("work").absolute()))
    more = write("more.csv", "image,caption,colour\nb.png,A cat,Teal\n").absolute()
    with work.entered():
        assert cli("add", "--corrections", path)[0] == 0
        assert cli("add", "--pairs", path.parent / photos, more)[0] == 0
    for stage in "dataset", "embed_media", "pairs":
        work.stage(stage, "added")
    taught = sorted(work.read("data/pairs/added/captions.json")["rows"], key=len)
    assert taught == [{"colour": ["Teal"]}, {"type": ["Toys"], "tags": ["Rex, Jr."]}]


def result(title, kind, certainty=0.5, **more):
    columns = {"type": Value(*kind), "colour": Value("Red", 0.95)}
    keywords = [Keyword("pet", 0.95), Keyword("wet", 0.6)]
    return said("a.png", title, certainty=certainty, columns=columns, keywords=keywords, **more)


@pytest.mark.parametrize("fill", [("title", "type", "colour", "tags"), ()])
def test_each_cell_is_written_and_taken_out_by_its_own_certainty(fill, write):
    facts = read_facts(write("in.csv", f"{HEADER}\na.png,,,,\nz.png,Z,Z,Z,x;y\n"), [], ["a.png"])
    outputs, title = Outputs(Path("out.csv"), fill, lists=LISTS), "title" if fill else "caption"

    def cells():
        found = table("out.csv")[0]
        return [found[name].replace("; ", ";") for name in (title, *LISTS.cells)]

    written(outputs, result("A dog", ("Dogs", 0.7)), facts=facts)
    assert cells() == ["A dog", "Dogs", "Red", "pet;wet"]
    told = written(replace(outputs, min_certainty=0.9), result("A dog", ("Dogs", 0.7)), facts=facts)
    assert cells() == ["", "", "Red", "pet"]
    assert "Values left for review: 1." in told
    write("out.csv", Path("out.csv").read_bytes().replace(b"Red", b"Mine"))
    written(replace(outputs, min_certainty=0.9), result("A cat", ("Cats", 0.99)), facts=facts)
    assert cells() == ["", "Cats", "Mine", "pet"]


def corpus_of(path, **keys):
    return read_corpus(CorpusParams(path=str(path), source="en", **keys))


def test_cells_stay_beside_their_sentences_through_limits_splits_and_translation(
    write, monkeypatch
):
    rows = [f"This is item {n}. Item {n} is good.,kind {n}" for n in range(20)]
    path = write("a.csv", "\n".join(["caption,type", *rows]))
    corpus = corpus_of(path, predict=["type"], limit=12, split_sentences=True)
    stored = {"sentences": corpus.targets, "columns": {"keywords": "", "terms": []}}
    stored["columns"]["cells"] = corpus.columns.cells
    translate.storage.save(Path("targets.json"), "targets", **stored)
    monkeypatch.setattr(translate, "translate", lambda texts, _: [f"Das {x}" for x in texts])
    files = {"input": "targets.json", "output": "data/translations/de.json", "folder": "model"}
    translate.translate_file(
        translate.TranslationParams(**files, source="en", target="de", name=None)
    )
    for found, count in (corpus, 24), (corpus_of(files["output"], limit=7), 7):
        numbers = ["".join(filter(str.isdigit, sentence)) for sentence in found.source]
        assert found.columns.cells["type"] == [[f"kind {n}"] for n in numbers]
        assert len(numbers) == count


@pytest.mark.parametrize(
    ("name", "content", "terms"),
    [
        ("a.csv", 'caption,tags\nA dog runs.,"pet, wet  dog"', ["pet", "wet dog"]),
        ("a.csv", 'caption,tags\nA dog runs.,"Rex, Jr.|pet"', ["Rex, Jr.", "pet"]),
        ("a.csv", "caption,tags\nA dog runs.,Pets|Dog; wet", ["Pets|Dog", "wet"]),
        ("a.json", '[{"caption": "A dog runs.", "tags": ["a, b", "c|d"]}]', ["a, b", "c|d"]),
    ],
)
def test_keywords_are_split_as_their_export_lists_them(name, content, terms, write):
    assert corpus_of(write(name, content), keywords="tags").columns.cells == {"tags": [terms]}


@pytest.mark.parametrize("step", [" > ", ">", "|", "::", " -- "])
def test_a_path_keeps_its_own_marks(step):
    owl, gull = f"Birds{step}Owl", f"Birds{step}Gull"
    assert _certain_part(owl, {owl: 0.5, gull: 0.4, "Birdsong": 0.1}) == ("Birds", 0.9)
    lists = Columns({"tags": [[owl], ["gull"]]}, "tags", ["Birds > Owl", gull])
    assert lists.values("tags") == [owl, gull]


def test_a_lightroom_list_of_ten_thousand_terms_is_read(write):
    head = "\ufeff[Nature]\r\n\tBirds\r\n\t\t{Aves}\r\n\t\tOwl\r\n\r\n\tSea\r\nMore\r\n"
    terms = write("terms.txt", head + "".join(f"\tterm {n}\r\n" for n in range(10_000)))
    found = corpus_of(write("a.txt", "A dog runs.\n"), terms=str(terms)).columns.values("keywords")
    first = ["Nature > Birds", "Nature > Birds > Owl", "Nature > Sea", "More", "More > term 0"]
    assert (found[:5], len(found)) == (first, 10_004)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--predict sku", "ids or free text: 48 of its 48 values occur only once"),
        ("--predict about", "free text: most of its values have over 6 words"),
        ("--keywords about", "free text"),
        ("--predict title", "is the text or a fact"),
        ("--predict kind --fact kind", "is the text or a fact"),
        ("--predict empty", "empty is blank beside every sentence"),
        ("--keywords list.txt", "has no column 'list.txt'"),
        ("--keywords kind --keywords sku", "one column"),
        ("--keywords a.csv", "one term on each line"),
    ],
)
def test_init_refuses_what_is_no_list_of_values(options, reason, write, cli):
    about = "It is made of the best wool that we could find"
    rows = [f"S{n},{text},{about},{text.split()[2]}," for n, (text, _) in enumerate(tiny.PAIRS)]
    write("a.csv", "\n".join(["sku,title,about,kind,empty", *rows]))
    status, _ = cli("init", "shop", "--corpus", "a.csv", "--column", "title", *options.split())
    assert reason in status
    assert not Path("shop").exists()


def reviewed(captioner):
    facts = read_facts("shop.csv", [], Path("photos").iterdir())
    caption_all(review := opened(facts=facts, lists=captioner.lists), captioner, facts=facts)
    return review


def cell(page, name, column):
    return page.get_by_role("article", name=name).get_by_role("combobox", name=column)


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def decisions():
    return {Path(row.image).name: row.values for row in read_corrections(FILE).rows}


def test_a_row_is_reviewed_by_keyboard(captioner, photos, page):
    with serving_review(reviewed(captioner)) as address:
        page.goto(address)
        expect(cell(page, "a.png", "type")).to_have_value("Pets > Dogs")
        page.get_by_label("Caption of a.png").focus()
        press(page, "Tab p e t")
        expect(page.get_by_role("option")).to_have_text(["Pets > Dogs", "Pets > Cats"])
        press(page, "ArrowDown Tab z z Enter")
        expect(page.get_by_text("The list of colour has no “zz”.").first).to_be_visible()
        assert not FILE.exists()
        press(page, "Control+A Delete Tab b i r Enter Enter")
        expect(page.locator("#left")).to_have_text("2 of 3 left")
        saved = decisions()["a.png"]
        assert (saved["type"], saved["colour"]) == ("Pets > Cats", "")
        assert sorted(saved["tags"].split("; ")) == ["Animals|bird", "Animals|dog", "outdoors"]

        cell(page, "b.png", "type").focus()
        press(page, "ArrowDown Escape Enter")
        expect(page.locator("#left")).to_have_text("1 of 3 left")
        assert decisions()["b.png"].keys() == {"type", "tags"}  # its colour is the table's
        press(page, "Control+Z")
        expect(page.locator("#left")).to_have_text("2 of 3 left")
        page.reload()
        page.set_viewport_size(PHONE)
        expect(cell(page, "a.png", "type")).to_have_value("Pets > Cats")
        cell(page, "c.png", "colour").fill("bl")
        page.get_by_role("option", name="Blue").click()
        expect(cell(page, "c.png", "colour")).to_have_value("Blue")
        assert fits_width(page)


def test_the_page_of_serve_shows_the_row(captioner, photos, page):
    (found,) = captioner.caption("photos/a.png")
    with serving(upload_app(captioner, 1)) as address:
        page.goto(address)
        page.set_viewport_size(PHONE)
        page.get_by_label("Choose pictures").set_input_files("photos/a.png")
        shown, share = page.locator("[data-part=row]"), r" \(\d+%\)"
        expect(shown.locator("dt:visible")).to_have_text(["type", "colour", "Keywords"])
        keywords = "; ".join(re.escape(keyword.value) + share for keyword in found.keywords)
        texts = [f"Pets > Dogs{share}", f"Red{share}", keywords]
        expect(shown.locator("dd")).to_have_text([re.compile(f"^{text}$") for text in texts])
        assert fits_width(page)


def test_an_old_decision_gets_its_row_and_an_export_fills_every_column(captioner, photos, page):
    edit(opened(), "c.png", "My horse")
    with serving_review(reviewed(captioner)) as address:
        page.goto(address)
        expect(cell(page, "c.png", "type")).to_have_value("Farm > Horses")
        page.get_by_role("button", name="Export").click()
        page.get_by_label("Column to fill").select_option("title")
        with page.expect_download() as download:
            page.get_by_role("dialog").get_by_role("button", name="Export").click()
        *_, a, _, c = table(download.value.path())
    assert [c["title"], c["type"], c["colour"], a["type"]] == [
        "My horse",
        "Farm > Horses",
        "Green",
        "",
    ]


def test_a_duplicate_is_offered_the_likeliest_caption_that_no_other_has(captioner, photos, page):
    review = reviewed(captioner)
    captions = {"a.png": "A dog", "b.png": "A dog", "c.png": "A wet dog"}
    for name, caption in captions.items():
        item, others = review.items[name], ["A wet dog", "A red dog"]
        found = replace(item.suggestion, caption=caption, alternatives=others)
        review.suggest(item, found, review.file.corrections)
    with serving_review(review) as address:
        page.goto(address)
        offers = page.get_by_role("button", name="Distinct")
        expect(offers).to_have_text(["Distinct A red dog"] * 2)
        offers.first.click()
        press(page, "Enter")
        expect(offers).to_have_count(0)
