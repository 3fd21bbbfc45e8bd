"""Descriptions in pictures and XMP sidecars, as ExifTool writes them and reads them back."""

import json
import random
import subprocess
from pathlib import Path

import pytest
import tiny
from PIL import Image, ImageSequence
from servers import MODEL
from writers import said, written

from multicap import Keyword, UserError
from multicap.entries import CorpusParams
from multicap.reading.corpus import read_corpus
from multicap.reading.metadata import read_library
from multicap.storage import file_hash
from multicap.text.row import Columns
from multicap.writing.outputs import Outputs

ALT, DESCRIPTION = "XMP-iptcCore:AltTextAccessibility", "XMP-dc:Description"
WRITER, MACHINE = "XMP-photoshop:CaptionWriter", "multicap (machine-written)"
XMP, EMBED = Outputs(xmp=True), Outputs(embed=True)


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny.picture(0).save("a.jpg")


def tags(path, *options):
    command = ["exiftool", "-json", "-G1", "-a", "-XMP:all", *options, "--XMPToolkit", path]
    found = json.loads(subprocess.check_output(command))[0]
    return {tag: value for tag, value in found.items() if tag != "SourceFile"}


def tag(path, *assignments):
    subprocess.run(["exiftool", "-q", "-m", "-overwrite_original", *assignments, path], check=True)


def ours(text):
    return {ALT: text, f"{ALT}-en": text, DESCRIPTION: text, WRITER: MACHINE}


def library():
    return [record.cells for record in read_library(Path()).records]


def test_the_command_writes_each_language_to_a_valid_sidecar(cli):
    picture = Path("a.jpg").read_bytes()
    status, output = cli("caption", "a.jpg", *MODEL, "--lang", "all", "--xmp")
    en, zh = (line.split("\t")[1] for line in output.splitlines())
    right = ours(en) | {f"{ALT}-zh": zh, f"{DESCRIPTION}-zh": zh, "ExifTool:Validate": "OK"}
    assert (status, tags("a.jpg.xmp", "-validate", "-warning")) == (0, right)
    assert Path("a.jpg").read_bytes() == picture


SIDECAR = """<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="XMP Core 4.4.0-Exiv2">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
    xmlns:dc="http://purl.org/dc/elements/1.1/"
    xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
    xmp:Rating="4"
    photoshop:DateCreated="2020-01-02T03:04:05.12+02:00"
    photoshop:Instructions="One line,&#xA;and another &amp; more" {attribute}>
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
    before, caption = tags(path), 'Tom & "Jerry" <b>'
    assert "own: 1 (a.jpg)" in written(XMP, said("a.jpg", caption))
    alt_only = {DESCRIPTION: "Mine", WRITER: f"{MACHINE}, alt text only"}
    assert tags(path) == before | ours(caption) | alt_only
    assert library() == [["a.jpg", "Mine", "harbour | 港"]]
    written(Outputs(xmp=True, overwrite=True), said("a.jpg", caption))
    assert tags(path) == before | ours(caption)
    assert {file.name for file in Path().glob("a.*")} == {"a.jpg", name}


def test_a_later_run_in_another_language_leaves_the_default_text():
    written(XMP, said("a.jpg", "A dog."))
    for text in "Ein Tier.", "Ein Hund.":
        written(Outputs(xmp=True, overwrite=True), said("a.jpg", text, "de"))
    written(XMP, said("a.jpg", "A hound."))
    german = {f"{ALT}-de": "Ein Hund.", f"{DESCRIPTION}-de": "Ein Hund."}
    assert tags("a.jpg.xmp") == ours("A hound.") | german


@pytest.mark.parametrize("content", ["<x:xmpmeta", "<html/>", "\0\0"])
def test_a_broken_sidecar_is_left_and_named_and_stops_no_other(write, content):
    write("a.xmp", content)
    tiny.picture(1).save("b.jpg")
    with pytest.raises(UserError, match=r"a\.xmp: its XMP is not valid"):
        written(Outputs(xmp=True, overwrite=True), *(said(f"{n}.jpg", "A dog.") for n in "ab"))
    assert (Path("a.xmp").read_text(), Path("b.jpg.xmp").exists()) == (content, True)


@pytest.mark.parametrize(
    ("others", "sidecars"),
    [
        (["a.CR3"], {"a.jpg": "a.jpg.xmp"}),
        (["a.png"], {"a.jpg": "a.jpg.xmp", "a.png": "a.png.xmp"}),
        (["a.MOV", "a.AAE"], {"a.MOV": "a.MOV.xmp", "a.jpg": "a.xmp"}),
    ],
)
def test_a_sidecar_without_an_extension_gets_no_other_files_caption(write, others, sidecars):
    for name in others:
        write(name, "")
    write("a.xmp", SIDECAR.format(attribute="", element=""))
    written(XMP, *(said(name, f"Of {name}") for name in sidecars))
    found = {path.name: tags(path).get(DESCRIPTION) for path in Path().glob("*.xmp")}
    assert found == {"a.xmp": None} | {path: f"Of {name}" for name, path in sidecars.items()}


@pytest.mark.parametrize("field", ["XMP:Description", "IPTC:Caption-Abstract", "ImageDescription"])
def test_a_new_sidecar_hides_nothing_that_the_picture_holds(field):
    tag("a.jpg", f"-{field}=Größe des Hafens", "-IPTC:Keywords=pets", "-Rating=5")
    assert library() == [["a.jpg", "Größe des Hafens", "pets"]]
    written(XMP, said("a.jpg", "A dog."))
    found = tags("a.jpg.xmp")
    shown = [found[name] for name in (DESCRIPTION, "XMP-dc:Subject", "XMP-xmp:Rating", ALT)]
    assert shown == ["Größe des Hafens", "pets", 5, "A dog."]
    written(Outputs(embed=True, overwrite=True), said("a.jpg", "A dog."))
    assert "Hafens" not in str(tags("a.jpg", "-all"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_embedding_changes_no_pixel_and_no_other_tag(suffix):
    def state():
        with Image.open(name) as image:
            frames = [frame.convert("RGB").tobytes() for frame in ImageSequence.Iterator(image)]
        return frames, tags(name, "-EXIF:all", "-IPTC:all", "--StripOffsets")

    name, kind = f"b.{suffix}", {"jpg": "MPO"}.get(suffix)
    tiny.picture(0).save(name, kind, save_all=True, append_images=[tiny.picture(1)])
    tag(name, "-Artist=Someone", "-Rating=3", "-EXIF:ImageDescription=SONY DSC", "-Keywords=pets")
    Path(name).chmod(0o640)
    frames, before = state()
    written(EMBED, said(name, "A dog."))
    assert state() == (frames, before | ours("A dog."))
    assert (len(frames), Path(name).stat().st_mode & 0o777) == (2, 0o640)


def test_what_cannot_be_embedded_gets_a_sidecar_and_damaged_xmp_is_left():
    tiny.picture(0).save("b.gif")
    tag("a.jpg", "-Rating=3")
    Path("a.jpg").write_bytes(damaged := Path("a.jpg").read_bytes().replace(b"</xmp:R", b"</xmp:X"))
    with pytest.raises(UserError, match=r"a\.jpg: its XMP is not valid$"):
        written(EMBED, said("a.jpg", "A dog."), said("b.gif", "A cat."))
    assert (Path("a.jpg").read_bytes(), tags("b.gif.xmp")) == (damaged, ours("A cat."))


def test_a_correction_outlasts_embedding_and_renaming(cli, write):
    write("fixes.csv", f"image,caption,hash\na.jpg,My own words,{file_hash(Path('a.jpg'))}\n")
    options = *MODEL, "--corrections", "fixes.csv", "--embed"
    cli("caption", "a.jpg", *options)
    Path("a.jpg").rename("b.jpg")
    assert cli("caption", "b.jpg", *options) == (0, "b.jpg\tMy own words\n")
    assert tags("b.jpg") == ours("My own words") | {WRITER: "multicap (reviewed)"}


def test_a_library_gives_its_peoples_descriptions_and_not_the_models(write, capsys):
    for name in "bcde":
        tiny.picture(0).save(f"{name}.jpg")
    assert read_library(Path()) is None
    written(XMP, *(said(f"{name}.jpg", "A dog.") for name in "ab"))
    tag("b.jpg.xmp", "-Description=Rewritten by a person")
    tag("c.jpg", "-Description=Hidden by the sidecar", "-Subject=inside")
    write("c.NEF", "")
    tag("c.xmp", "-Description=Of the RAW file too")
    tag("d.jpg", "-EXIF:ImageDescription=OLYMPUS DIGITAL CAMERA")
    write("e.xmp", "<broken")
    right = [["b.jpg", "Rewritten by a person", ""], ["c.jpg", "Of the RAW file too", "inside"]]
    assert library() == right
    assert "damaged: e.jpg" in capsys.readouterr().err
    written(XMP, said("c.jpg", "A dog."))
    assert (library(), Path("c.jpg.xmp").exists()) == (right, True)


@pytest.mark.parametrize("outputs", [XMP, EMBED])
def test_any_caption_reads_back(outputs):
    chance, pieces = random.Random(0), ["lang=", "type=", "é", "狗", "🐕", *"a \"'<>&,;\n"]
    for _ in range(25):
        text = "".join(chance.choices(pieces, k=6)).strip() + "."
        written(outputs, said("a.jpg", text, corrected=True))
        assert library() == [["a.jpg", text, ""]]


def test_a_pictures_keyword_keeps_its_comma():
    tag("a.jpg", "-Description=A man", "-Subject=Lee, Ann")
    entry = CorpusParams(path=".", source="en", keywords="keywords")
    assert read_corpus(entry).columns.cells == {"keywords": [["Lee, Ann"]]}


@pytest.mark.parametrize(("kind", "name"), [("xmp", "a.xmp"), ("embed", "a.jpg")])
def test_keywords_join_those_that_are_there(kind, name):
    tag(name, "-XMP:Subject=harbour", "-XMP:Subject=港")
    outputs = Outputs(**{kind: True}, lists=Columns({"tags": []}, "tags"))
    for terms in ["harbour", "Birds > Owl", "港"], ["harbour", "Birds > Gull"]:
        written(outputs, said("a.jpg", "A gull.", keywords=[Keyword(x, 0.8) for x in terms]))
    found = tags(name)
    assert found["XMP-dc:Subject"] == ["harbour", "港", "Gull"]
    assert found["XMP-lr:HierarchicalSubject"] == ["harbour", "Birds|Gull"]
    assert {file.name for file in Path().glob("a.*")} == {"a.jpg", name}


@pytest.mark.slow
@pytest.mark.parametrize("outputs", [XMP, EMBED])
def test_darktable_shows_the_caption_and_what_the_picture_had(outputs):
    tag("a.jpg", "-Subject=pets", "-Rating=5")
    written(outputs, said("a.jpg", "A dog."))
    folders = "--configdir", "config", "--cachedir", "cache"
    subprocess.run(["darktable-cli", "a.jpg", "out.jpg", "--core", *folders], check=True)
    found = tags("out.jpg")
    shown = [found[name] for name in (DESCRIPTION, "XMP-dc:Subject", "XMP-xmp:Rating")]
    assert shown == ["A dog.", "pets", 5]
