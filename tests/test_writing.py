"""Captions back into the user's files: their own table, and XMP sidecars as ExifTool reads them."""

import csv
import io
import json
import random
import subprocess
from pathlib import Path

import openpyxl
import pytest
import tiny
from servers import MODEL

from multicap import UserError
from multicap.captioning.facts_table import read_facts
from multicap.reading.tables import read_table
from multicap.writing.entry import Entry
from multicap.writing.outputs import Outputs
from multicap.writing.table_draft import TableDraft


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(outputs, *entries, facts=None):
    """Returns what the user is told."""
    notes, langs = [], list(dict.fromkeys(entry.lang for entry in entries))
    with outputs.writer(langs, facts, notes.append) as write:
        for entry in entries:
            write(entry)
    return "\n".join(notes)


def filled(table, *columns, caption="A dog.", overwrite=False):
    Path("in.csv").write_bytes(table.encode())
    outputs = Outputs(Path("out.csv"), columns, overwrite=overwrite)
    entries = Entry("a.jpg", "en", caption), Entry("b.jpg", "en", "A cat.")
    written(outputs, *entries, facts=read_facts("in.csv", [], ["a.jpg", "b.jpg"]))
    return Path("out.csv").read_bytes().decode()


@pytest.mark.parametrize(
    "table",
    [
        "image,alt,price\na.jpg,@,007\nb.jpg,Mine,-1.50\nc.jpg,,=1+1\n",
        '\ufeffMay\r\n\r\nImage;Alt;Note\r\n"a.jpg";@;"x;""y""\r\nz"\r\n;;\r\nb.jpg;Mine; ü ',
        'image\tsize\talt\na.jpg\t12" wide\t@\nb.jpg\t"3\tMine\n',
        "image,alt\ra.jpg,@\rb.jpg,Mine\r",
        'sku,image,note,alt\n1,a.jpg,"S, M",@\n2,a.jpg,,@,,\n3,,,\n',
        "Handle,Image Src,alt\np,https://example.org/a.jpg?v=1,@\np,,\n",
    ],
)
def test_fill_changes_the_blank_cells_and_not_one_other_byte(table):
    assert filled(table.replace("@", ""), "alt") == table.replace("@", "A dog.")


def test_fill_keeps_a_tables_encoding(cli):
    tiny.picture(0).save("a.jpg")
    Path("in.csv").write_bytes("image;Größe;alt\r\na.jpg;é;\r\n".encode("cp1252"))
    fill = "caption", "a.jpg", *MODEL, "--facts", "in.csv", "--fill", "alt", "--csv", "out.csv"
    assert "--encoding" in cli(*fill)[0]
    assert "which cp1252 cannot hold" in cli(*fill, "--encoding", "cp1252", "--lang", "zh")[0]
    caption = cli(*fill, "--encoding", "cp1252")[1].split("\t")[1].strip()
    assert (
        Path("out.csv").read_bytes().decode("cp1252") == f"image;Größe;alt\r\na.jpg;é;{caption}\r\n"
    )


def test_fill_completes_a_short_row_and_replaces_a_text_only_on_request():
    table = "image,size,alt\na.jpg\nb.jpg,2,Mine\nc.jpg,3,Theirs\n"
    right = 'image,size,alt\na.jpg,,"\'=""x"", y"\nb.jpg,2,A cat.\nc.jpg,3,Theirs\n'
    assert filled(table, "3", caption='="x", y', overwrite=True) == right


def test_a_row_with_several_pictures_gets_the_caption_of_its_first():
    table = 'images,alt\n"b.jpg, a.jpg",{}\n"c.jpg, a.jpg, b.jpg",{}\n'
    assert filled(table.format("", ""), "alt") == table.format("A cat.", "A dog.")


def test_a_workbook_is_filled_into_csv():
    book = openpyxl.Workbook()
    for row in ["image", "alt", "price"], ["a.jpg", None, 7], ["b.jpg", "Mine, too", 1.5]:
        book.active.append(row)
    book.save("in.xlsx")
    outputs = Outputs(Path("out.csv"), ["alt"])
    written(outputs, Entry("a.jpg", "en", "A dog."), facts=read_facts("in.xlsx", []))
    right = 'image,alt,price\na.jpg,A dog.,7\nb.jpg,"Mine, too",1.5\n'
    assert Path("out.csv").read_text("utf-8-sig") == right


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["altt"], "has no column 'altt'"),
        (["image"], "names the pictures"),
        (["zh=alt"], "needs captions in that language"),
        (["alt", "note"], "one column for each language"),
    ],
)
def test_a_wrong_column_to_fill_is_named(columns, message):
    with pytest.raises(UserError, match=message):
        filled("image,alt,note\na.jpg,,\n", *columns)
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("seed", range(40))
def test_any_edits_to_any_table_read_back_as_made(seed):
    chance = random.Random(seed)

    def cell():
        return "".join(chance.choices('ab ,;"\t|é狗', k=chance.randrange(5))).strip()

    separator, end = chance.choice(",;"), chance.choice(["\n", "\r\n"])
    rows = [["image", "caption", "note"], *([f"{n}.jpg", cell(), cell()] for n in range(6))]
    quoting = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting).writerows(rows)
    Path("in.csv").write_bytes(text.getvalue().removesuffix(chance.choice(["", end])).encode())
    draft, by_line = TableDraft(read_table(Path("in.csv"))), dict(enumerate(rows, 1))
    for step in range(12):
        line = chance.choice([*by_line][1:])
        if step % 4 == 0:
            by_line[line := draft.append()] = [""] * len(rows[0])
        elif step % 4 == 1:
            draft.remove(line)
            del by_line[line]
            continue
        elif step == 6:
            assert draft.add_column("status") == 3
            for row in by_line.values():
                row.append("status" if row is rows[0] else "")
        column = chance.randrange(1, len(rows[0]))
        by_line[line][column] = cell()
        draft.set(line, {column: by_line[line][column]})
    content = io.StringIO(draft.content().decode(), newline="")
    assert list(csv.reader(content, delimiter=separator)) == list(by_line.values())


def exiftool(path, *options):
    found = subprocess.check_output(["exiftool", "-json", "-G1", "-a", "-XMP:all", *options, path])
    return {tag: value for tag, value in json.loads(found)[0].items() if tag != "SourceFile"}


def texts(**by_suffix):
    tags = "XMP-iptcCore:AltTextAccessibility", "XMP-dc:Description"
    return {
        tag + ("" if lang == "default" else f"-{lang}"): text
        for tag in tags
        for lang, text in by_suffix.items()
    }


def test_the_command_writes_each_language_to_a_table_and_to_xmp(cli):
    tiny.picture(0).save("a.jpg")
    picture = Path("a.jpg").read_bytes()
    Path("shop.csv").write_text("file,alt,alt_zh\na.jpg,,\n")
    status, output = cli("caption", "a.jpg", *MODEL, "--lang", "all", "--xmp", "--csv", "new.csv")
    en, zh = (line.split("\t")[1] for line in output.splitlines())
    rows = list(csv.reader(Path("new.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0] == ["path", "lang", "caption", "confidence", "concepts", "error"]
    assert [row[:3] for row in rows[1:]] == [["a.jpg", "en", en], ["a.jpg", "zh", zh]]
    right = texts(default=en, en=en, zh=zh) | {"ExifTool:Validate": "OK"}
    assert (status, exiftool("a.xmp", "-validate", "-warning")) == (0, right)
    assert Path("a.jpg").read_bytes() == picture

    fill = "caption", "a.jpg", *MODEL, "--lang", "en,zh", "--facts", "shop.csv", "--csv", "out.csv"
    assert "--fill en=alt" in cli(*fill, "--fill", "alt")[0]
    assert cli(*fill, "--fill", "en=alt", "--fill", "zh=alt_zh")[0] == 0
    assert Path("out.csv").read_text("utf-8") == f"file,alt,alt_zh\na.jpg,{en},{zh}\n"
    assert "also the texts that the column" in cli(*fill, "--fill", "en=alt")[0]
    assert "--fill needs --facts" in cli("caption", "a.jpg", *MODEL, "--fill", "alt")[0]
    assert "one language" in cli("caption", "a.jpg", *MODEL, "--lang", "all", "--txt")[0]


SIDECAR = """<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="XMP Core 4.4.0-Exiv2">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
    xmlns:dc="http://purl.org/dc/elements/1.1/"
    xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
    xmp:Rating="4" photoshop:Instructions="One line,&#xA;and another &amp; more" {attribute}>
   <dc:subject><rdf:Bag><rdf:li>harbour</rdf:li><rdf:li>港</rdf:li></rdf:Bag></dc:subject>
   {element}
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>"""
MINE = '<rdf:Alt><rdf:li xml:lang="x-default">Mine</rdf:li></rdf:Alt>'


@pytest.mark.parametrize(
    ("name", "attribute", "element"),
    [
        ("a.xmp", "", f"<dc:description>{MINE}</dc:description>"),
        ("a.jpg.xmp", 'dc:description="Mine"', ""),
        ("a.XMP", "", "<dc:description>Mine</dc:description>"),
    ],
)
def test_a_sidecar_keeps_its_fields_and_its_text_until_overwritten(write, name, attribute, element):
    path = write(name, SIDECAR.format(attribute=attribute, element=element))
    before, caption = exiftool(path), 'Tom & "Jerry" <b>'
    entries = Entry("a.jpg", "en", caption), Entry("a.jpg", "de", "Zwei Tiere")
    assert "keeps its description in en" in written(Outputs(xmp=True), *entries)
    right = before | texts(default=caption, en=caption, de="Zwei Tiere")
    mine = {tag: text for tag, text in right.items() if tag != "XMP-dc:Description-en"}
    assert exiftool(path) == mine | {"XMP-dc:Description": "Mine"}
    assert written(Outputs(xmp=True, overwrite=True), *entries) == ""
    assert exiftool(path) == right
    assert [file.name for file in Path().iterdir()] == [name]


def test_a_later_run_in_another_language_leaves_the_default_text():
    written(Outputs(xmp=True), Entry("a.jpg", "en", "A dog."))
    written(Outputs(xmp=True, overwrite=True), Entry("a.jpg", "de", "Ein Hund."))
    assert exiftool("a.xmp") == texts(default="A dog.", en="A dog.", de="Ein Hund.")


@pytest.mark.parametrize("content", ["<x:xmpmeta", "<html/>", "\0\0"])
def test_a_broken_sidecar_is_left_and_named_and_stops_no_other(write, content):
    write("a.xmp", content)
    with pytest.raises(UserError, match=r"a\.xmp: it is .*not XMP"):
        written(
            Outputs(xmp=True, overwrite=True), *(Entry(f"{n}.jpg", "en", "A dog.") for n in "ab")
        )
    assert (Path("a.xmp").read_text(), Path("b.xmp").exists()) == (content, True)


def test_two_pictures_never_share_a_sidecar():
    entries = Entry("a.jpg", "en", "A dog."), Entry("a.png", "en", "A cat.")
    with pytest.raises(UserError, match=r"Rename them:\n  a\.png"):
        written(Outputs(xmp=True, overwrite=True), *entries)
    assert b"cat" not in Path("a.xmp").read_bytes()
