"""Facts, words that must and must not stand, lengths, corrections and doubt."""

import json
import os
import random
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
from learning import train_from_text
from test_plus import DECODING, PLUS, TRAINING, feature, features, picture
from torch.nn import functional as F

from multicap import (
    Captioner,
    Correction,
    Corrections,
    Unmet,
    UserError,
    read_corrections,
    read_facts,
)
from multicap.captioning.alternatives import different
from multicap.captioning.request import Request
from multicap.captioning.steps import Steps
from multicap.encoding.backbone import unit_vectors
from multicap.encoding.neighbours import find_neighbours
from multicap.encoding.pairs import Pairs
from multicap.hardware import detect_hardware
from multicap.methods.interface import Precedents
from multicap.methods.plus.bank import Bank
from multicap.methods.plus.confidence import calibrate
from multicap.models.model import load_model, save_model
from multicap.settings import Architecture, Training
from multicap.text.facts import learn_facts
from multicap.text.segment import SLOTS
from multicap.text.slots import fill
from multicap.text.vocabulary import build_vocabulary
from multicap.training.checkpoint import Checkpoint
from multicap.training.from_pairs import train_from_pairs
from multicap.training.from_text import TextData

RELEASED = Path(__file__).with_name("released")
ARTISTS = ["Monet", "Van Gogh", "Hokusai"]
DOG = picture("red", "dog", "park")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Each sentence names an artist, whose cell is sometimes blank. It went through its folder."""
    root, rows = tmp_path_factory.mktemp("facts"), list(product(tiny.PAIRS, ARTISTS))
    targets = {
        "en": [f"{en[:-1]}, by {artist}." for (en, _), artist in rows],
        "zh": [f"{artist}的{zh[2:]}" for (_, zh), artist in rows],
    }
    cells = {"artist": [artist if row % 7 else "" for row, (_, artist) in enumerate(rows)]}
    vectors = torch.stack([feature(*en.strip(".").split()) for (en, _), _ in rows])
    captions, none = features(targets["en"], vectors), features([], np.zeros((0, 0)))
    vocabulary = build_vocabulary("learnt", targets, ["en", "zh"], cells)
    data = TextData("en", targets["en"], targets, vocabulary, captions, none, cells=cells)
    shape = Architecture(layers=1, width=48, heads=2, feedforward=64, dropout=0.0)
    training, checkpoint = TRAINING.but({"epochs": 12}), Checkpoint(root / "checkpoint", "facts")
    nearest = find_neighbours(captions.vectors, 3)
    trained, _ = train_from_text(data, nearest, PLUS, shape, training, DECODING, checkpoint)
    save_model(trained, root / "model")
    return load_model(root / "model")


def predict(model, lang="en", item=DOG, precedents=None, **request):
    steps, known = Steps(model, detect_hardware()), precedents and {lang: precedents}
    return steps.predict([item], lang, [Request(**request)], known)[0]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "stored"))
    monkeypatch.setenv("MULTICAP_CACHE", str(Path("cache").resolve()))
    return lambda name="plus": Captioner.load(f"models/{name}", backbone="backbone")


@pytest.mark.parametrize(
    ("lang", "artist", "expected"),
    [
        ("en", "Monet", "A red dog stands in the park, by Monet."),
        ("en", "Éva O'Neil & 齐白石 .", "A red dog stands in the park, by Éva O'Neil & 齐白石 .."),
        ("en", None, "A red dog stands in the park."),
        ("zh", "齐白石", "齐白石的红色的狗站在公园里。"),
        ("zh", None, "红色的狗站在公园里。"),
    ],
)
def test_a_fact_stands_as_written_and_is_never_guessed(model, lang, artist, expected):
    found = predict(model, lang, facts={"artist": artist} if artist else {}, alternatives=3)
    assert found.caption == expected
    for caption in [*(candidate.caption for candidate in found.candidates), *found.alternatives]:
        assert [name for name in {*ARTISTS, artist} if name and name in caption] == [artist][
            : bool(artist)
        ]
    assert any(name in found.nearest[0] for name in [*ARTISTS, "[artist]"])


def test_templates_hide_inflected_values_and_those_of_blank_cells():
    rows = [(f"{b} Men Blue Denim Shirt", b, "Men") for b in ("Puma", "Lee") for _ in range(6)]
    rows += [
        ("PUMA Men's Cap", "Puma", "Men"),
        ("Denim Mens Cap", "Denim", "Men"),  # elsewhere a plain word
        ("Lee Women Cap", "", "Women"),
        ("Revlon Blue Cap", "", ""),  # in no cell at all
    ]
    texts, brands, genders = map(list, zip(*rows, strict=True))
    cells = {"brand": brands, "gender": genders}
    found = learn_facts({"en": texts}, cells).templates(texts, "en", cells)
    assert [text.replace(SLOTS[0], "B").replace(SLOTS[1], "G") for text in found[-5:]] == [
        *("B G Blue Denim Shirt", "B G's Cap", "B G Cap", "B G Cap", "B Blue Cap")
    ]
    with pytest.raises(UserError, match="No sentence holds its own value of the fact 'sku'"):
        learn_facts({"en": texts}, {"sku": [str(row) for row in range(len(texts))]})


@pytest.mark.parametrize(
    ("lang", "sentence", "value", "without"),
    [
        ("en", "A boat in the {} at night.", "Bay", "A boat at night."),
        ("en", "{}'s portrait of a man.", "Monet", "Portrait of a man."),
        ("en", "A harbour ({}), oil on canvas", "1890", "A harbour, oil on canvas"),
        ("en", "A harbour, {}, 1890.", "Oslo", "A harbour, 1890."),
        ("en", "A {} owl with wings.", "brown", "An owl with wings."),
        ("de", "Ein Boot in {} bei Nacht.", "Kiel", "Ein Boot bei Nacht."),
        ("hi", "एक कुत्ता {} में दौड़ता है।", "दिल्ली", "एक कुत्ता दौड़ता है।"),
        ("ko", "개가 {}에서 달린다.", "서울", "개가 달린다."),
    ],
)
def test_an_empty_slot_takes_the_words_that_need_it(lang, sentence, value, without):
    text, cells = sentence.format(value), {"fact": [value]}
    facts = learn_facts({lang: [text]}, cells)
    (template,) = facts.templates([text], lang, cells)
    assert fill(template, {}, facts, lang) == without
    assert fill(template, {SLOTS[0]: value}, facts, lang) == text


@pytest.mark.parametrize("name", ["plus", "paper", "nic"])
def test_a_request_is_met_or_refused_and_never_broken(stored, name):
    captioner, choose, met = stored(name), random.Random(name), 0
    (item,) = captioner.embed("media/0.png")
    words = {
        "en": [*tiny.COLOURS, *tiny.ANIMALS, "Zürich"],
        "zh": ["狗", "猫", "红色", "公园", "斑"],
    }
    for lang in captioner.languages * 4:
        must, never = choose.sample(words[lang], 2)
        most = choose.choice([None, 40])
        (found,) = captioner.caption(item, lang, must=must, never=[never], max_chars=most)
        if not isinstance(found, Unmet):
            met += 1
            assert must in found.caption
            assert never not in found.caption
            assert len(found.caption) <= (most or 999)
    assert met >= 3 * len(captioner.languages)


def test_an_impossible_request_is_an_error_for_that_item(model, stored):
    assert "never 'Monet'" in predict(model, facts={"artist": "Monet"}, never=["monet"]).error
    good, bad = Steps(model, detect_hardware()).predict(
        [DOG, DOG], "en", [Request(), Request(max_chars=4)]
    )
    assert good.caption
    assert bad.error.endswith("no whole caption of at most 4 characters")
    for options in ({"min_chars": 9, "max_chars": 8}, {"facts": {"a": "b"}}, {"must": [1]}):
        with pytest.raises(UserError):
            stored().stream("media/0.png", **options)


def test_a_limit_gives_another_whole_caption_and_never_a_cut_one(model, stored):
    horse = picture("green", "horse", "garden")
    assert predict(model, item=horse).caption == "A green horse stands in the garden."
    short = predict(model, item=horse, max_chars=33).caption
    assert len(short) <= 33
    assert short in dict(tiny.PAIRS)
    long = predict(model, min_chars=31).caption
    assert len(long) >= 31
    assert long in dict(tiny.PAIRS)


def test_the_token_limit_drops_the_beams_that_it_cuts(stored):
    plus = load_model(Path("models/plus"))
    (item,) = stored().embed("media/0.png")
    limit = {"max_length": {"default": plus.decoding.limit("en") - 1}}
    found = predict(replace(plus, decoding=plus.decoding.but(limit)), item=item.vectors)
    words = {word for sentence in dict(tiny.PAIRS) for word in sentence.strip(".").split()}
    assert all(set(c.caption.strip(".").split()) <= words for c in found.candidates)


def test_a_correction_beats_every_option_under_any_name(stored, write, cli):
    text = '=Our  "Rex", the dog'
    table = write("stored/fixed.csv", f"Image;Caption\n0;first\n\nmedia/0.png;'{text}\n1.png;\n")
    shutil.copy("media/0.png", "renamed.png")
    options = "--model models/plus --backbone backbone --json --max-chars 3 --corrections"
    _, printed = cli("caption", "renamed.png", "media/1.png", *options.split(), table)
    fixed, other = map(json.loads, printed.splitlines())
    assert (fixed["caption"], fixed["corrected"], fixed["certainty"]) == (text, True, 1)
    assert "at most 3 characters" in other["error"]

    corrections = read_corrections(table, ["media"])
    Path("media/1.png").replace("media/0.png")  # another picture under the corrected one's name
    for name in ("plus", "paper"):
        found = stored(name).caption(["renamed.png", "media/0.png"], corrections=corrections)
        assert [result.corrected for result in found] == [True, False]
    assert not stored().caption("renamed.png", "zh", corrections=corrections)[0].corrected
    withdrawn = corrections.extended(Correction("gone.png", "", hash=corrections.rows[0].hash))
    assert not stored().caption("renamed.png", corrections=withdrawn)[0].corrected
    assert (
        stored()
        .caption("renamed.png", corrections=Corrections([Correction("renamed", "x")]))[0]
        .corrected
    )


def test_a_product_that_shares_a_photograph_keeps_its_own_facts(stored):
    captioner = Captioner.load("0.2.0/models/text-only", backbone="backbone")
    shutil.copy("media/0.png", "twin.png")
    said = "Acme black cat stands in the street"
    Path("fixed.csv").write_text(f"image,caption\nmedia/0.png,{said}\n")
    corrections = read_corrections("fixed.csv")

    def caption(path, brand):
        (found,) = captioner.caption(path, facts={"brand": brand}, corrections=corrections)
        return found.caption, found.corrected

    assert caption("twin.png", "Zeta") == (said.replace("Acme", "Zeta"), False)
    assert caption("twin.png", "Acme") == caption("media/0.png", "Zeta") == (said, True)


def test_a_correction_teaches_its_new_word_and_never_its_own_brand(stored):
    captioner = Captioner.load("0.2.0/models/text-only", backbone="backbone")
    shutil.copy("media/0.png", "twin.png")
    Path("fixed.csv").write_text("image,caption\nmedia/0.png,black ocelot by Novo\n")
    Path("facts.csv").write_text("image,brand\nmedia/0.png,Novo\ntwin.png,Zeta\n")
    facts = read_facts("facts.csv", captioner.facts, ["media/0.png", "twin.png"])
    (found,) = captioner.caption("twin.png", facts=facts, corrections=read_corrections("fixed.csv"))
    assert found.caption == "black ocelot by Zeta"


def test_a_projects_scorer_reads_the_picture_and_the_backbone(stored, write):
    folder = shutil.copytree("models/paper", Path("shop/data/models/paper"))
    config = json.loads((folder / "config.json").read_bytes())
    config["decoding"]["rerank"] = {"match": 2.0}
    (folder / "config.json").write_text(json.dumps(config))
    write(
        "stored/shop/pipeline/methods/rerankers/match.py",
        "def scores(candidates, condition):\n"
        "    return condition.embed([c.caption for c in candidates]) @ condition.picture\n",
    )
    captioner = Captioner.load(folder, backbone="backbone")
    (item,) = captioner.embed("media/0.png")
    (found,) = captioner.candidates(item)
    texts = unit_vectors(captioner._backbone.encode_text([c.caption for c in found]))
    expected = 2 * texts.astype(float) @ item.vectors[0]
    assert [c.scores["match"] for c in found] == pytest.approx(expected, abs=2e-3)

    # Elsewhere the model has no project, though the current folder is one.
    os.chdir("shop")
    copied = Captioner.load(shutil.copytree("data/models/paper", "copy"), backbone="../backbone")
    with pytest.raises(UserError, match=r"needs pipeline/methods/rerankers/match\.py"):
        copied.caption(item)


def test_a_correction_reaches_similar_pictures_only(model):
    dog, similar = picture("red", "dog"), picture("red", "dog") + 0.2 * picture("unheard-of")
    for place in tiny.PLACES:
        said = f"A red dog stands in the {place}, by {SLOTS[0]}."
        precedents = Precedents(torch.from_numpy(dog), [said])
        assert place in predict(model, item=similar, precedents=precedents).caption
    cat = picture("red", "cat", "garden")
    assert (
        predict(model, item=cat, precedents=precedents).caption == predict(model, item=cat).caption
    )


def test_a_model_keeps_its_pairs_and_learns_no_value(model, tmp_path):
    said = "A black horse stands in the street, by Hokusai."
    pairs = Pairs(features(["a"], DOG), {"en": [[said]]})
    training = Training(epochs=0, batch_size=1, learning_rate=1e-5)
    checkpoint = Checkpoint(tmp_path / "checkpoint", "tuned")
    tuned, _ = train_from_pairs(
        pairs, None, model.vocabulary, model, training, DECODING, checkpoint
    )
    save_model(tuned, tmp_path / "tuned")
    found = predict(load_model(tmp_path / "tuned"), facts={"artist": "Goya"})
    assert found.caption == said.replace("Hokusai", "Goya")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,caption,status\na.jpg,x,rejected\n", "line 2: The status 'rejected'"),
        ("image,caption,hash\na.jpg,x,12\n", "line 2: The hash"),
        ("image,title\na.jpg,x\n", "has no column 'caption'"),
    ],
)
def test_a_faulty_table_of_corrections_is_refused(write, content, message):
    with pytest.raises(UserError, match=message):
        read_corrections(write("fixed.csv", content))


def test_a_table_of_facts_says_what_it_lacks(write, capsys):
    files, columns = ["shop/7.jpg", "shop/8.jpg", "shop/9.jpg"], ["brand", "gender"]
    path = write(
        "facts.csv", "Size;Article;BRAND;Gender\n8;007; Puma ;Men\n8;8;;Men\n8;55;Lee;Men\n"
    )
    table = read_facts(path, columns, files)
    assert [*map(table.of, files)] == [{"brand": "Puma", "gender": "Men"}, {"gender": "Men"}, {}]
    table.check()
    warnings = capsys.readouterr().err
    for part in (
        "no row for 1 of the pictures: shop/9.jpg",
        "brand is blank for 1",
    ):
        assert part in warnings
    for content, message in [
        ("image,brnd,gender\n7.jpg,Puma,Men\n", "has no column 'brand'"),
        ("image,brand,gender\n1.jpg,Puma,Men\n", "no row for any of the pictures"),
        ("image,brand,gender\n7.jpg,Puma,Men\n7.jpg,Lee,Men\n", "'Puma' in line 2 and 'Lee'"),
    ]:
        with pytest.raises(UserError, match=message):
            read_facts(write("bad.csv", content), columns, files).check()


def test_alternatives_differ_and_leave_the_caption_alone(stored):
    others = ["Puma Men's Black Tshirts", "Puma Men Grey T-shirt", "Puma Men Grey Tshirt"]
    assert different("Puma Men Black T-shirt", others, 3, "en") == others[1:2]
    (plain,), (more,) = (stored("paper").caption("media/0.png", alternatives=n) for n in (0, 4))
    assert replace(more, alternatives=[]) == plain
    assert len({plain.caption, *more.alternatives}) == 5


def test_a_picture_between_two_captions_is_less_certain(model):
    between = picture("red", "green", "blue", "black", "dog", "park")
    clear, unclear = (predict(model, item=item) for item in (DOG, between))
    assert unclear.certainty < 0.5
    assert clear.certainty > 0.9
    assert (clear.doubtful_words, unclear.doubtful_words[0]) == ([], unclear.caption.split()[1])


def test_add_refuses_corrections_whose_pictures_are_not_found(init, cli, write, siglip):
    init("--corpus", write("text.txt", "\n".join(dict(tiny.PAIRS))), "--backbone", siglip)
    lost = write("lost.csv", "image,caption\nnone.png,x\n")
    assert "names no picture that was found" in cli("add", "--corrections", lost)[0]


def test_confidence_is_calibrated_for_sentences_that_lie_close_together():
    """As Chinese ones do: a share of their small contrast would let any picture pass."""
    torch.manual_seed(0)
    topics, shared = torch.randn(20, 256), 6 * torch.randn(256)
    vectors = F.normalize(shared + topics.repeat(20, 1) + torch.randn(400, 256), dim=-1)
    bank = Bank(vectors)
    calibration = calibrate(bank, "another backbone", typical=1.0)
    known, unknown = (
        calibration.confidences(bank.scan(pictures[:, None], 1.0)[1])
        for pictures in (topics + 0.5 * torch.randn(20, 256), torch.randn(20, 256))
    )
    assert np.median(unknown) < 0.1
    assert np.median(known) > 0.9
    assert max(unknown) < 0.5 < min(known)  # every stranger gets the warning, and no other
