"""Vendors' layouts: which rows count, which pictures a text describes, how cells list values."""

import csv
import io
import random
import re
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from writers import said, written

from multicap import Keyword, UserError, Value
from multicap.captioning.facts_table import read_facts
from multicap.entries import CorpusParams
from multicap.reading.captions import read_captions
from multicap.reading.columns import Choice
from multicap.reading.corpus import read_corpus
from multicap.reading.values import RowReader
from multicap.text.row import Columns
from multicap.writing.outputs import Outputs


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def described(path, column):
    rows = read_captions(path, choice=Choice([column])).rows
    return [(row.text, row.pictures) for row in rows if row.text]


MAGENTO = """\
sku,store_view_code,name,base_image,base_image_label,additional_images,additional_image_labels
k1,,Blue kite,/k/1.jpg,"A kite, flying","/k/1.jpg,/k/2.jpg","From below,Its tail"
k1,de,Blauer Drachen,/k/1.jpg,Ein Drachen,,
y2,,Yo-yo,/y/1.jpg,,,
"""


def test_magento_gives_its_default_view_and_each_label_its_picture(write):
    path = write("a.csv", MAGENTO)
    assert described(path, "name") == [
        ("Blue kite", ["/k/1.jpg", "/k/2.jpg"]),
        ("Yo-yo", ["/y/1.jpg"]),
    ]
    assert described(path, "base_image_label") == [("A kite, flying", ["/k/1.jpg"])]
    assert described(path, "additional_image_labels") == [
        ("From below", ["/k/1.jpg"]),
        ("Its tail", ["/k/2.jpg"]),
    ]


def test_a_products_rows_and_main_picture_are_known_however_the_table_is_saved(write):
    shop = write("a.csv", "Handle, Title, Image Src\ntop, A top, a.jpg\nTOP, , b.jpg")
    assert described(shop, "Title") == [("A top", ["a.jpg", "b.jpg"])]
    shop = write("a.csv", "additional_images,base_image,name,sku\nb.jpg,a.jpg,A top,t")
    assert described(shop, "name") == [("A top", ["a.jpg", "b.jpg"])]


def test_store_views_without_a_default_are_asked_about(write):
    with pytest.raises(UserError, match="several store views"):
        described(write("a.csv", "sku,store_view_code,name\nk,de,Drachen\nk,en,Kite"), "name")


def test_etsys_text_describes_all_its_pictures(write):
    path = write("a.csv", "TITLE,IMAGE1,IMAGE2,IMAGE3,SKU\nKite,a.jpg,b.jpg,c.jpg,k\nTop,d.jpg,,,t")
    assert described(path, "title") == [("Kite", ["a.jpg", "b.jpg", "c.jpg"]), ("Top", ["d.jpg"])]


def test_prestashop_lists_a_text_for_each_picture_where_the_counts_agree(write):
    rows = [
        "Image URLs (x,y,z...);Image alt texts (x,y,z...)",
        'a.jpg,b.jpg,c.jpg;Front,,"Back, folded"',
        "d.jpg;A red, round top",
    ]
    assert described(write("a.csv", "\n".join(rows)), "2") == [
        ("Front", ["a.jpg"]),
        ("Back, folded", ["c.jpg"]),
        ("A red, round top", ["d.jpg"]),
    ]


@pytest.mark.parametrize(("column", "mark"), [("Description", ","), ("alt", ","), ("title", "|")])
def test_a_sentences_own_mark_pairs_it_with_no_pictures(column, mark, write):
    texts = [f"A red{mark} round top", "A kite", "A ball"]
    rows = [f"images;{column}", *(f"a.jpg{mark}b.jpg;{text}" for text in texts)]
    assert described(write("a.csv", "\n".join(rows)), column) == [
        (text, ["a.jpg", "b.jpg"]) for text in texts
    ]


DSPACE = """id,dc.title,dc.title[en_GB],dc.title[en],dc.title[*],dc.title[de],dc.title.alternative
1,A barn.||A gate.,,,,Eine Scheune.||Ein Tor.,Other
2,,A mill.,,,,Other
3,,,A weir.,,Ein Wehr.,Other
4,,,,A ford.,,Other
"""


@pytest.mark.parametrize("bare", ["dc.title,", "dc.title[],"])
def test_dspace_gives_every_value_of_every_spelling_of_a_field(bare, write):
    path = write("a.csv", DSPACE.replace("dc.title,", bare))
    assert read_corpus(CorpusParams(path=str(path), source="en", column="dc.title")).targets == {
        "en": ["A barn.", "A gate.", "A mill.", "A weir.", "A ford."],
        "de": ["Eine Scheune.", "Ein Tor.", "", "Ein Wehr.", ""],
    }


def test_a_handle_alone_makes_no_product_of_several_rows(write):
    path = write("a.csv", "handle,image,caption\nzed,a.jpg,A barn.\nzed,b.jpg,")
    assert described(path, "caption") == [("A barn.", ["a.jpg"])]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("SKU,Published,Images,Description,Tags", r'"toys, red\, round"'),
        ("id,dc.date,file,dc.description,dc.subject", '"toys||red, round"'),
        ("Reference,Name,Image URLs,Description,Tags (x y z)", '"toys,""red, round"""'),
        ("id,year,image,caption,keywords", '"toys; red, round;"'),
    ],
)
def test_a_corpus_gives_each_sentences_pictures_and_listed_values(header, cell, write):
    path = write("a.csv", f'{header}\n7,1,"a.jpg,b.jpg",A top. It spins.,{cell}')
    corpus = read_corpus(CorpusParams(path=str(path), source="en"))
    (row,), catalogue = corpus.rows, corpus.captions.catalogue
    assert row.pictures == ["a.jpg", "b.jpg"]
    assert RowReader(catalogue, [], "5").row(row.line) == {"5": ["toys", "red, round"]}


def fill(source, column, captions, out="out.csv", **options):
    """`captions` are by picture. Returns what the user is told."""
    results = [said(*pair) for pair in captions.items()]
    facts = read_facts(source, [], captions)
    return written(Outputs(Path(out), [column], **options), *results, facts=facts)


def cells(path="out.csv", separator=","):
    return list(csv.reader(io.StringIO(Path(path).read_text("utf-8")), delimiter=separator))


def shopify(key, names):
    return [[key, "", name, ""] for name in names] + [[key, "", "", ""]]


def magento(key, names):
    pictures = [names[0], "", ",".join(names[1:]), ""]
    return [[key, "", "", *pictures], [key, "de", "", *pictures]]


SHOPIFY = "Handle,Title,Image Src,Image Alt Text"
NEW_SHOPIFY = "URL handle,Title,Product image URL,Image alt text"
PRESTASHOP = "Reference,Name,Image URLs (x y z),Image alt texts (x y z)"
# The header, an item's rows, the column to fill, and which pictures get a text of their own.
FIRST, EACH, LATER = slice(1), slice(None), slice(1, None)
VENDORS = [
    (SHOPIFY, shopify, "Title", FIRST),
    (SHOPIFY, shopify, "Image Alt Text", EACH),
    (NEW_SHOPIFY, shopify, "Image alt text", EACH),
    ("SKU,Published,Name,Images", lambda k, x: [[k, "1", "", ", ".join(x)]], "Name", FIRST),
    (MAGENTO.split()[0], magento, "name", FIRST),
    (MAGENTO.split()[0], magento, "base_image_label", FIRST),
    (MAGENTO.split()[0], magento, "additional_image_labels", LATER),
    (PRESTASHOP, lambda k, x: [[k, "", ",".join(x), ""]], "Name", FIRST),
    (PRESTASHOP, lambda k, x: [[k, "", ",".join(x), ""]], "4", EACH),
    ("TITLE,IMAGE1,IMAGE2,IMAGE3", lambda _, x: [["", *x, "", ""][:4]], "TITLE", FIRST),
    ("id,file,dc.title[en]", lambda k, x: [[k, "||".join(x), ""]], "dc.title[en]", FIRST),
    ("sku,images,alts", lambda k, x: [[k, "|".join(x), ""]], "alts", EACH),
]


@pytest.mark.parametrize(("header", "rows_of", "column", "own"), VENDORS)
def test_what_is_filled_in_reads_back_for_the_same_pictures(header, rows_of, column, own, write):
    for seed in range(8):
        chance = random.Random(seed)
        items = [[f"{n}-{k}.jpg" for k in range(chance.randint(1 + (n == 0), 3))] for n in range(4)]
        rows = [row for n, names in enumerate(items) for row in rows_of(f"k{n}", names)]
        separator = chance.choice(",;\t")
        csv.writer(text := io.StringIO(), delimiter=separator).writerows([header.split(","), *rows])
        words = ["red,", '"top"', "狗", "a;b", "it's", "10%"]
        captions = {x: " ".join([*chance.choices(words, k=3), x[:3]]) for xs in items for x in xs}
        out = f"{seed}.csv"
        fill(write("in.csv", text.getvalue()), column, captions, out)

        right = {name: captions[name] for names in items for name in names[own]}
        if column.endswith(("label", "labels")):  # Magento has no escape for a comma
            right = {name: text.replace(",", "") for name, text in right.items()}
        assert {names[0]: text for text, names in described(Path(out), column)} == right
        at = int(column) - 1 if column.isdecimal() else header.split(",").index(column)
        after = cells(out, separator)[1:]
        assert [[*row[:at], "", *row[at + 1 :]] for row in after] == rows
        assert own == EACH or sum(bool(row[at]) for row in after) <= len(items)


def test_a_products_title_is_its_first_rows_and_its_first_pictures(write):
    table = f"{SHOPIFY}\nk,Mine,a.jpg,\nk,,b.jpg,\nt,,c.jpg,\nt,,d.jpg,\n"
    told = fill(write("in.csv", table), "Title", {"b.jpg": "Of b", "d.jpg": "Of d"})
    assert Path("out.csv").read_text() == table
    assert "first picture is missing: c.jpg" in told
    etsy = write("etsy.csv", "TITLE,IMAGE1,IMAGE2\n,a.jpg,b.jpg\n")
    assert "first picture is missing: a.jpg" in fill(etsy, "TITLE", {"b.jpg": "Of b"}, "etsy.csv")


def test_each_item_of_a_list_is_kept_or_replaced_by_itself(write):
    table = "Image URLs;Image alt texts\na.jpg,b.jpg,c.jpg;{}\nd.jpg,e.jpg;One for both\n{}"
    source = write("in.csv", table.format(",Mine,", "f.jpg,g.jpg;\n"))
    fill(source, "2", {f"{name}.jpg": f"First, {name}" for name in "abdf"})
    assert [row[1] for row in cells(separator=";")[1:]] == [
        '"First, a",Mine,',
        "One for both",
        '"First, f",',
    ]
    write("in.csv", table.format(",Mine too,", ""))
    fill(source, "2", {"c.jpg": "Next c"})
    assert [row[1] for row in cells(separator=";")[1:]] == [
        '"First, a",Mine too,Next c',
        "One for both",
    ]
    write("out.csv", Path("out.csv").read_text().replace("Next c", "Typed"))
    fill(source, "2", {"a.jpg": "Last a", "c.jpg": "Last c"})
    assert cells(separator=";")[1][1] == "Last a,Mine too,Typed"


def test_a_field_that_has_its_text_under_another_spelling_is_not_filled(write):
    table = "file,dc.title,dc.title[en_US],dc.title[de]\na.jpg,,Mine,\nb.jpg,{},,Meins\n"
    fill(write("in.csv", table.format("")), "dc.title", {"a.jpg": "Of a", "b.jpg": "Of b"})
    assert Path("out.csv").read_text() == table.format("Of b")


@pytest.mark.parametrize(
    ("caption", "cell"), [("=A1 hat", "A1 hat"), ("- @ a hat", "a hat"), ("-5 hat", "\u20135 hat")]
)
def test_no_filled_cell_needs_a_guard(caption, cell, write):
    fill(write("in.csv", "image,alt\na.jpg,\n"), "alt", {"a.jpg": caption})
    assert cells()[1] == ["a.jpg", cell]


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    rows = [[], ["code", "image", "alt", "share", "twice"]]
    rows += [[7, "a.jpg", None, 0.25, "=D3*2"], ["008", "b.jpg", "Mine", 1], [9, "c.jpg", '=""']]
    for row in [*rows, [10, "d.jpg"]]:
        book.active.append(row)
    book.active["A3"].number_format, book.active["D3"].number_format = "000", "0%"
    book.active["C6"].number_format = "@"
    (chart := BarChart()).add_data(Reference(book.active, 4, 3, 4, 4))
    book.active.add_chart(chart)
    book.create_sheet("Notes").append(["Counted in spring"])
    book.save("in.xlsx")
    return book


def contents(path):
    sheets = openpyxl.load_workbook(path)
    cells = [(sheet, cell) for sheet in sheets for row in sheet.rows for cell in row]
    return {(s.title, c.coordinate): (c.value, c.number_format) for s, c in cells if c.value}


def test_a_workbook_comes_back_with_only_its_filled_cells_changed(book):
    told = fill("in.xlsx", "alt", {f"{x}.jpg": f"<Of> & {x}" for x in "abcd"}, "out.xlsx")
    assert contents("out.xlsx") == contents("in.xlsx") | {
        ("Sheet", "C3"): ("<Of> & a", "General"),
        ("Sheet", "C6"): ("<Of> & d", "@"),
    }
    assert "own: 2 (b.jpg, c.jpg)" in told
    before, after = ZipFile("in.xlsx"), ZipFile("out.xlsx")
    differing = {name for name in before.namelist() if before.read(name) != after.read(name)}
    assert differing <= {"xl/workbook.xml", "xl/worksheets/sheet1.xml"}


def test_a_filled_workbook_keeps_what_was_typed_into_it(book):
    fill("in.xlsx", "alt", {"a.jpg": "First a", "d.jpg": "First d"}, "out.xlsx")
    edited = openpyxl.load_workbook("out.xlsx")
    edited.active["C6"], edited.active["F2"], edited.active["F4"] = "Typed", "note", "Ask"
    edited.active.append([11, "e.jpg", "Added"])
    edited.save("out.xlsx")
    right = contents("out.xlsx") | {("Sheet", "C3"): ("Next a", "General")}
    fill("in.xlsx", "alt", {"a.jpg": "Next a", "d.jpg": "Next d"}, "out.xlsx")
    assert contents("out.xlsx") == right
    edited["Notes"].append(["And in autumn"])
    edited.save("out.xlsx")
    with pytest.raises(UserError, match="is another table"):
        fill("in.xlsx", "alt", {"a.jpg": "Last a"}, "out.xlsx")


def test_a_workbook_gets_its_columns_values_and_keywords():
    book = openpyxl.Workbook()
    book.active.append(["image", "size", "code", "tags"])
    book.active.append(["a.jpg"])
    book.active.append(["b.jpg", 9, None, "old; worn"])
    book.save("in.xlsx")
    lists = Columns({"size": [], "code": [], "tags": []}, "tags")
    outputs = Outputs(Path("out.xlsx"), [*lists.cells], lists=lists)
    facts = read_facts("in.xlsx", [], ["a.jpg", "b.jpg"])
    for size in "8", "10.5":
        columns = {"size": Value(size, 0.9), "code": Value("007", 0.9)}
        row = {"columns": columns, "keywords": [Keyword("pet", 0.9), Keyword("wet", 0.8)]}
        written(outputs, *(said(name, "A dog.", **row) for name in facts.files), facts=facts)
    assert [*openpyxl.load_workbook("out.xlsx", read_only=True).active.values][1:] == [
        ("a.jpg", 10.5, "007", "pet;wet"),
        ("b.jpg", 9, "007", "old; worn"),
    ]


def test_a_workbook_whose_rows_and_cells_have_no_places_is_filled(book):
    with ZipFile("in.xlsx") as source, ZipFile("bare.xlsx", "w") as bare:
        for name in source.namelist():
            bare.writestr(name, re.sub(rb' r="(3|[A-B]3)"', b"", source.read(name)))
    fill("bare.xlsx", "alt", {"a.jpg": "Of a"}, "out.xlsx")
    assert contents("out.xlsx") == contents("in.xlsx") | {("Sheet", "C3"): ("Of a", "General")}


def test_a_workbook_is_not_written_under_a_text_files_name(book, cli):
    options = "--model", "none", "--facts", "in.xlsx", "--fill", "alt", "--csv", "out.csv"
    assert "A workbook stays one" in cli("caption", "in.xlsx", *options)[0]
