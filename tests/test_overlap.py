"""Warnings that an evaluation's pictures were described in the training text."""

from multicap.scoring.overlap import Seen, overlap

LONG = [
    f"A spotted dog with a torn ear is running along the windy beach at {n}." for n in range(40)
]


def test_ids_are_matched_across_flickrs_data_sets(capsys, tmp_path):
    Seen().and_also(["3385593926.jpg", 7], {"en": LONG[:1]}).save(tmp_path / "seen.json")
    references = {"3385593926_d3e9c21170": LONG[1:2], "007.jpg": LONG[2:3], 8: LONG[3:4], 9: ["A."]}
    found = overlap(Seen.load(tmp_path / "seen.json"), references, "plus-en")
    assert found == {"seen_items": 50, "seen_references": 0}
    assert "plus-en: 2 of 4 ids also occur" in capsys.readouterr().err


def test_many_long_references_in_the_training_text_are_unusual(capsys):
    seen = Seen().and_also([], {"en": [text.upper().replace(".", " .") for text in LONG[:10]]})
    assert overlap(seen, {n: [text] for n, text in enumerate(LONG)}, "a")["seen_references"] == 25
    assert "25% of the long references" in capsys.readouterr().err


def test_short_or_rare_equal_sentences_are_normal(capsys):
    seen = Seen().and_also([], {"en": ["A dog runs.", LONG[0]]})
    references = {n: ["A dog runs.", text] for n, text in enumerate(LONG)}
    assert overlap(seen, references, "a") == {"seen_items": 0, "seen_references": 2.5}
    assert capsys.readouterr().err == ""
