import csv
import io
import json
import random

import pytest

from multicap import UserError
from multicap.entries import CorpusParams, DatasetParams, ReferenceParams
from multicap.reading.captions import read_captions
from multicap.reading.corpus import read_corpus
from multicap.reading.dataset import list_dataset, read_references

DOG, CAT = 'A dog, wet, says "woof".', "A cat; asleep."
QUOTED = '"A dog, wet, says ""woof""."'


def pairs(path):
    return [(str(row.item), row.text) for row in read_captions(path).rows if row.text]


def corpus(path, **params):
    return read_corpus(CorpusParams(path=str(path), source="en", **params))


SAME_CAPTIONS = {
    "token.txt": f"1.jpg#0\t{DOG}\n2.jpg#0\t{CAT}\n",
    "cn.txt": f"1.jpg#enc#0 {DOG}\n\n2.jpg#enc#0 {CAT}",
    "token-title.txt": f"My captions\n1.jpg#0\t{DOG}\n2.jpg#0\t{CAT}\n",
    "kaggle.txt": f"image,caption\n1.jpg,{QUOTED}\n2.jpg,{CAT}\n",
    "unquoted.csv": f"image,caption\n1.jpg,{DOG}\n2.jpg,{CAT}\n",
    "headless.csv": f"1.jpg,{QUOTED}\n2.jpg,{CAT}\n",
    "excel.csv": f'\ufeffCaptions\r\n;\r\nFile;CAPTION\r\n1.jpg;{QUOTED}\r\n;\r\n2.jpg;"{CAT}"',
    "swapped.tsv": f"text\timage\n{DOG}\t1.jpg\n{CAT}\t2.jpg\n",
    "pipes.csv": f"image_name| comment_number| comment\n1.jpg| 0| {DOG}\n2.jpg| 0| {CAT}\n",
    "metadata.jsonl": "\n\n".join(
        json.dumps({"file_name": name, "text": text})
        for name, text in (("1.jpg", DOG), ("2.jpg", CAT))
    ),
}


@pytest.mark.parametrize("name", SAME_CAPTIONS)
def test_every_way_to_save_a_table_reads_the_same(name, write):
    assert pairs(write(name, SAME_CAPTIONS[name])) == [("1.jpg", DOG), ("2.jpg", CAT)]


@pytest.mark.parametrize(
    "content",
    [
        {
            "images": [{"id": 7, "file_name": "x.jpg"}],
            "annotations": [{"image_id": 7, "caption": DOG}],
        },
        {"images": [{"filename": "7.jpg", "split": "val", "sentences": [{"raw": DOG}]}]},
        {"videos": [{"video_id": "7"}], "sentences": [{"video_id": "7", "caption": DOG}]},
        [{"videoID": "7", "enCap": [DOG]}],
        [{"image_id": 7.0, "caption": DOG}],
        [{"image_id": 7, "caption": f"\ufeff\x1b[32m{DOG}\x1b[0m\0"}],
    ],
)
def test_json_annotations(content, write):
    assert pairs(write("a.json", json.dumps(content))) == [("7", DOG)]


@pytest.mark.parametrize("seed", range(40))
def test_what_a_csv_writer_wrote_is_read_back(seed, write):
    rng = random.Random(seed)
    words = ["dog", "狗", '"big"', "a,b", "x;y", "it's", "é", "#1", "a|b", "two\nlines", "t\tab"]
    rows = [(f"{i}.jpg", " ".join(rng.choices(words, k=4))) for i in range(rng.randint(1, 8))]
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerows([rng.choice([("image", "caption"), ("Image ID", "Text")]), *rows])
    path = write("table.csv", rng.choice(["", "\ufeff"]) + text.getvalue())
    assert pairs(path) == [(name, " ".join(caption.split())) for name, caption in rows]


def test_plain_sentences_are_never_taken_for_a_table(write):
    lines = ["A sign with colours, text, and arrows.", '"Stop", it says.', "Player #7 runs."]
    assert corpus(write("plain.txt", "\n".join(lines))).source == lines


def test_unquoted_commas_in_the_last_column_stay_as_they_were(write):
    assert pairs(write("a.csv", "id,text\n1,A crowd of 1,000, far")) == [
        ("1", "A crowd of 1,000, far")
    ]


def test_a_lone_quote_in_a_tsv_swallows_nothing(write):
    path = write("a.tsv", 'image\tcaption\n1.jpg\t"A dog\n2.jpg\tA nail of 3"\n')
    assert pairs(path) == [("1.jpg", '"A dog'), ("2.jpg", 'A nail of 3"')]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", " \n\n", "is empty"),
        ("a.csv", "image,caption\n", "holds no captions"),
        ("a.txt", "fine\ncafé\n".encode("latin-1"), "line 2: not valid utf-8.*encoding"),
        ("a.txt", "A dog.".encode("utf-16-le"), "NUL bytes"),
        ("a.txt", "x" * 100_001, "line 1: over 100,000"),
        ("a.csv", "sku,blurb\n1,A dog\n", "no header says which"),
        ("a.txt", "1.jpg#0\tA dog.\tchecked\n", "no header says which"),
        ("a.txt", "A dog.\tEin Hund.\n", "no header says which"),
        ("a.csv", 'image,caption\n1.jpg,"A dog\n2.jpg,A cat"\n', "line 2: a stray quote"),
        ("a.csv", "caption,image\nA dog, wet,1.jpg\n", "line 2: 3 cells"),
        ("a.txt", "1.jpg#0\tA dog\nruns.\n2.jpg#0\tA cat\n", "line 2: the other lines"),
        ("a.jsonl", '{"text": "A"}\n{"text": \n', "line 2, column"),
        ("a.json", '{"annotations": [{"image_id": 1, "bbox": []}]}', "2  bbox"),
        ("a.json", '[{"image_id": 1, "caption": 5}]', "is not text"),
        ("a.json", r'["A dog \ud83d"]', "half a character"),
        ("a.json", "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_its_place_and_cause(name, content, message, write):
    with pytest.raises(UserError, match=message):
        read_captions(write(name, content))


def test_a_named_encoding_is_used(write):
    assert corpus(write("a.txt", "café".encode("cp1252")), encoding="cp1252").source == ["café"]


def test_blanks_tabs_and_line_separators_never_shift_aligned_files(write):
    write("c/a.en", "One.\n\nTh\u2028ree.\nFour.\nFive.\n\n\n")
    folder = write("c/a.de", "Eins.\r\nZwei.\r\nDr\tei.\r\n\r\nFünf.").parent
    assert corpus(folder, files={"en": "a.en", "de": "a.de"}).targets == {
        "en": ["One.", "Th ree.", "Four.", "Five."],
        "de": ["Eins.", "Dr ei.", "", "Fünf."],
    }


def test_aligned_files_of_unequal_length_are_refused(write):
    write("c/a.en", "One.\nTwo.\n")
    folder = write("c/a.de", "Eins.\n").parent
    with pytest.raises(UserError, match=r"a\.en has 2 lines, .*a\.de has 1 lines"):
        corpus(folder, files={"en": "a.en", "de": "a.de"})


def test_files_with_ids_align_by_them_and_keep_only_the_listed_items(write):
    write("c/en.txt", "1.jpg#enc#0 One.\n1.jpg#enc#1 Two.\n2.jpg#enc#0 Held out.\n")
    write("c/zh.txt", "2.jpg#zhb#0 留。\n1.jpg#zhb#1 二。\n1.jpg#zhb#0 一。\n")
    folder = write("c/train.txt", "1\n").parent
    found = corpus(folder, files={"en": "en.txt", "zh": "zh.txt"}, ids="train.txt")
    assert found.targets == {"en": ["One.", "Two."], "zh": ["一。", "二。"]}


def test_only_the_named_split_is_read(write):
    path = write("a.csv", "image,split,caption\n1.jpg,train,One.\n2.jpg,test,Two.\n")
    assert corpus(path, split="train").source == ["One."]
    with pytest.raises(UserError, match="no split 'val'; it has: test, train"):
        corpus(path, split="val")


def test_additions_do_not_reshuffle_a_sample(write):
    lines = [f"Sentence {index}." for index in range(510)]
    before = corpus(write("a.txt", "\n".join(lines[:500])), limit=100).source
    after = corpus(write("a.txt", "\n".join(lines[::-1])), limit=100).source
    assert len(after) == 100
    assert set(after) - set(before) <= set(lines[500:])


def test_a_list_of_files_is_not_taken_for_a_corpus(write):
    with pytest.raises(UserError, match="names of files"):
        corpus(write("a.csv", "image\n1.jpg\n2.jpg\n"))


def test_text_that_is_not_english_is_not_taken_for_it(write):
    with pytest.raises(UserError, match="is not English"):
        corpus(write("a.txt", "一只狗在跑。"))


def test_another_language_in_latin_letters_is_reported(write, capsys):
    corpus(write("a.txt", "A man in a die-cast car.\nRed cotton shirt, slim fit."))
    assert capsys.readouterr().err == ""
    corpus(write("a.txt", "Ein Hund rennt auf der Wiese.\nEine Frau in einem Boot."))
    assert "a.txt is taken for en, but reads like de" in capsys.readouterr().err


def test_long_rows_are_split_into_sentences_that_stay_aligned(write, capsys):
    rows = [
        "en\tzh",
        "Dr. Lee's mug holds 0.5 litres. It is red! Buy it.\t杯子装0.5升。它是“红色的！”买吧。",
        "A bag. It is blue.\t一个蓝色的包。",
    ]
    assert corpus(write("a.tsv", "\n".join(rows)), split_sentences=True).targets == {
        "en": ["Dr. Lee's mug holds 0.5 litres.", "It is red!", "Buy it.", "A bag.", "It is blue."],
        "zh": ["杯子装0.5升。", "它是“红色的！”", "买吧。", "", ""],
    }
    assert "1 zh rows have another number of sentences" in capsys.readouterr().err


def test_plain_files_take_their_items_from_a_list(write):
    write("c/train.en", "One.\n\nThree.\n")
    folder = write("c/train.images", "1.jpg\n2.jpg\n3.jpg\n").parent
    assert corpus(folder, files={"en": "train.en"}, ids="train.images").items == ["1.jpg", "3.jpg"]


def dataset(media, ids="data/none", **options):
    return list_dataset(DatasetParams(media=str(media), ids=str(ids), frames=8, **options))


def test_a_folder_alone_gives_ids_from_its_paths(write, tmp_path):
    for name in ("a.jpg", "a.png", "x/b.MP4", "._a.jpg", ".cache/c.jpg", "Thumbs.db"):
        write(f"media/{name}", "")
    assert dataset(tmp_path / "media") == {"a.jpg": "a.jpg", "a.png": "a.png", "x/b": "x/b.MP4"}


def test_listed_items_keep_their_own_ids_and_must_exist(write):
    media = write("media/000000000000.jpg", "").parent
    listed = write("a.json", '[{"image_id": 0, "caption": "A dog."}]')
    assert dataset(media, listed) == {0: "000000000000.jpg"}
    with pytest.raises(UserError, match=r"1 of the 2 items .*: gone"):
        dataset(media, write("ids.txt", "0\ngone\n"))
    assert list(dataset(media, write("ids.txt", "0\ngone\n"), skip_missing=True)) == ["0"]
    with pytest.raises(UserError, match="same data set"):
        dataset(media, write("ids.txt", "gone\n"), skip_missing=True)


def test_plain_reference_files_take_their_ids_from_a_list(write):
    write("r/1.de", "Eins.\nZwei.\n")
    write("r/2.de", "Uno.\nDue.\n")
    folder = write("r/images", "1.jpg\n2.jpg\n").parent
    params = ReferenceParams(
        dataset="d", path=str(folder), lang="de", files=["1.de", "2.de"], ids="images"
    )
    assert read_references(params, ["2"]) == {"2": ["Zwei.", "Due."]}
    with pytest.raises(UserError, match="no reference for 1 of 2 items: 3"):
        read_references(params, ["2", "3"])


def test_a_row_with_two_references_takes_one_line_of_a_list_of_ids(write):
    write("r/a.csv", "caption\nOne.||Two.\nThree.\n")
    folder = write("r/images", "0.jpg\n1.jpg\n").parent
    params = ReferenceParams(
        dataset="d", path=str(folder), lang="en", files=["a.csv"], ids="images"
    )
    assert read_references(params, ["0", "1"]) == {"0": ["One.", "Two."], "1": ["Three."]}


def test_a_quoted_cell_of_two_lines_is_one_sentence_without_a_header_too(write):
    path = write("a.csv", '"A dog, wet,\nruns."\nA cat sits.\nA bird sings.\n')
    assert corpus(path).source == ["A dog, wet, runs.", "A cat sits.", "A bird sings."]


def test_inspect_shows_what_was_read_and_skipped(cli, write):
    path = write("a.csv", SAME_CAPTIONS["excel.csv"])
    shown = cli("inspect", path)[1]
    assert "columns: File (ids), CAPTION (captions)" in shown
    assert "skipped: line 1: above the header" in shown
    assert "skipped: 1 empty rows: line 5" in shown
    rows = [json.loads(line) for line in cli("inspect", path, "--rows")[1].splitlines()]
    assert [(row["item"], row["text"]) for row in rows] == [("1.jpg", DOG), ("2.jpg", CAT)]


@pytest.mark.parametrize("name", ["Paris, 2019.jpg", "a;b.png", 'the "dog".jpg'])
@pytest.mark.parametrize("line", ["{}\t{}\n", "{} \t {}\n", "{};{}\n", '"{}",{}\n'])
def test_a_file_name_with_punctuation_is_no_title(name, line, write):
    path = write(
        "captions.txt", "".join(line.format(n, "A dog.") for n in (name, "2.jpg", "3.jpg"))
    )
    assert [row.item for row in read_captions(path).rows] == [name, "2.jpg", "3.jpg"]


def test_a_first_sentence_without_its_id_is_not_dropped_in_silence(write, capsys):
    path = write("captions.txt", "A dog runs.\nb.jpg\tA cat sits.\nc.jpg\tA bird sings.\n")
    assert len(read_captions(path).rows) == 2
    assert "line 1 has no id" in capsys.readouterr().err
