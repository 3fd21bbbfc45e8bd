"""What `init --corpus` learns from by default, and what it refuses before it creates anything."""

from pathlib import Path

import pytest

from multicap.cli.main import main
from multicap.entries import CorpusParams
from multicap.params import load_params
from multicap.reading.corpus import read_corpus
from multicap.reading.dataset import list_dataset, read_references

EN = [
    "A fox crosses a wet road.",
    "Two owls sit on the roof of a barn.",
    "A hare hides in the long grass.",
    "A heron stands in a pond.",
]
MORE = ["A red animal on the asphalt.", "Birds rest on an old building.", "Long ears in a meadow."]
ES = [
    "Un zorro cruza la calle.",
    "Dos búhos en el tejado de un granero.",
    "Una liebre en el campo.",
]


def table(header, *columns):
    return "\n".join([header, *map(",".join, zip(*columns, strict=False))]) + "\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """What `init` printed, or its refusal. After a success, the working folder is the project."""

    def init(options):
        monkeypatch.chdir(tmp_path)
        with pytest.raises(SystemExit) as stopped:
            main(["init", "project", *options.split()])
        if stopped.value.code:
            assert not Path("project").exists()
            return stopped.value.code
        monkeypatch.chdir("project")
        return " ".join(capsys.readouterr().err.split())

    return init


def learnt():
    return read_corpus(load_params().corpora["own"]).source


def scored():
    return sorted(list_dataset(load_params().datasets["test"]).values())


def test_only_training_rows_are_learnt_and_init_says_so(write, run):
    write("a.csv", table("alt,subset", EN, ["train", "Test", "", "val"]))
    printed = run("--corpus a.csv")
    assert learnt() == [EN[0], EN[2]]
    assert "Left out Test 1, val 1: only training rows are learnt. `--split all`" in printed
    assert "warning" not in printed


def test_split_all_takes_every_row(write, run):
    write("a.csv", table("alt,split", EN, ["train", "test", "train", "val"]))
    assert "Left out" not in run("--corpus a.csv --split all")
    assert learnt() == EN


@pytest.mark.parametrize(
    ("splits", "rows"),
    [
        (["train", "restval", "val", "holdout"], [0, 1]),
        (["spring", "test", "autumn", "dev"], [0, 2]),
        (["test"] * 4, [0, 1, 2, 3]),
    ],
)
def test_an_entry_without_a_split_reads_the_training_rows(splits, rows, write):
    path = write("a.csv", table("caption,split", EN, splits))
    assert read_corpus(CorpusParams(path=str(path), source="en")).source == [EN[n] for n in rows]


def test_a_list_of_ids_gives_its_training_items(write):
    write("c/en.txt", f"1.jpg\t{EN[0]}\n2.jpg\t{EN[1]}")
    folder = write("c/ids.csv", "image,split\n1.jpg,test\n2.jpg,train").parent
    entry = CorpusParams(path=str(folder), source="en", files={"en": "en.txt"}, ids="ids.csv")
    assert read_corpus(entry).source == EN[1:2]


@pytest.mark.parametrize("header", ["image", "sku"])
def test_scored_rows_are_left_out_of_their_corpus(header, write, run):
    write("a.csv", table(f"{header},caption", ["a", "b", "c", ""], EN))
    write("photos/b.jpg", "")
    printed = run("--corpus a.csv --media photos --references ./a.csv")
    assert "Left out 1 that are scored" in printed
    assert (learnt(), scored()) == ([EN[0], *EN[2:]], ["b.jpg"])
    write("photos/c.jpg", "")
    assert (learnt(), scored()) == ([EN[0], EN[3]], ["b.jpg", "c.jpg"])


def test_a_file_with_splits_is_scored_on_the_rows_that_are_not_learnt(write, run):
    write("a.csv", table("image,caption,split", "abcd", EN, ["train", "train", "test", "val"]))
    for name in "abcd":
        write(f"photos/{name}.jpg", "")
    run("--corpus a.csv --media photos --references a.csv")
    assert (learnt(), scored()) == (EN[:2], ["c.jpg", "d.jpg"])


def test_a_corpus_that_is_scored_whole_is_refused(write, run):
    write("a.csv", table("image,caption", "a", EN))
    write("photos/a.jpg", "")
    assert "none is left to learn from" in run("--corpus a.csv --media photos --references a.csv")


def test_text_in_another_language_needs_its_flag(write, run):
    write("a.txt", "\n".join(ES))
    assert "Add --lang es" in run("--corpus a.txt")
    run("--corpus a.txt --lang en")
    assert learnt() == ES


@pytest.mark.parametrize(
    ("header", "second"),
    [
        ("title,type", ["Sports shoes", "Casual shirts", "Wrist watches"]),
        ("caption,group", ["Animals of fields and woods"] * 3),
        ("caption,other", ES),
        ("title,description", MORE),
    ],
)
def test_columns_of_different_kinds_are_not_pooled(header, second, write, run):
    write("a.csv", table(header, EN, second))
    one, other = header.split(",")
    message = run(f"--corpus a.csv --column {one} --column {other}")
    assert f"different kinds of text in its columns {one} and {other}" in message


@pytest.mark.parametrize(
    ("header", "second"), [("first,second", MORE), ("ref1,ref2", ["Fox", "Owls", "Hare"])]
)
def test_several_captions_of_one_item_are_pooled(header, second, write, run):
    write("a.csv", table(header, EN, second))
    run("--corpus a.csv --column 1 --column 2")
    assert sorted(learnt()) == sorted(EN[:3] + second)


def test_a_fact_that_no_sentence_holds_is_refused(write, run):
    write("a.csv", table("caption,brand", EN, ["Acme", "Zed", "Acme"]))
    assert "No sentence holds its own value of the fact 'brand'" in run(
        "--corpus a.csv --fact brand"
    )


def test_a_fact_that_no_sentence_holds_but_rows_share_is_kept(write, run):
    write("a.csv", table("caption,series", EN, ["Wildlife"] * 4))
    assert "No sentence states it" in run("--corpus a.csv --fact series")


def test_a_folder_that_is_no_backbone_is_refused(write, run):
    write("model/a.txt", EN[0])
    assert "it has no config.json" in run("--corpus model/a.txt --backbone model")


def test_a_reference_without_words_is_blank_and_not_scored(write, run):
    write("a.txt", EN[0])
    write("r.csv", table("image,caption", "abc", [EN[1], "-", EN[2]]))
    for name in "ab":
        write(f"photos/{name}.jpg", "")
    run("--corpus a.txt --media photos --references r.csv")
    assert scored() == ["a.jpg"]


def test_a_photo_library_is_a_corpus_and_pairs(write, run):
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
        'syntax-ns#"><rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:description>'
        '<rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt></dc:description>'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    write("photos/README.txt", "Read me.")
    for name, text in zip(("cat", "fox"), EN, strict=False):
        write(f"photos/{name}.jpg", "")
        write(f"photos/{name}.jpg.xmp", xmp.format(text))
    run("--corpus photos --pairs photos photos")
    assert learnt() == EN[:2]
    assert list(list_dataset(load_params().datasets["pairs"])) == ["cat", "fox"]


def paired():
    params = load_params()
    items = list(list_dataset(params.datasets["pairs"]))
    return read_references(params.pairs["own"].captions("en"), items)


def test_pairs_without_a_file_are_the_corpuss_learnt_rows(write, run):
    images, splits = ["a.jpg", "", "c.jpg", "d.jpg"], ["train", "train", "train", "test"]
    write("a.csv", table("image,title,split", images, EN, splits))
    for name in "adx":
        write(f"old/{name}.jpg", "")
    assert "warning" not in run("--corpus a.csv --column title --pairs old")
    assert paired() == {"a": EN[:1]}
    assert load_params().training_of("tuned").epochs == 0


def test_pairs_are_pointed_out_when_the_corpus_names_pictures(write, run):
    write("a.csv", table("image,caption", ["a.jpg", "", "c.jpg"], EN))
    assert "the corpus names 2 pictures. `--pairs DIR`" in run("--corpus a.csv")


def test_pairs_that_no_row_names_or_that_are_scored_are_refused(write, run):
    write("a.csv", table("image,caption", "abc", EN))
    write("old/x.jpg", "")
    assert "No learnt row of a.csv names a picture in old" in run("--corpus a.csv --pairs old")
    write("old/a.jpg", "")
    options = "--corpus a.csv --pairs old --media old --references a.csv"
    assert "learnt and then scored" in run(options)


def test_a_folder_that_is_no_translator_is_refused(write, run):
    write("model/a.txt", EN[0])
    assert "it has no config.json" in run("--corpus model/a.txt --translate de model")
