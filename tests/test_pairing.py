"""Which line, id or reference belongs to which."""

import json
import random
import time
from pathlib import PurePosixPath

import pytest

from multicap import UserError
from multicap.entries import ReferenceParams
from multicap.reading.captions import read_captions
from multicap.reading.dataset import read_references
from multicap.reading.ids import match, names_in
from multicap.scoring.files import pair_files


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "A red\rdog.\nA cat.\n"),
        ("a.txt", "A red\rdog.\r\nA cat.\r\n"),
        ("a.txt", "A red dog.\r\r\nA cat.\r\r\n"),
        ("a.txt", "A red dog.\rA cat.\r"),
        ("a.txt", "1.jpg#0 A red\rdog.\n2.jpg#0 A cat.\n"),
        ("a.csv", "image,caption\n1.jpg,A red\rdog.\n2.jpg,A cat.\n"),
        ("a.csv", "image,caption\r1.jpg,A red dog.\r2.jpg,A cat."),
    ],
)
def test_a_line_ends_at_cr_only_in_a_file_without_lf(name, content, write):
    assert [row.text for row in read_captions(write(name, content)).rows] == [
        "A red dog.",
        "A cat.",
    ]


CDN = "https://cdn.example.com"


@pytest.mark.parametrize(
    ("names", "files", "right"),
    [
        ("7.jpg", "007.jpg 7.jpg", "7.jpg"),
        ("007.jpg 7.jpg", "7.jpg", "- 7.jpg"),
        ("7", "007.jpg 7.jpg", "7.jpg"),
        ("shirt.jpg", "shirt.gif shirt.jpg", "shirt.jpg"),
        ("shirt.jpg shirt", "shirt.gif shirt.jpg", "shirt.jpg -"),
        ("shirt.JPG", "shirt.webp", "shirt.webp"),
        ("IMG_1.JPG", "img_1.jpg img_1.png", "img_1.jpg"),
        ("A.jpg a.JPG", "A.jpg a.jpg", "A.jpg -"),
        ("Red/a.jpg BLUE/a.jpg", "red/a.jpg Red/a.jpg blue/a.jpg", "Red/a.jpg blue/a.jpg"),
        ("/c/a/cat.jpg", "media/c/a/cat.jpg", "media/c/a/cat.jpg"),
        ("a.jpg a.png", "a a.png", "a a.png"),
        ("1.jpg", "blue/1.jpg 1.jpg", "1.jpg"),
        ("1.jpg red/1.jpg", "red/1.jpg blue/1.jpg", "- red/1.jpg"),
        (r"dogs\1 dogs/2.jpg", "cats/1.jpg dogs/1.jpg cats/2.jpg", "dogs/1.jpg -"),
        ("./a.jpg a.jpg", "x/a.jpg", "x/a.jpg x/a.jpg"),
        ("42", "val/COCO_val2014_000000000042.jpg", "val/COCO_val2014_000000000042.jpg"),
        (f"{CDN}/s/a%2Bb.jpg?v=17", "x/a+b.jpg x/a+b.gif", "x/a+b.jpg"),
        (f"{CDN}/s/a%2Bb.jpg", "a%2Bb.jpg", "a%2Bb.jpg"),
        (f"{CDN}/p0/a.jpg {CDN}/p1/a.jpg", "x/p1/a.png x/p2/a.jpg", "x/p2/a.jpg x/p1/a.png"),
    ],
)
def test_a_name_gets_its_closest_file_and_never_anothers(names, files, right):
    found = match(names.split(), files.split()).files
    assert [found.get(name, "-") for name in names.split()] == right.split()


def test_what_is_ambiguous_is_named_unless_its_files_are_all_matched():
    files = ["blue/1.jpg", "red/1.jpg"]
    assert match([1], files).doubts == ["1 could mean blue/1.jpg or red/1.jpg."]
    assert match(files, [1]).doubts == ["1 could mean blue/1.jpg or red/1.jpg."]
    assert match([1, *files], files).doubts == []


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ("a.jpg; b.jpg;", ["a.jpg", "b.jpg"]),
        ("care.pdf,a.jpg", ["a.jpg"]),
        ("a.jpg||b.jpg", ["a.jpg", "b.jpg"]),
        ("Rome, 1999.jpg", ["Rome, 1999.jpg"]),
    ],
)
def test_a_cell_may_list_its_pictures_untidily(cell, names):
    assert names_in(cell) == names


def plain_distance(name, file):
    """None where the two cannot be one picture."""
    one, other = (PurePosixPath(text.replace(CDN, "cdn")) for text in (name, file))
    folders = list(zip(one.parent.parts[::-1], other.parent.parts[::-1], strict=False))
    shared = [*(a == b for a, b in folders), False].index(False)
    if one.stem.lstrip("0") != other.stem.lstrip("0"):
        return None
    if shared < len(folders) and (CDN in name) == (CDN in file):
        return None
    stems = one.stem == other.stem
    spelling = [one.name == other.name, stems and not (one.suffix and other.suffix), stems, True]
    return one != other, -shared, spelling.index(True), one.parent != other.parent


def plain_match(names, files):
    def only_closest(distances):
        near = {key: far for key, far in distances.items() if far is not None}
        best = [key for key, far in near.items() if far == min(near.values())]
        return best[0] if len(best) == 1 else None

    wish = {n: only_closest({f: plain_distance(n, f) for f in files}) for n in names}
    owner = {
        f: only_closest({n: plain_distance(n, f) for n in names if wish[n] == f}) for f in files
    }
    return {name: file for file, name in owner.items() if name}


def test_the_matcher_equals_a_comparison_of_every_name_with_every_file():
    pick = random.Random(0)

    def name():
        folders = [CDN] * (pick.random() < 0.2) + pick.choices("abc", k=pick.randint(0, 3))
        file = pick.choice(["1", "01", "x"]) + pick.choice(["", ".jpg", ".png"])
        return "/".join([*folders, file])

    for _ in range(400):
        names, files = ([name() for _ in range(pick.randint(1, 12))] for _ in range(2))
        found = match(names, files).files
        assert found == plain_match(names, files) == match(names[::-1], files[::-1]).files
        assert all(found[name] == name for name in names if name in files)
        assert len(set(found.values())) == len(found)


@pytest.mark.parametrize("start", ["photos", CDN])
def test_ten_thousand_files_of_one_name_are_matched_in_seconds(start):
    files, began = [f"sku{n}/front.jpg" for n in range(10_000)], time.process_time()
    names = [f"{start}/sku{n}/front.jpg" for n in range(5_000, 15_000)]
    assert list(match(names, files).files.values()) == files[5_000:]
    assert time.process_time() - began < 5


@pytest.mark.parametrize("items", [["7", "007"], ["7.jpg", "7.gif"], ["7", "red/7"]])
def test_a_picture_never_gets_the_references_of_its_namesake(items, write):
    params = ReferenceParams(
        dataset="own", path=str(write("a.csv", "image,caption\n7.jpg,A dog.\n")), lang="en"
    )
    with pytest.raises(UserError, match=f"no reference for 1 of 2 items: {items[1]}"):
        read_references(params, items)
    with pytest.raises(UserError, match=f"no reference for 1 of 1 items: {items[1]}"):
        read_references(params, items, sample=items[1:])
    assert read_references(params, items, sample=items[:1]) == {items[0]: ["A dog."]}


def test_every_file_of_references_counts(write, cli):
    guesses = write("guesses.txt", "A red dog runs.\nA blue cat naps.\n")
    one, two = write("1.txt", "A red dog runs.\nPuss.\n"), write("2.txt", "\nA blue cat naps.\n")
    options = "--references", one, "--references", two, "--no-meteor", "--json"
    assert json.loads(cli("score", "--predictions", guesses, *options)[1])["Bleu_1"] == 100
    with pytest.raises(UserError, match="differ in length"):
        pair_files(guesses, [one, write("3.txt", "One.\n")], "en", "utf-8")


def test_files_of_references_may_spell_ids_differently_and_cover_other_items(write):
    guesses = write("guesses.csv", "image,caption\n1.jpg,A dog.\n2.jpg,A cat.\n")
    one = write("1.csv", "image,caption\n1.jpg,A pup.\n")
    two = write("2.csv", "id,caption\n1,A hound.\n2,A kitten.\n")
    found = pair_files(guesses, [one, two], "en", "utf-8")[1]
    assert list(found.values()) == [["A pup.", "A hound."], ["A kitten."]]
    with pytest.raises(UserError, match="has none to match them by"):
        pair_files(guesses, [two, write("3.txt", "A pup.\nA kitten.\n")], "en", "utf-8")


def test_vizwizs_rejected_and_precanned_captions_are_left_out(write):
    marks = [{"is_rejected": False}, {"is_rejected": True}, {"is_precanned": True}]
    entries = [{"image_id": 1, "caption": f"Text {n}."} | mark for n, mark in enumerate(marks)]
    references = write("val.json", json.dumps({"annotations": entries}))
    guesses = write("guesses.json", json.dumps([{"image_id": 1, "caption": "A dog."}]))
    assert pair_files(guesses, references, "en", "utf-8")[1] == {1: ["Text 0."]}
