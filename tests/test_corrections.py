"""Which file a row of corrections or of facts is for."""

import io
import time
from contextlib import suppress
from pathlib import Path

import pytest
import tiny
from servers import MODEL

from multicap import Correction, Corrections, UserError, read_corrections, read_facts
from multicap.storage import file_hash


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pictures(names, content=None):
    """No test here opens one, so each holds its own name."""
    for name in names.split():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content or name)
    return names.split()


def table(rows, header="image,caption", name="table.csv"):
    Path(name).write_text("\n".join([header, *rows]))
    return name


def corrected(corrections, file):
    row = corrections.find(file, file_hash(Path(file)), "en", "en")
    return row and row.caption


def from_corrections(names, files):
    found = read_corrections(table(f"{name},{name}" for name in names), files)
    return [corrected(found, file) for file in files]


def from_facts(names, files):
    found = read_facts(table(f"{name},{name}" for name in names), ["caption"], files)
    with suppress(UserError):  # where no picture has a row
        found.check()
    return [found.of(file).get("caption") for file in files]


def from_corrections_in_memory(names, files):
    found = Corrections(Correction(name, name) for name in names)
    return [corrected(found, file) for file in files]


def from_facts_without_files(names, files):
    found = read_facts(table(f"{name},{name}" for name in names), ["caption"])
    return [found.of(file).get("caption") for file in files]


@pytest.mark.parametrize(
    "rows_for", [from_corrections, from_facts, from_corrections_in_memory, from_facts_without_files]
)
@pytest.mark.parametrize(
    ("names", "asked", "beside", "right"),
    [
        ("7.jpg", "p/007.jpg p/7.jpg", "", "- 7.jpg"),
        ("7.jpg", "p/007.jpg", "p/7.jpg", "-"),
        ("7.jpg 007.jpg", "p/7.jpg", "", "7.jpg"),
        ("shirt.jpg", "p/shirt.gif", "p/shirt.jpg", "-"),
        ("cap.jpg", "p/cap.jpg p/cap.png", "", "cap.jpg -"),
        ("cap", "p/cap.jpg p/cap.png", "", "- -"),
        ("red/1.jpg", "p/blue/1.jpg", "", "-"),
        ("7 8.png", "p/007.jpg p/8.jpg", "", "7 8.png"),
        ("https://cdn.example.com/s/a.jpg?v=1", "p/a.gif", "p/a.jpg", "-"),
    ],
)
def test_a_row_reaches_its_own_file_only(rows_for, names, asked, beside, right):
    pictures(beside)
    assert [row or "-" for row in rows_for(names.split(), pictures(asked))] == right.split()


@pytest.mark.parametrize("rows_for", [from_corrections, from_facts])
def test_a_name_in_two_folders_is_left_blank_unless_it_is_a_whole_path(rows_for, capsys):
    files = pictures("p/blue/1.jpg p/red/1.jpg")
    assert rows_for(["1.jpg"], files) == [None, None]
    assert "'1.jpg' could mean" in capsys.readouterr().err
    files += pictures("p/1.jpg")
    assert rows_for(["1.jpg"], files) == [None, None, "1.jpg"]
    assert rows_for(["1"], files) == [None, None, "1"]


def test_a_table_of_facts_serves_its_own_folder_first_and_copies_elsewhere_too():
    _, below, copy = pictures("p/1.jpg p/blue/1.jpg small/1.jpg")
    path = table(["1.jpg,Puma"], "image,brand", "p/facts.csv")
    assert read_facts(path, ["brand"], [below]).of(below) == {}
    assert read_facts(path, ["brand"], [copy]).of(copy) == {"brand": "Puma"}


def test_a_first_column_of_pictures_wins_over_a_later_one_that_names_more():
    files = pictures("p/1.jpg p/2.jpg")
    path = table(["1.jpg,2,Puma", "3.jpg,1,Lee"], "image,stock,brand")
    assert [*map(read_facts(path, ["brand"], files).of, files)] == [{"brand": "Puma"}, {}]


def test_a_later_row_overrides_under_any_spelling_of_the_file():
    (file,) = pictures("p/42.jpg")
    for name in ("42", "42.jpg", "./p/42.jpg", Path(file).absolute()):
        found = read_corrections(table(["p/42.jpg,Old", f"{name},New"]), ["p"])
        assert corrected(found, file) == "New"


def test_two_copies_of_a_photograph_each_keep_their_own_correction():
    spring, autumn, third = pictures("spring/1.jpg autumn/1.jpg other/2.jpg", "the same")
    found = read_corrections(table([f"{spring},Spring", f"{autumn},Autumn"]), ["autumn"])
    assert [corrected(found, f) for f in (spring, autumn, third)] == ["Spring", "Autumn", "Autumn"]
    assert [found.rows_named(f) for f in (spring, third)] == [[found.rows[0]], []]
    assert found.latest("en", "en") == list(found.rows)
    withdrawn = found.extended(Correction(autumn, "", hash=found.rows[1].hash))
    assert [corrected(withdrawn, f) for f in (spring, autumn)] == ["Spring", None]
    assert withdrawn.latest("en", "en") == [found.rows[0]]


def test_two_thousand_rows_for_files_of_one_name_take_seconds():
    names = [f"sku{n}/front.jpg" for n in range(2_000)]
    files, start = pictures(" ".join(f"all/p/{name}" for name in names)), time.process_time()
    assert from_corrections(names, files) == from_facts_without_files(names, files) == names
    assert time.process_time() - start < 10


def test_corrections_in_another_encoding_are_told_what_helps():
    Path("fixes.csv").write_text("image,caption\na.jpg,Café\n", "cp1252")
    with pytest.raises(UserError, match=r"line 2: .* as UTF-8") as raised:
        read_corrections("fixes.csv")
    assert "--encoding" not in str(raised.value)


def test_an_unchecked_row_keeps_its_certainty_and_is_no_precedent():
    files = pictures("1.jpg 2.jpg 3.jpg 4.jpg")
    rows = "1.jpg;A;;0.3", "2.jpg;Old;;", "2.jpg;B;Unchecked;0,93", "3.jpg;C;unchecked;"
    found = read_corrections(
        table([*rows, "4.jpg;D;accepted;high"], "image;caption;status;certainty")
    )
    results = [
        found.find(file, file_hash(Path(file)), "en", "en").result(file, "en") for file in files
    ]
    assert [(one.caption, one.certainty, one.corrected) for one in results] == [
        ("A", 1, True),
        ("B", 0.93, False),
        ("C", None, False),
        ("D", 1, True),
    ]
    assert [row.caption for row in found.latest("en", "en")] == ["A", "D"]
    with pytest.raises(UserError, match="line 2: A certainty is a number from 0 to 1"):
        read_corrections(table(["1.jpg,A,unchecked,93"], "image,caption,status,certainty"))


def test_a_newer_format_is_refused_by_its_version():
    header = "image,caption,status,multicap 3 2031-01-02 03:04:05.000006"
    with pytest.raises(UserError, match=r"format version 3\. Upgrade"):
        read_corrections(table(["1.jpg,A,unheard of,"], header))


def test_a_table_to_fill_needs_no_facts_and_may_have_rows_without_pictures(cli, monkeypatch):
    tiny.picture(0).save("2.jpg")
    line = "caption", "2.jpg", *MODEL, "--facts", table(["1.jpg,A cap", "2.jpg,"], "image,title")
    monkeypatch.setattr("sys.stderr", told := io.StringIO())
    status, printed = cli(*line, "--fill", "2", "--csv", "out.csv")
    assert (status, "table.csv" in told.getvalue()) == (0, False)
    assert Path("out.csv").read_text().endswith(printed.strip().replace("\t", ","))
    assert "has no facts" in cli(*line)[0]


def test_corrections_that_do_not_exist_yet_are_none(cli, monkeypatch):
    tiny.picture(0).save("2.jpg")
    monkeypatch.setattr("sys.stderr", told := io.StringIO())
    assert cli("caption", "2.jpg", *MODEL, "--corrections", "fixes.csv")[0] == 0
    assert "fixes.csv does not exist" in told.getvalue()
