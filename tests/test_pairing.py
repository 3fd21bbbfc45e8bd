"""Which line, id or reference belongs to which."""

import json
import random
import time

import pytest

from multicap import UserError
from multicap.reading.captions import read_captions
from multicap.reading.ids import IdIndex, _spellings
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


def plain_find(files, item):
    """Every file that could be meant, at the strictest spelling that has any."""

    def agree(one, other):
        folders = (name.split("/")[-2::-1] for name in (one, other))
        return all(a == b for a, b in zip(*folders, strict=False))

    for level, wanted in enumerate(_spellings(item)):
        if found := [f for f in files if _spellings(f)[level] == wanted and agree(f, item)]:
            return found
    return [None]


@pytest.mark.parametrize("seed", range(20))
def test_the_index_of_ids_equals_a_search_of_every_file(seed):
    pick = random.Random(seed)

    def name():
        folders = pick.choices("abc", k=pick.randint(0, 3))
        return "/".join(
            [*folders, pick.choice(["1", "01", "x"]) + pick.choice(["", ".jpg", ".png"])]
        )

    files = sorted({name() for _ in range(8)})
    index = IdIndex(((file, file) for file in files), "media")
    for item in [name() for _ in range(40)]:
        if len(expected := plain_find(files, item)) > 1:
            with pytest.raises(UserError, match="could mean"):
                index.find(item)
        else:
            assert [index.find(item)] == expected


def test_twenty_thousand_files_of_one_name_are_matched_in_seconds():
    files, start = [f"sku{n}/front.jpg" for n in range(20_000)], time.process_time()
    index = IdIndex(((file, file) for file in files), "media")
    assert [index.find(f"photos/{file}") for file in files] == files
    assert time.process_time() - start < 10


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
