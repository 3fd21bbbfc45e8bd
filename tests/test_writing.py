"""Captions back into the user's tables and text files, which lose nothing by it."""

import csv
import io
import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tiny
from servers import MODEL, caption_all, load_captioner, opened
from writers import said, written

from multicap import Unreadable, UserError
from multicap.captioning.facts_table import read_facts
from multicap.reading.tables import read_table
from multicap.serving.export import Choices, Exporter
from multicap.writing.outputs import Outputs, Writer
from multicap.writing.table_draft import TableDraft

OUT = Path("out.csv")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fill(*results, columns=("alt",), out=OUT, **options):
    """Returns what the user is told."""
    facts = read_facts("in.csv", [], [result.path for result in results])
    return written(Outputs(out, columns, **options), *results, facts=facts)


def filled(table, *columns, caption="A dog.", **options):
    Path("in.csv").write_bytes(table.encode())
    fill(said("a.jpg", caption), said("b.jpg", "A cat."), columns=columns, **options)
    return OUT.read_bytes().decode()


def edit(path, old, new):
    content = Path(path).read_bytes()
    assert old.encode() in content
    Path(path).write_bytes(content.replace(old.encode(), new.encode()))


def rows(path=OUT):
    return list(csv.DictReader(io.StringIO(Path(path).read_text("utf-8-sig"))))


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
    right = 'image,size,alt\na.jpg,,"""x"", y"\nb.jpg,2,A cat.\nc.jpg,3,Theirs\n'
    assert filled(table, "3", caption='="x", y', overwrite=True) == right


def test_a_row_gets_its_first_pictures_caption_and_those_left_blank_are_named(write):
    table = 'images,alt\n"b.jpg, a.jpg",{}\n"c.jpg, a.jpg",\n1.jpg,\n7.jpg,{}\nother.jpg,\n'
    write("in.csv", table.format("", ""))
    names = "a.jpg", "b.jpg", "red/1.jpg", "blue/1.jpg", "007.jpg", "7.jpg"
    told = fill(*(said(name, f"Of {name}") for name in names))
    assert OUT.read_text() == table.format("Of b.jpg", "Of 7.jpg")
    assert told.splitlines() == [
        "Exported the captions of 2 of 6 files.",
        "Left blank, as the name fits several pictures, or another row's: 1.jpg.",
        "Left blank, as the row's first picture is missing: c.jpg.",
    ]


@pytest.mark.parametrize(
    ("cells", "refused"),
    [
        (["red", "navy blue", "green"], True),
        (["navy blue"] * 3, True),
        (["12.50", "8"], True),
        (["https://example.org/a/long/way/to/a.html", "https://example.org/b.html"], True),
        (["Red Mug", "Blue Cup", "Teapot"], False),
        (["Teapot"], False),
    ],
)
def test_a_column_of_another_kind_is_not_filled(cells, refused):
    table = "image,alt\na.jpg,\n" + "".join(f"{n}.jpg,{cell}\n" for n, cell in enumerate(cells))
    Path("in.csv").write_text(table)
    result = said("a.jpg", "Northwind Red Cotton Shirt")
    if refused:
        with pytest.raises(UserError, match=f"'alt' of in.csv holds no captions, but {cells[0]}"):
            fill(result)
        assert not OUT.exists()
    else:
        assert "1 of 1" in fill(result)


def test_a_filled_table_follows_its_source_and_keeps_all_that_was_done_to_it(write):
    write(
        "in.csv",
        "image,price,alt\n,1,Old one\n,2,Old too\n"
        + "".join(f"{name}.jpg,3,\n" for name in "abcdeg")
        + "f.jpg,3,To be redone\n",
    )
    fill(*(said(f"{name}.jpg", f"First {name}") for name in "abcdefg"))
    edit(OUT, "First b", "By hand")
    edit(OUT, "c.jpg,3", "c.jpg,4")
    edit(OUT, "Old too", "Old two")
    edit(OUT, "To be redone\n", "To be redone\nx.jpg,9,Added here\n")
    edit("in.csv", "b.jpg,3", "new.jpg,5,\nb.jpg,6")
    edit("in.csv", "d.jpg,3,", "d.jpg,3,The shop's own")
    edit("in.csv", "g.jpg,3,\n", "")
    edit("in.csv", "To be redone", "")
    for _ in range(2):
        told = fill(*(said(f"{name}.jpg", f"Next {name}") for name in [*"abcdf", "new"]))
        assert OUT.read_text() == (
            "image,price,alt\n,1,Old one\n,2,Old two\na.jpg,3,Next a\nnew.jpg,5,Next new\n"
            "b.jpg,6,By hand\nc.jpg,4,Next c\nd.jpg,3,The shop's own\ne.jpg,3,First e\n"
            "f.jpg,3,Next f\nx.jpg,9,Added here\n"
        )
        assert "4 of 6 files" in told
        assert "own: 2 (b.jpg, d.jpg)" in told


def test_fill_keeps_another_runs_column_and_one_added_by_hand(write):
    write("in.csv", "image,price,alt,title\na.jpg,1,,\nb.jpg,1,,\n")
    fill(said("a.jpg", "A dog."))
    write("out.csv", "IMAGE,Price,Alt,title,note\na.jpg,1,A dog.,,\nb.jpg,1,,,Ask\n")
    edit("in.csv", "a.jpg,1", "a.jpg,2")
    fill(said("a.jpg", "Dog"), columns=["title"])
    assert OUT.read_text() == "image,price,alt,title,note\na.jpg,2,A dog.,Dog,\nb.jpg,1,,,Ask\n"


def test_a_table_is_read_again_only_if_it_has_changed_during_the_work(write):
    def results():
        yield said("a.jpg", "A dog.")
        assert facts.current() is facts
        edit("in.csv", "a.jpg,1", "a.jpg,2")

    facts = read_facts(write("in.csv", "image,price,alt\na.jpg,1,\n"), [], ["a.jpg"])
    Writer(Outputs(OUT, ["alt"]), ["en"], facts).write(results(), 1)
    assert OUT.read_text() == "image,price,alt\na.jpg,2,A dog.\n"


def test_a_table_can_be_filled_in_place_again_and_again(write):
    path = write("in.csv", "image,alt\na.jpg,\nb.jpg,Mine\n")
    for text in "A dog.", "A hound.":
        fill(said("a.jpg", text), said("b.jpg", text), out=Path("in.csv"))
        assert path.read_text() == f"image,alt\na.jpg,{text}\nb.jpg,Mine\n"


KINDS = {
    "csv": ({"csv": OUT}, OUT),
    "fill": ({"csv": OUT, "fill": ["alt"]}, OUT),
    "metadata": ({"metadata": Path()}, Path("metadata.jsonl")),
    "txt": ({"txt": True}, Path("a.txt")),
    "xmp": ({"xmp": True}, Path("a.jpg.xmp")),
    "embed": ({"embed": True}, Path("a.jpg")),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_output_replaces_only_what_multicap_wrote(write, kind):
    options, path = KINDS[kind]
    tiny.picture(0).save("a.jpg")
    facts = read_facts(write("in.csv", "image,alt\na.jpg,\n"), [], ["a.jpg"])

    def after(text, corrected=False, **more):
        written(Outputs(**options, **more), said("a.jpg", text, corrected=corrected), facts=facts)
        content = path.read_bytes() if path.exists() else b""
        texts = "The first", "The second", "A decision", "Typed here"
        return [text for text in texts if text.encode() in content]

    assert after("The first") == ["The first"]
    assert after("The second") == ["The second"]
    assert after("A decision", corrected=True, corrections="fixes.csv") == ["A decision"]
    assert after("The first") == after("The first", corrections="other.csv") == ["A decision"]
    assert after("", corrected=True, corrections="fixes.csv") == []
    assert after("The second") == ["The second"]
    edit(path, "The second", "Typed here")
    assert (
        after("The first") == after("", corrected=True, corrections="fixes.csv") == ["Typed here"]
    )
    assert after("The first", overwrite=True) == ["The first"]
    assert not [*Path().rglob("*.partial")]


@pytest.mark.parametrize("kind", KINDS)
def test_each_output_holds_only_the_captions_that_reach_the_level(write, kind):
    options, path = KINDS[kind]
    tiny.picture(0).save("a.jpg")
    facts = read_facts(write("in.csv", "image,alt\na.jpg,\n"), [], ["a.jpg"])

    def after(certainty, text="A guess", corrected=False, **more):
        result = said("a.jpg", text, certainty=certainty, corrected=corrected)
        told = written(Outputs(**options, **more, min_certainty=0.9), result, facts=facts)
        content = path.read_bytes() if path.exists() else b""
        texts = [text for text in ("A guess", "My words") if text.encode() in content]
        return texts, "below 0.9: 1." in told, "taken out: 1." in told

    assert after(0.899) == after(None) == ([], True, False)
    assert after(0.9) == (["A guess"], False, False)
    assert after(1, "", corrected=True, corrections="fixes.csv") == (["A guess"], False, False)
    assert after(0.5) == ([], True, True)
    assert kind != "metadata" or not path.exists()
    assert after(0.9)[0] == ["A guess"]
    edit(path, "A guess", "Typed!!")
    assert after(0.5, overwrite=True) == ([], True, False)
    assert b"Typed!!" in path.read_bytes()
    mine = after(None, "My words", corrected=True, corrections="fixes.csv", overwrite=True)
    assert (mine, after(0.5)) == ((["My words"], False, False), (["My words"], True, False))


def test_the_command_prints_and_writes_only_what_reaches_the_level(cli, monkeypatch):
    names = [f"{seed}.png" for seed in range(4)]
    for seed, name in enumerate(names):
        tiny.picture(seed).save(name)
    Path("fixes.csv").write_text("image,caption\n0.png,Mine\n")
    line = "caption", *names, *MODEL, "--corrections", "fixes.csv"
    found = [json.loads(one) for one in cli(*line, "--json", "--csv", OUT)[1].splitlines()]
    level = max(one["certainty"] for one in found[1:])
    right = [one for one in found if one["certainty"] >= level]
    assert 1 < len(right) < 4
    monkeypatch.setattr("sys.stderr", told := io.StringIO())
    status, printed = cli(*line, "--json", "--csv", OUT, "--min-certainty", level)
    assert (status, [*map(json.loads, printed.splitlines())]) == (0, right)
    assert [row["path"] for row in rows() if row["caption"]] == [one["path"] for one in right]
    assert cli(*line, "--min-certainty", 1) == (0, "0.png\tMine\n")
    assert told.getvalue().endswith("Captions left for review, as they are below 1.0: 3.\n")
    for bad in ("90", "90%", "-0.1", "nan", ""):
        assert "from 0 to 1, such as 0.9" in cli(*line, f"--min-certainty={bad}")[0]
    assert "not for --text" in cli("caption", "--text", "A dog.", *MODEL, "--min-certainty", 0)[0]


@pytest.mark.parametrize("seed", range(6))
def test_any_runs_and_edits_leave_each_pictures_right_text(write, seed):
    chance, names = random.Random(seed), [f"{n}.jpg" for n in range(6)]
    columns, key, column = [([], "path", "caption"), (["alt"], "image", "alt")][seed % 2]
    right, typed = {}, set()
    for step in range(10):
        chance.shuffle(names)
        write("in.csv", "image,price,alt\n" + "".join(f"{name},{step},\n" for name in names))
        texts = {name: f'Text {step}; "of" {name}, 狗' for name in names[: chance.randint(1, 4)]}
        fill(*(said(*pair) for pair in texts.items()), columns=columns)
        right |= {name: text for name, text in texts.items() if name not in typed}
        found = rows()
        assert {row[key]: row[column] for row in found if row[column]} == right
        assert {row.get("price", str(step)) for row in found} == {str(step)}
        if step % 3 == 0:  # saved from a spreadsheet, in another order and with other separators
            row = chance.choice(found)
            typed.add(row[key])
            right[row[key]] = row[column] = f"Typed in {step}"
            with OUT.open("w", encoding="utf-8", newline="") as file:
                table = csv.DictWriter(file, row, delimiter=";" if columns else ",")
                table.writeheader()
                table.writerows(found[::-1])


def test_runs_at_one_time_leave_all_their_rows():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: written(Outputs(OUT), said(f"{n}.jpg", f"Dog {n}")), range(12)))
    assert {row["path"]: row["caption"] for row in rows()} == {
        f"{n}.jpg": f"Dog {n}" for n in range(12)
    }


def test_an_earlier_releases_table_gains_certainty_and_keeps_its_rows(write):
    write(
        "out.csv",
        '\ufeff"path","lang","caption","confidence","concepts","error"\r\n'
        '"./a.jpg"," EN","Earlier",0.9,"dog",""\r\n"b.jpg","","","","","cut short"\r\n',
    )
    results = said("a.jpg", "Now"), said("b.jpg", "A cat.", certainty=0.25), Unreadable("c", "bad")
    written(Outputs(OUT), *results)
    assert [list(row.values()) for row in rows()] == [
        ["./a.jpg", " EN", "Earlier", "0.9", "dog", "", ""],
        ["b.jpg", "en", "A cat.", "", "", "", "0.25"],
        ["c", "", "", "", "", "bad", ""],
    ]


def test_another_file_that_appears_meanwhile_is_kept_and_the_command_runs_again():
    def results():
        OUT.write_text("Notes of my own\n")
        yield said("a.jpg", "A dog.")

    writer = Writer(Outputs(OUT), ["en"], None)
    writer.write(results(), 1)
    assert writer.faults == ["out.csv is another table, so the captions are in out-2.csv."]
    with pytest.raises(UserError, match=r"the captions are in out-2\.csv"):
        written(Outputs(OUT), said("b.jpg", "A cat."))
    assert OUT.read_text() == "Notes of my own\n"
    assert [row["caption"] for row in rows("out-2.csv")] == ["A dog.", "A cat."]


def test_metadata_goes_into_the_folders_of_splits_and_keeps_other_keys(write):
    mine = {"file_name": "a.jpg", "label": 3}
    write("set/test/metadata.jsonl", json.dumps(mine))
    names = "test/a.jpg", "train/pets/b.jpg", "all/val_2024/c.jpg", "contest/d.jpg"
    written(Outputs(metadata=Path("set")), *(said(f"set/{name}", "A dog.") for name in names))
    found = {p.parent.as_posix(): json.loads(p.read_text()) for p in Path().rglob("metadata.jsonl")}
    assert found == {
        "set/test": mine | {"text": "A dog."},
        "set/train": {"file_name": "pets/b.jpg", "text": "A dog."},
        "set/all/val_2024": {"file_name": "c.jpg", "text": "A dog."},
        "set": {"file_name": "contest/d.jpg", "text": "A dog."},
    }


def test_a_txt_is_the_stills_and_never_another_pictures(write):
    for name in "a.avi", "a.jpg", "a.png":
        write(name, "")
    written(Outputs(txt=True), said("a.avi", "A clip."), said("a.jpg", "A still."))
    assert "0 of 1" in written(Outputs(txt=True), said("a.png", "Another."))
    assert Path("a.txt").read_text() == "A still.\n"


def test_export_counts_what_it_wrote_and_names_the_dialogs_control(write):
    for name in "ab":
        write(f"photos/{name}.txt", "Mine")
        tiny.picture(ord(name)).save(f"photos/{name}.png")
    caption_all(review := opened(), load_captioner())
    exporter, choices = Exporter(review, Outputs()), {"format": "txt", "reviewed_only": False}
    answer = exporter.export(Choices(**choices))
    assert (answer["written"], "--" in answer["message"]) == (0, False)
    assert "0 of 2 files" in answer["message"]
    assert "use “Replace existing texts”" in answer["message"]
    assert exporter.export(Choices(**choices, overwrite=True))["written"] == 2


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


def test_the_command_writes_each_language_and_runs_again(cli):
    tiny.picture(0).save("a.jpg")
    Path("shop.csv").write_text("file,alt,alt_zh\na.jpg,,\n")
    for _ in range(2):
        status, output = cli("caption", "a.jpg", *MODEL, "--lang=all", "--json", "--csv=new.csv")
        results = [json.loads(line) for line in output.splitlines()]
        found, keys = rows("new.csv"), ("path", "lang", "caption", "confidence", "certainty")
        assert list(found[0]) == [*keys[:4], "concepts", "error", "certainty"]
        assert [[row[k] for k in keys] for row in found] == [
            [str(r[k]) for k in keys] for r in results
        ]
        assert status == 0

    en, zh = (result["caption"] for result in results)
    fill = "caption", "a.jpg", *MODEL, "--lang", "en,zh", "--facts", "shop.csv", "--csv", "out.csv"
    assert "--fill en=alt" in cli(*fill, "--fill", "alt")[0]
    assert cli(*fill, "--fill", "en=alt")[0] == cli(*fill, "--fill", "zh=alt_zh")[0] == 0
    assert OUT.read_text("utf-8") == f"file,alt,alt_zh\na.jpg,{en},{zh}\n"
    OUT.chmod(0o444)
    assert cli(*fill, "--fill", "en=alt") == (
        "error: out.csv is read-only, and is left as it is.",
        "",
    )
    assert "--fill needs --facts" in cli("caption", "a.jpg", *MODEL, "--fill", "alt")[0]
    assert "one language" in cli("caption", "a.jpg", *MODEL, "--lang", "all", "--txt")[0]
