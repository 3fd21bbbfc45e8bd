"""The files that shops, archives and data sets export, in their layouts and with our own words."""

import gzip
import io
import json
import random
from contextlib import suppress
from pathlib import Path

import openpyxl
import pyarrow
import pytest
import tiny
from pyarrow import parquet

from multicap import UserError
from multicap.encoding.backbone import load_backbone
from multicap.encoding.embed_media import embed_files
from multicap.encoding.embed_text import embed_sentences
from multicap.entries import CorpusParams, DatasetParams, ReferenceParams
from multicap.reading.captions import read_captions
from multicap.reading.cells import cell_text
from multicap.reading.columns import Choice
from multicap.reading.corpus import read_corpus
from multicap.reading.dataset import list_dataset, read_references
from multicap.reading.folders import visible_files
from multicap.scoring.files import pair_files

EN = ["A fox crosses a road.", "Two owls sit on a barn.", "A hare hides in the grass."]
DE = ["Ein Fuchs quert die Straße.", "Zwei Eulen auf einer Scheune.", "Ein Hase im Gras."]
JA = ["狐が道を渡る", "二羽の梟が納屋にいる", "兎が草に隠れる"]
ROWS = list(enumerate(zip(EN, DE, JA, strict=True)))
CDN = "https://cdn.example.com/s/files"


def table(header, row):
    """`row` is filled in with each sentence and its number."""
    lines = [row.format(n=n, en=en, de=de, ja=ja) for n, (en, de, ja) in ROWS]
    return "\n".join([header, *lines] if header else lines) + "\n"


def corpus(path, source="en", **params):
    return read_corpus(CorpusParams(path=str(path), source=source, **params))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def parquet_of(records):
    parquet.write_table(pyarrow.Table.from_pylist(records), content := io.BytesIO())
    return content.getvalue()


def json_lines(records):
    return "\n".join(map(json.dumps, records))


RECORDS = [{"image": f"{n}.jpg", "caption": text} for n, text in enumerate(EN)]
COLUMNS = {key: [record[key] for record in RECORDS] for key in RECORDS[0]}
FAR = pyarrow.scalar(10**8, pyarrow.date32())
WITH_IDS = {
    "weights.csv": table(
        "Handle,Title,Body (HTML),Image Src,Variant Weight Unit",
        "p{n},Print,<p>{en}</p>," + CDN + "/{n}.jpg?v=7,kg",
    ),
    "variants.csv": table(
        "Handle,Image Src,Image Alt Text,Variant Image",
        "p,CDN/{n}.jpg,{en},CDN/0.jpg\np,,,CDN/0.jpg".replace("CDN", CDN),
    ),
    "states.csv": table("file,description,state,country", "{n}.jpg,{en},SK,CA"),
    "kinds.csv": table("bild,alt,art,inhalt", "{n}.jpg,{en},image,text"),
    "alt.csv": table("image,alt_text,split", "{n}.jpg,{en},train"),
    "alt.txt": table("filename,title,alt", "{n}.jpg,IMG {n},{en}"),
    "german.csv": table("Bild;Beschreibung", "{n}.jpg;{en}"),
    "titled.csv": table(
        "Captions, spring\nExported by,the archive\n\nimage,caption", "{n}.jpg,{en}"
    ),
    "excel.csv": table("sep=;\nimage;caption;;", "{n}.jpg;{en};;"),
    "pandas.csv": table(",image,caption", "{n},{n}.jpg,{en}"),
    "spaced.csv": table("image, caption", '{n}.jpg, "{en}"'),
    "fenced.csv": table("```csv\nimage,caption", "{n}.jpg,{en}") + "```",
    "trailing.csv": table("", "{n}.jpg,{en},"),
    "joined.csv": table("image,caption", "{n}.jpg,{en}\n\ufeffimage,caption"),
    "mac.csv": table("image,caption", '{n}.jpg,"{en}"').replace("\n", "\r").replace(" a ", "\na "),
    "broken-lines.csv": table("", '{n}.jpg,"{en}"').replace(" a ", "\na "),
    "gallery.csv": "Image URL,Image Alt Text\n"
    f"{CDN}/0.jpg|{CDN}/1.jpg,{EN[0]}|{EN[1]}\n{CDN}/2.jpg,{EN[2]}",
    "gallery.json": json.dumps(
        {"products": [{"images": RECORDS[:2]}, {"images": RECORDS[2:]}]}
    ).replace("caption", "alt"),
    "table.csv.gz": gzip.compress(table("image,caption", "{n}.jpg,{en}").encode()),
    "wrapped.json": json.dumps(
        {
            "version": 1,
            "data": [
                {"image_id": f"{n}", "caption_id": n, "caption_str": x, "caption_tokens": x.split()}
                for n, x in enumerate(EN)
            ],
        }
    ),
    "by-id.json": json.dumps({f"{n}.jpg": {"caption": text} for n, text in enumerate(EN)}),
    "texts-by-id.json": json.dumps({f"{n}.jpg": text for n, text in enumerate(EN)}),
    "lists-by-id.json": json.dumps({f"{n}": [text] for n, text in enumerate(EN)}),
    "records-by-id.json": json.dumps({f"{n}": [{"caption": text}] for n, text in enumerate(EN)}),
    "splits.json": json.dumps({"train": RECORDS[:2], "train2": RECORDS[2:]}),
    "rows.json": json.dumps([[*record.values()] for record in RECORDS]),
    "header-and-rows.json": json.dumps([[*COLUMNS], *([*x.values()] for x in RECORDS)]),
    "columns.json": json.dumps(COLUMNS),
    "pandas.json": json.dumps({key: dict(enumerate(cells)) for key, cells in COLUMNS.items()}),
    "pandas-split.json": json.dumps(
        {"columns": [*COLUMNS], "data": [[*r.values()] for r in RECORDS]}
    ),
    "images.json": json.dumps({"images": RECORDS}),
    "wordpress.json": json.dumps(
        [
            {
                "id": 90 + n,
                "caption": {"rendered": f"<p>{x}</p>\n"},
                "alt_text": "",
                "source_url": f"{CDN}/{n}.jpg",
            }
            for n, x in enumerate(EN)
        ]
    ),
    "hub.parquet": parquet_of(
        [
            {"image": {"bytes": b"\xff\xd8", "path": f"{n}.jpg"}, "caption": [x], "vector": [0.5]}
            for n, x in enumerate(EN)
        ]
    ),
    "commas-in-names.csv": table(
        "No;Kinds (a,b,c);Description;Shown (0 = no, 1 = yes, 2 = later);Image URLs (a,b,c)",
        "{n};Wild;{en};1;" + CDN + "/{n}.jpg",
    ),
    "long-names.csv": table(
        "Year in which the print was bought,Name of the one who gave it,Caption,Picture,"
        "Is the print on show this year?",
        "199{n},Trust,{en},{n}.jpg,no",
    ),
    "long-unknown-names.csv": table("Bild;Was auf dem Bild zu sehen ist", "{n}.jpg;{en}"),
    "alts.csv": f"images;alt texts\n0.jpg,1.jpg;{EN[0]},{EN[1]}\n2.jpg,3.jpg;{EN[2]},",
    "times.parquet": parquet_of(
        [
            record
            | {"at": pyarrow.scalar(1, pyarrow.timestamp("ns")), "seen": {"on": FAR}, "on": FAR}
            for record in RECORDS
        ]
    ),
    "book.xlsx": workbook(
        Notes=[["About this file"], ["It lists the prints of the north wing."]] * 4,
        Prints=[
            [None, "Prints"],
            [],
            [None, "ID", "Caption"],
            *([None, float(n), x] for n, x in enumerate(EN)),
        ],
    ),
}


@pytest.mark.parametrize("name", WITH_IDS)
def test_each_layout_gives_each_picture_its_caption(name, write):
    references = ReferenceParams(dataset="d", path=str(write(name, WITH_IDS[name])), lang="en")
    found = read_references(references, ["photos/0", "photos/1", "photos/2"])
    assert list(found.values()) == [[text] for text in EN]
    assert corpus(references.path).targets == {"en": EN}


PLAIN = {
    "train.en.gz": gzip.compress(table("", "{en}").encode()),
    "blank-ids.csv": table("ID,SKU,Name,Short description,Description", ",s{n},Print,Short.,{en}"),
    "one-column.csv": table("Blurb", "{en}"),
    "titled-column.csv": table('Prints of 2024\n""\ncaption', "{en}"),
    "fragments.txt": table("", "<div><p>{en}</p></div>"),
    "one-column.xlsx": workbook(Sheet=[["Blurb"], *([text] for text in EN)]),
    "no-header.xlsx": workbook(Sheet=[[text] for text in EN]),
    "clips.tsv": table("", "clip{n}\t{en}"),
    "category.csv": table("cat,text,kg", "wildlife,{en},2"),
    "list.json": json.dumps({"sentences": EN}),
}


@pytest.mark.parametrize("name", PLAIN)
def test_a_corpus_is_its_text_and_nothing_else(name, write):
    assert corpus(write(name, PLAIN[name])).targets == {"en": EN}


@pytest.mark.parametrize(
    "lines",
    [
        ["Shirt | Red | Slim", "Hat | Grey | Wool"],
        ["Red shirt, slim", "Grey hat, wool", "Boots, brown"],
        ["一只狗,在跑", "一只猫,在睡", "一只鸟,在飞"],
        ["<PERSON> feeds a <unk> here", "a < b, and c > d"],
        ["Dog", "Cat", "Text"],
    ],
)
def test_punctuation_in_plain_text_makes_no_columns(lines, write):
    assert [row.text for row in read_captions(write("a.txt", "\n".join(lines))).rows] == lines


UNCLEAR = {
    "museum.csv": (table("uuid,width,assistivetext", "a{n}-b,400,{en}"), "assistivetext"),
    "shop.csv": (
        table("Handle,Image Alt Text,Body (HTML)", "p{n},{en},<b>Buy</b>"),
        "Image Alt Text",
    ),
    "sparse.csv": (
        "File Name,Caption,Alt Text\n" + table("", "{n}.jpg,,{en}").replace(",,", ",By staff,", 1),
        "Alt Text",
    ),
    "unknown.tsv": (table("ref\tblurb", "r{n}\t{en}"), "blurb"),
    "web.tsv": (table("", "{en}\t" + CDN + "/{n}.jpg"), "1"),
    "more.csv": (table("", "{n}.jpg,{en},train"), "2"),
    "spaces.csv": (table("", "my print {n}.jpg,{en},train"), "2"),
    "counted.csv": (table("", "{n}.jpg;7;{en}"), "3"),
    "more.txt": (table("", "{n}.jpg, {en}, train"), "2"),
    "text-first.csv": (table("", "{en},{n}.jpg,train"), "1"),
    "numbered.txt": (table("", "{n}|{en}"), "2"),
    "chat.jsonl": (
        json_lines(
            {"chat": [{"from": "human", "value": "Describe."}, {"from": "gpt", "value": x}]}
            for x in EN
        ),
        "chat.gpt",
    ),
}


@pytest.mark.parametrize("name", UNCLEAR)
def test_an_unclear_column_is_asked_for_and_then_read(name, write, cli):
    content, column = UNCLEAR[name]
    message = cli("inspect", path := write(name, content))[0]
    assert EN[0] in message
    assert f"--column {column}," in message.replace("'", "")
    assert corpus(path, column=column.upper()).source == EN
    assert cli("inspect", path, "--column", "nothing")[0].count(EN[0]) == 1


def test_a_choice_among_columns_and_a_nearly_empty_one_are_told(write, capsys):
    corpus(write("a.csv", table("Name,Short description,Description", "Print,Short.,{en}")))
    assert "from the column Description, and not from Short description" in capsys.readouterr().err
    corpus(write("a.csv", "ref,caption\n1,A fox.\n" + "2,NULL\n" * 9))
    assert "only 1 of the 10 rows" in capsys.readouterr().err


def test_a_column_that_the_header_does_not_name_is_not_glued_on(write):
    with pytest.raises(UserError, match="line 2: 3 cells"):
        corpus(write("a.csv", table("image,caption", "{n}.jpg,{en},train")))


def test_the_lines_of_a_cell_may_each_have_a_comma(write):
    path = write("a.csv", 'ref,description\nh,"Soft, warm\nwool, grey"\n')
    assert corpus(path).source == ["Soft, warm wool, grey"]


def test_a_row_without_its_separator_is_left_out_but_many_are_refused(write, capsys):
    text = table("image_name| comment_number| comment", "{n}.jpg| 0| {en}")
    assert corpus(write("a.csv", text.replace("0| Two", "0   Two"))).source == EN[::2]
    assert "a.csv, line 3: " in capsys.readouterr().err
    with pytest.raises(UserError, match="line 2, 4: 2 cells"):
        corpus(write("a.csv", text.replace("0| A", "0   A")))


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<p>A <b>red</b>dish hat.</p>\n\\n<p>Wool &amp; silk.</p>", "A reddish hat. Wool & silk."),
        ("<ul style='a>b'><li>Wool</li><li>Silk<br/>lining</li></ul>", "Wool Silk lining"),
        ("<style>p {color: red}</style><!-- wp:p --><![if mso]>A&nbsp;hat<![endif]>", "A hat"),
        ("&lt;p&gt;A hat&lt;/p&gt;", "A hat"),
        ("<p>Salt&notes for R&D, size <5</p>", "Salt&notes for R&D, size <5"),
        ('[row][col width="1"]A hat[/col][/row] [Untitled]', "A hat [Untitled]"),
        ("'-20% hat\\n\\nNew", "-20% hat New"),
        (r"Flux $\nu$", r"Flux $\nu$"),
        (r"clear\teal water in C:\new", r"clear\teal water in C:\new"),
    ],
)
def test_a_cell_is_read_as_its_page_would_show_it(cell, text):
    assert cell_text(cell) == text


@pytest.mark.parametrize("seed", range(20))
def test_broken_markup_never_stops_the_reader(seed):
    parts = ["<p>", "</p>", "<", ">", "<!", "<![", "<!--", "&#", "&#x110000;", "<a href='", "fox "]
    pick = random.Random(seed)
    for _ in range(50):
        assert cell_text("Fox " + "".join(pick.choices(parts, k=8))).startswith("Fox")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", '<?xml version="1.0"?>\n<rss><item>A fox.</item></rss>', "is XML or HTML"),
        ("a.txt", "<items>\n<item>A fox.</item>\n</items>\n", "is XML or HTML"),
        (
            "a.json",
            '{"annotations": [{"image_id": 1}, {"image_id": 1, "caption": "A"}]}',
            "has no 'caption'",
        ),
        ("a.xml", "<tmx><body></body></tmx>", "name it .tmx"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
        ("a.tar", "0.jpg", "Unpack it"),
        ("a.xlsx", "image,caption", "not a readable workbook"),
        ("a.parquet", "image,caption", "not a readable Parquet file"),
        ("a.txt.gz", gzip.compress(b"A fox.")[:-6], "not a whole gzip file"),
        ("a.tmx", "<tmx><body>", "not valid TMX"),
        ("a.json", "[]", "holds no captions"),
        ("a.json", "{}", "holds no captions"),
        ("a.csv", ",,\n,,\n", "is empty"),
        ("a.csv", "```csv\n```\n", "holds no captions"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_no_table_is_refused_by_its_kind(name, content, message, write):
    with pytest.raises(UserError, match=message):
        read_captions(write(name, content))


@pytest.mark.parametrize("seed", range(10))
def test_any_text_is_read_or_refused_and_never_a_traceback(seed, write):
    parts = [
        *'\n\n\n,,;|\t\r" ',
        "caption",
        "image",
        "en",
        "id",
        "1.jpg",
        "#0",
        "A fox.",
        "7",
        "狐",
    ]
    pick = random.Random(seed)

    def value(depth):
        kind = pick.randrange(6 if depth else 4)
        keys = pick.sample(["caption", "id", "en", "0", "data", "columns", "annotations"], k=2)
        if kind < 4:
            return ["A fox.", 7, None, "1.jpg"][kind]
        return (
            [value(depth - 1) for _ in keys] if kind == 4 else {k: value(depth - 1) for k in keys}
        )

    for _ in range(40):
        text = "".join(pick.choices(parts, k=pick.randint(1, 20)))
        for name, content in (("a.txt", text), ("a.csv", text), ("a.json", json.dumps(value(3)))):
            choice = Choice(pick.choice([(), (), ["2"], ["caption"]]))
            with suppress(UserError):
                assert any(
                    row.text for row in read_captions(write(name, content), choice=choice).rows
                )


def tmx(encoding):
    units = "".join(
        f'<tu><tuv xml:lang="DE-de"><seg>{de}</seg></tuv><tuv xml:lang="en-US">'
        f"<seg><bpt i='1'>{{\\b </bpt><hi>{en[:1]}</hi>{en[1:]}</seg></tuv></tu>\n"
        for _, (en, de, _) in ROWS
    )
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n<tmx><body>{units}</body></tmx>'
    return text.encode(encoding)


TWO_LANGUAGES = {
    "names.csv": table("English,Deutsch", "{en},{de}"),
    "codes.txt": table("deu;eng", "{de};{en}"),
    "suffix.csv": table("image,caption,caption_de", "{n}.jpg,{en},{de}"),
    "brackets.csv": table("Caption (German),Caption (English)", "{de},{en}"),
    "bare.csv": table("caption,German", "{en},{de}"),
    "alt.csv": table("alt_text,de_alt_text", "{en},{de}"),
    "long.csv": table("id,lang,text", "{n},de,{de}\n{n},en,{en}"),
    "hub.jsonl": json_lines({"translation": {"de": de, "en": en}} for _, (en, de, _) in ROWS),
    "memory.tmx": tmx("UTF-8"),
    "trados.tmx": tmx("UTF-16"),
}


@pytest.mark.parametrize("name", TWO_LANGUAGES)
def test_languages_are_found_by_name_or_code(name, write):
    assert corpus(write(name, TWO_LANGUAGES[name])).targets == {"en": EN, "de": DE}


def test_languages_are_given_to_columns_and_none_is_dropped_in_silence(write, capsys):
    pairs = write("pairs.tsv", table("", "1{n}\t{en}\t9{n}\t{ja}"))
    assert corpus(pairs, column=["en=2", "Japanese=4"]).targets == {"en": EN, "ja": JA}
    titles = write("a.csv", table("title,title_de", "{en},{de}"))
    assert corpus(titles, column="title").targets == {"en": EN}
    assert "add --column de=title_de" in capsys.readouterr().err
    both = write("a.csv", table("caption,caption_en", "{de},{en}"))
    assert corpus(both, source="de").targets == {"de": DE, "en": EN}
    assert corpus(both).targets == {"en": EN}
    assert "names no language, and is left out" in capsys.readouterr().err


def test_descriptions_in_each_rows_language_are_kept_apart(write, cli, capsys):
    rows = "v,{n},9,English,{en}\nv,{n},9,English,More.\nv,{n},9,German,{de}"
    path = write("clips.csv", table("VideoID,Start,End,Language,Description", rows))
    assert corpus(path).targets == {"en": [x for text in EN for x in (text, "More.")]}
    assert "left out: de 3" in capsys.readouterr().err
    assert corpus(path, source="de").targets == {"de": DE}
    shown = cli(
        "inspect", path, *["--id-column", "videoid", "--id-column", "2", "--id-column", "End"]
    )[1]
    assert "items: 3\nlanguages: en 6, de 3" in shown
    assert '"item": "v_0_9"' in shown


def test_a_break_in_a_translation_memory_is_a_space_and_other_codes_are_nothing(write):
    segment = (
        "Two<ph>&lt;BR /&gt;</ph>barn<ph type='lb'/>owls and a <bpt>&lt;i&gt;</bpt>wood"
        "<ept>&lt;/i&gt;</ept>peck<ph>&amp;shy;</ph>er"
    )
    path = write("a.tmx", f"<tmx><tu><tuv xml:lang='en'><seg>{segment}</seg></tuv></tu></tmx>")
    assert corpus(path).source == ["Two barn owls and a woodpecker"]


@pytest.mark.parametrize("suffix", ["txt", "caption"])
def test_each_line_of_a_sidecar_is_a_caption(suffix, write):
    lines = ["A fox on a road", "fox, road, dusk", "a red fox", EN[0]]
    write("set/fox.jpg", "")
    write("set/fox.json", '{"width": 3}')
    assert corpus(write(f"set/fox.{suffix}", "\r\n\r\n".join(lines)).parent).source == lines


def test_a_folder_may_have_a_json_file_for_each_object(write, init):
    write("objects/README.txt", "Read me.")
    for name, text in zip(("cat", "owls", "9/fox"), EN, strict=True):
        write(f"objects/{name}.json", json.dumps({"title": text, "shows": [{"title": "Spring"}]}))
    found = read_corpus(init("--corpus", "objects", "--column", "title").corpora["own"])
    assert (found.source, found.items) == (EN, ["cat", "owls", "9/fox"])


def test_an_image_folder_may_have_a_table_in_each_split(write):
    write("set/train/metadata.csv", f"file_name,text\n0.jpg,{EN[0]}")
    path = write("set/test/metadata.jsonl", json.dumps({"file_name": "0.jpg", "text": EN[1]}))
    rows = read_captions(path.parents[1]).rows
    assert {(row.split, row.item, row.text) for row in rows} == {
        ("train", "train/0.jpg", EN[0]),
        ("test", "test/0.jpg", EN[1]),
    }


def test_a_storage_servers_own_folders_are_hidden(write):
    for name in ("@eaDir/a.jpg/thumb.jpg", "#Recycle/b.jpg", "x/$RECYCLE.BIN/c.jpg", "#1/d.jpg"):
        write(f"share/{name}", "")
    folder = write("share/a.jpg", "").parent
    assert [path.name for path in visible_files(folder)] == ["a.jpg", "d.jpg"]


@pytest.mark.parametrize(
    "names",
    [
        ("train-0-of-2", "train-1-of-2", "test-0-of-1"),
        ("split=train/0", "split=train/1", "split=later/0"),
    ],
)
def test_shards_of_parquet_have_the_splits_of_their_names(names, write, tmp_path):
    for name, record in zip(names, RECORDS, strict=True):
        write(f"set/data/{name}.parquet", parquet_of([record]))
    assert corpus(tmp_path / "set", split="train").source == EN[:2]


def test_the_other_sheets_are_named_and_can_be_chosen(write, capsys):
    path = write("a.xlsx", workbook(Old=[["text"], [EN[0]]], New=[["text"], *([x] for x in EN)]))
    assert corpus(path).source == EN
    assert "Only the sheet New" in capsys.readouterr().err
    assert corpus(path, column="old!Text").source == corpus(path, column="Old!1").source == EN[:1]
    assert capsys.readouterr().err == ""


def test_a_folder_names_its_languages_in_three_letters(write, init):
    write("text/news.eng.txt", table("", "{en}"))
    write("text/news.deu.txt", table("", "{de}"))
    assert read_corpus(init("--corpus", "text").corpora["own"]).targets == {"en": EN, "de": DE}


@pytest.mark.parametrize("pictures", [True, False])
def test_a_folder_of_sidecars_is_a_corpus_pairs_and_references(pictures, write, init):
    for name, text in zip(("a_fox", "barn_my", "hare.png"), EN, strict=True):
        write(f"set/{name}.txt", text.replace(" a ", "\r\na "))
        write(f"{'set' if pictures else 'media'}/{name.removesuffix('.png')}.png", "")
    if pictures:
        write("set/README.txt", "Read me.")
    media = "set" if pictures else "media"
    assert corpus(write("text.txt", EN[0]).with_name("set")).targets == {"en": EN}
    params = init(
        "--corpus", "text.txt", "--media", media, "--references", "set", "--pairs", media, "set"
    )
    items = list(list_dataset(params.datasets["test"]))
    for entry in (params.references["test-en"], params.pairs["own"].captions("en")):
        assert list(read_references(entry, items).values()) == [[text] for text in EN]


def test_a_file_of_sentences_in_a_folder_is_not_one_caption(write):
    with pytest.raises(UserError, match=r"corpus\.txt has many lines"):
        corpus(write("text/corpus.txt", table("", "{en}")).parent)


def described(path, **columns):
    """The texts of each file in the folder `photos` beside the table."""
    media, path = str(path.with_name("photos")), str(path)
    files = list_dataset(
        DatasetParams(media=media, ids=path, frames=8, lang="en", skip_missing=True, **columns)
    )
    entry = ReferenceParams(dataset="d", path=path, lang="en", **columns)
    return {files[item]: texts for item, texts in read_references(entry, list(files)).items()}


SHOPIFY = f"""Handle,Title,Body (HTML),Vendor,Image Src,Image Alt Text
fox,Fox,<p>{EN[0]}</p>,A&amp;B,{CDN}/fox.jpg?v=17,Front
fox,,,,{CDN}/fox%20back.jpg?v=17,Back
fox,,,,,
owl,Owl,{EN[1]},Zed,{CDN}/owl.jpg?v=3,
hare,Hare,{EN[2]},Zed,,
"""


def test_a_products_text_describes_all_its_pictures(write):
    path = write("shop.csv", SHOPIFY)
    for name in ("fox.jpg", "fox back.jpg", "birds/owl.webp", "other.jpg"):
        write(f"photos/{name}", "")
    assert corpus(path, column=3).source == EN
    assert described(path, column=3) == {
        "fox.jpg": EN[:1],
        "fox back.jpg": EN[:1],
        "birds/owl.webp": EN[1:2],
    }


def test_an_alt_text_describes_its_own_picture_and_has_its_products_facts(write):
    path = write("shop.csv", SHOPIFY)
    for name in ("fox.jpg", "fox back.jpg", "owl.jpg"):
        write(f"photos/{name}", "")
    assert corpus(path, column=6, facts=["Vendor"]).facts == {"Vendor": ["A&B", "A&B"]}
    assert described(path, column=6) == {"fox.jpg": ["Front"], "fox back.jpg": ["Back"]}


@pytest.mark.parametrize(
    "files", [["a0.jpg", "b0.jpg", "b1.jpg"], ["s0.jpg", "s1.jpg"], ["41.png"]]
)
def test_pictures_may_be_named_by_address_or_by_a_shops_own_key(files, write):
    row = '4{n},s{n},{en},"' + CDN + "/a{n}.jpg, " + CDN + '/b{n}.jpg"'
    path = write("shop.csv", table("ID,SKU,Description,Images", row))
    for name in files:
        write(f"photos/{name}", "")
    assert described(path) == {name: [EN[int(Path(name).stem[-1])]] for name in files}


def test_addresses_of_one_name_are_told_apart_by_their_folders(write):
    path = write("a.csv", table("image,caption", CDN + "/p{n}/front.jpg,{en}"))
    media = write("photos/p1/front.jpg", "").parents[1]
    entry = DatasetParams(media=str(media), ids=str(path), frames=8, skip_missing=True)
    assert list_dataset(entry) == {"p1/front": "p1/front.jpg"}
    write("photos/p1/front.jpg", "").rename(media / "front.jpg")
    with pytest.raises(UserError, match="could mean"):
        list_dataset(entry)


def test_each_file_of_a_command_is_told_its_own_option(write, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("odd.csv", table("ref,note,blurb", "{n},checked,{en}"))
    write("clear.csv", table("image,caption", "{n}.jpg,{en}"))
    write("photos/0.jpg", "")
    start = "init p --corpus clear.csv --media photos"
    assert "--references-column blurb" in cli(*f"{start} --references odd.csv".split())[0]
    assert "--pairs-column blurb" in cli(*f"{start} --pairs photos odd.csv".split())[0]
    score = "score --references clear.csv --predictions odd.csv --no-meteor --json"
    assert "--predictions-column blurb" in cli(*score.split())[0]
    named = f"{score} --predictions-column 3 --predictions-id-column ref"
    assert json.loads(cli(*named.split())[1])["Bleu_4"] == 100
    assert (
        cli(*f"{start} --pairs photos odd.csv --pairs-column 3 --pairs-id-column 1".split())[0] == 0
    )


def test_scores_use_one_split_and_a_shops_keys_where_both_files_have_them(write):
    references = write("r.csv", f"sku,alt,split\na,{EN[0]},train\nb,{EN[1]},test\nc,{EN[2]},test")
    by_key, by_line = write("p.csv", "sku,caption\nc,C\nb,B\na,A"), write("p.txt", "B\nC")
    for predictions in (by_key, by_line):
        guesses, found = pair_files(predictions, references, "en", "utf-8", split="test")
        assert {guesses[item]: texts for item, texts in found.items()} == {
            "B": EN[1:2],
            "C": EN[2:],
        }


def test_a_list_of_ids_needs_no_clear_text(write):
    path = write("facts.csv", table("brand,image,colour", "Acme,{n}.jpg,red"))
    rows = read_captions(path, choice=Choice(), needs_text=False).rows
    assert [row.item for row in rows] == ["0.jpg", "1.jpg", "2.jpg"]


def test_init_says_what_it_read_and_what_is_cached(write, siglip, tmp_path, monkeypatch, capsys):
    from multicap.cli.main import main

    monkeypatch.chdir(tmp_path)
    write("a.csv", table("title,caption,caption_de,split", "Print,<p>{en}</p>,{de},test"))
    write("photos/notes.psd", "")
    for n in range(2):
        tiny.picture(n).save(f"photos/{n}.png")
    backbone = load_backbone(str(siglip))
    embed_sentences(backbone, {EN[0]: EN[0]})
    list(embed_files(backbone, [Path("photos/0.png")], 8))
    capsys.readouterr()
    with pytest.raises(SystemExit):
        main(["init", "p", "--corpus", "a.csv", "--media", "photos", "--backbone", str(siglip)])
    printed = " ".join(capsys.readouterr().err.split())
    assert printed.count("warning:") == 1
    for part in (
        "Corpus a.csv; column caption, caption_de Sentences 3 en, 3 de",
        f'"{EN[0]}" = "{DE[0]}" "{EN[1]}" = "{DE[1]}"',
        "photos: 2 pictures. Passed over for their type: 1 (.psd 1).",
        "Cached 1 of 3 distinct sentences, 1 of 2 files",
        "about 3 minutes on two CPU cores",
    ):
        assert part in printed
