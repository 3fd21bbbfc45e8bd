"""Warnings that an evaluation's pictures were described in the training text."""

from multicap.scoring.overlap import Seen, leaks, overlap

LONG = [
    f"A spotted dog with a torn ear is running along the windy beach at {n}." for n in range(40)
]


def test_ids_are_matched_across_flickrs_data_sets(capsys, tmp_path):
    Seen().and_also(["3385593926.jpg", 7], {"en": LONG[:1]}).save(tmp_path / "seen.json")
    references = {"3385593926_d3e9c21170": LONG[1:2], "007.jpg": LONG[2:3], 8: LONG[3:4], 9: ["A."]}
    found = overlap(Seen.load(tmp_path / "seen.json"), references, {}, "plus-en")
    assert found == {"seen_items": 50, "seen_references": 0}
    warning = capsys.readouterr().err
    assert "plus-en: 50% of the scored items" in warning
    assert "out of training: 3385593926_d3e9c21170, 007.jpg." in warning


def test_a_namesake_in_another_folder_is_no_leak_and_one_item_in_21000_is():
    seen = Seen().and_also(["red/front.jpg", 7], {})
    assert overlap(seen, {"blue/front": ["A."], "red/front": ["A."]}, {}, "a")["seen_items"] == 50
    assert leaks(overlap(seen, dict.fromkeys(range(21_000), ()), {}, "a"))


def test_unlabelled_pictures_are_known_by_their_hashes_without_references(capsys):
    seen = Seen().and_pictures(["a" * 64, "b" * 64, "c" * 64])
    found = overlap(seen, {}, {"cat": "a" * 64, "dog": "d" * 64}, "a")
    assert found == {"unlabelled": 3, "seen_pictures": 50}
    assert "out of training: cat." in capsys.readouterr().err


def test_a_copy_is_known_however_short():
    seen = Seen().and_also([], {"en": ["A dog runs.", ""]})
    assert [seen.has(text) for text in ("a dog runs", "A dog sits.", "")] == [True, False, False]


def test_many_long_references_in_the_training_text_are_unusual(capsys):
    seen = Seen().and_also([], {"en": [text.upper().replace(".", " .") for text in LONG[:10]]})
    assert (
        overlap(seen, {n: [text] for n, text in enumerate(LONG)}, {}, "a")["seen_references"] == 25
    )
    assert "25% of the long references" in capsys.readouterr().err


def test_short_or_rare_equal_sentences_are_normal(capsys):
    seen = Seen().and_also([], {"en": ["A dog runs.", LONG[0]]})
    references = {n: ["A dog runs.", text] for n, text in enumerate(LONG)}
    assert overlap(seen, references, {}, "a") == {"seen_items": 0, "seen_references": 2.5}
    assert capsys.readouterr().err == ""
