"""Claims and their vote: what is said, how certain it is, and what known pictures teach."""

import random
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
import torch
from learning import train_from_text
from test_plus import DECODING, PLUS, TRAINING, features
from torch.nn import functional as F

from multicap.captioning.request import Request
from multicap.captioning.steps import Steps
from multicap.encoding.neighbours import find_neighbours
from multicap.encoding.pairs import Pairs
from multicap.hardware import detect_hardware
from multicap.methods.interface import Precedents
from multicap.models.model import load_model, save_model
from multicap.project.learning import decoding_for
from multicap.settings import Architecture
from multicap.text.claims import ClaimReader, words_of
from multicap.text.row import Columns, Value
from multicap.text.segment import SLOTS
from multicap.text.vocabulary import build_vocabulary
from multicap.text.vote import PAIR_GAIN, WORD_SHARE, Votes
from multicap.training.checkpoint import Checkpoint
from multicap.training.from_pairs import train_from_pairs
from multicap.training.from_text import TextData

ENGLISH = ClaimReader("en", {"a", "and", "with", "that", "are"})
COLOURS, THINGS = ["Grey", "Orange", "Blue", "Red"], ["Sofa", "Chair", "Lamp", "Pillow"]
AXES = [*COLOURS, *THINGS, "Mattress", "Oslo", "picture", *range(40)]


def vote(weights, panel=1, reader=ENGLISH, **more):
    """It judges a caption. Another picture of the batch has the opposite vote."""
    shares = [*weights.values()]
    votes = Votes(reader, [[*weights]] * 2, torch.tensor([*shares[::-1], *shares]), **more)
    return lambda caption, given="": votes.judge(1, caption, panel, given)


def vector(**meanings):
    """A backbone that understands. A thing counts for more than its colour, as in real ones."""
    sizes = [meanings.get(str(axis), 0) * (0.6 if axis in COLOURS else 1) for axis in AXES]
    return F.normalize(torch.tensor(sizes), dim=0)


def photo(*words, **more):
    return vector(**dict.fromkeys(words, 1.0), picture=1.5, **more)[None].numpy()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """It sells each thing in each colour, but no orange sofa. No title states its series."""
    root = tmp_path_factory.mktemp("shop")
    rows = [x for x in product(["Acme", "Zeta"], COLOURS, THINGS) if x[1:] != ("Orange", "Sofa")]
    titles = [" ".join(row) for row in rows]
    titles[2] += "s"
    series = ["night" if thing == "Lamp" else "day" for _, _, thing in rows]
    cells = {"brand": [row[0] for row in rows], "series": series}
    vectors = torch.stack([vector(**dict.fromkeys(row[1:], 1.0)) for row in rows])
    captions = features(titles, vectors)
    nouns = [*THINGS, "Mattress"]
    everyday = features([*map(str.lower, nouns)], [vector(**{noun: 1.0}) for noun in nouns])
    vocabulary = build_vocabulary("learnt", {"en": titles}, ["en"], cells)
    data = TextData("en", titles, {"en": titles}, vocabulary, captions, everyday, cells=cells)
    rooms = {"Sofa": "Seats > Sofas", "Chair": "Seats > Chairs", "Lamp": "Light", "Pillow": "Bed"}
    predicted = {
        "colour": [[colour.upper() if n == 1 else colour] for n, (_, colour, _) in enumerate(rows)],
        "type": [[rooms[thing]] for _, _, thing in rows],
        "tags": [["home", "soft"] if x in ("Sofa", "Pillow") else ["home"] for _, _, x in rows],
    }
    data = replace(data, columns=Columns(predicted, "tags", ["Things > Lamps", "Zebra"]))
    shape = Architecture(layers=1, width=32, heads=2, feedforward=32, dropout=0.0)
    decoding = DECODING.but(decoding_for(titles, "en"))
    nearest, checkpoint = find_neighbours(captions.vectors, 2), Checkpoint(root / "run", "shop")
    model, _ = train_from_text(data, nearest, PLUS, shape, TRAINING, decoding, checkpoint)
    save_model(model, root / "model")
    return load_model(root / "model")


def caption(model, item, corrections=None, alternatives=0, row=None, **facts):
    request = Request({"brand": "Novo"} | facts, alternatives=alternatives, row=row or {})
    known = corrections and {"en": corrections}
    return Steps(model, detect_hardware()).predict([item], "en", [request], known)[0]


@pytest.mark.parametrize("seed", range(10))
def test_gains_are_the_plain_sums(seed):
    pick = random.Random(seed)
    voters = [" ".join(pick.choices("aabcdef", k=pick.randint(0, 7))) for _ in range(12)]
    weights = np.random.default_rng(seed).dirichlet([1] * 12, size=2)  # of two pictures

    def supported(text):
        """Its words, those within three of each other, and a lone one with the one before it."""
        said = [(place, word) for place, word in enumerate(text.split()) if word != "a"]
        alone = [x for x in said if all(abs(x[0] - place) != 1 for place, _ in said)]
        near = {(a, b) for i, a in said for j, b in said if 0 < j - i <= 3}
        return {*text.split(), *near, *((b[1], a[1]) for a, b in pairwise(said) if b in alone)}

    def gain(text, votes):
        def probability(claim):
            return 1 - (1 - min(votes @ [claim in supported(x) for x in voters], 1)) ** 3

        words = [probability(word) - 1 + (1 - WORD_SHARE) ** 3 for word in {*text.split()} - {"a"}]
        pairs = {pair for pair in pairwise(text.split()) if "a" not in pair and pair[0] != pair[1]}
        return sum(words) + PAIR_GAIN * sum(probability(pair) - 0.6 for pair in pairs)

    texts = [[*voters[:4], "b z c"], voters[4:]]
    found = Votes(ENGLISH, [voters] * 2, torch.tensor(weights).flatten()).gains(texts, 3, 0.6)
    for own, votes, gains in zip(texts, weights, found, strict=True):
        assert gains == pytest.approx([gain(text, votes) for text in own], abs=1e-6)


def test_certainty_is_the_probability_of_no_wrong_claim():
    judge = vote({"Blue T-shirts": 0.8, "Red Tshirt": 0.2})
    assert judge("Blue T-shirt") == (pytest.approx(0.8), set())
    assert judge("a Red T-shirt") == (pytest.approx(0.2), {"red"})
    assert judge("Red T-shirt", given="red")[0] == pytest.approx(1)
    assert judge(f"{SLOTS[0]}'s Blue T-shirt")[0] == pytest.approx(0.8)
    assert judge("Blue Cap")[0] == 0


def test_a_claim_that_the_whole_corpus_makes_needs_more_votes():
    corpus = Votes.equal(ENGLISH, [["white belly"] * 5 + ["black belly"] * 4 + ["blue belly"]])
    votes = {"black belly": 0.7, "white belly": 0.3}
    crow = vote(votes, 3, corpus=corpus, blind=torch.tensor([0, 0.8]))
    assert crow("white belly")[0] == pytest.approx(1 - (1 - 0.3 / 4) ** 3)
    assert crow("black belly")[0] == pytest.approx(1 - 0.3**3)


@pytest.mark.parametrize("form", ["a bird with a {} belly", "Belly that are {}"])
def test_true_words_in_a_false_pair_are_doubtful(form):
    judge = vote({"a bird with a yellow belly and a black crown": 1.0}, panel=8)
    assert judge(form.format("yellow")) == (1, set())
    certainty, stems = judge(form.format("black"))
    assert (certainty, words_of("A bird, Black Belly.", stems, ENGLISH)) == (0, ["Black", "Belly"])


def test_doubtful_words_are_found_in_a_script_without_spaces():
    reader = ClaimReader("zh", {"的"})
    stems = vote({"一只黑色的狗": 1.0}, reader=reader)("一只红色的狗")[1]
    assert words_of("一只红色的狗", stems, reader) == ["红色"]


def test_a_clear_picture_is_certain_and_an_unclear_colour_is_marked(shop):
    clear = caption(shop, photo("Blue", "Chair"))
    unclear = caption(shop, photo("Chair", *COLOURS))
    assert (clear.caption, clear.doubtful_words) == ("Novo Blue Chair", [])
    assert clear.certainty > 0.9
    assert unclear.doubtful_words == unclear.caption.split()[1:2]
    assert unclear.certainty < 0.6


def test_a_title_takes_the_corpus_usual_form_of_a_word(shop):
    assert caption(shop, photo("Grey", "Lamp"), brand="Acme").caption == "Acme Grey Lamp"


def test_a_small_catalogue_combines_a_colour_with_another_titles_thing(shop):
    assert caption(shop, photo("Orange", "Sofa")).caption == "Novo Orange Sofa"


def test_a_column_that_no_title_states_still_steers(shop):
    between = photo("Red", "Lamp", "Pillow")
    assert caption(shop, between, series="night").caption == "Novo Red Lamp"
    assert caption(shop, between, series="day").caption == "Novo Red Pillow"


def test_a_new_thing_is_uncertain_and_its_noun_is_offered(shop):
    new = caption(shop, photo("Blue", "Mattress", Sofa=0.6), alternatives=2)
    assert (new.caption, new.alternatives[0]) == ("Novo Blue Sofa", "Novo Blue Mattress")
    assert new.new == ["Novo Blue Mattress"]
    assert new.certainty < 0.5
    assert caption(shop, photo("Blue", "Sofa"), alternatives=2).new == []


@pytest.mark.parametrize("typed", [f"{SLOTS[0]} Red Floor Light", "Red Floor Light"])
def test_corrections_teach_new_words_to_like_pictures_only(shop, typed):
    *five, sixth = (photo("Red", "Lamp", **{str(n): 0.5}) for n in range(6))
    corrections = Precedents(torch.from_numpy(np.concatenate(five)), [typed] * 5)
    assert caption(shop, sixth, corrections).caption == "Novo Red Floor Light"
    wary_of_pairs = replace(shop, decoding=shop.decoding.but({"even": 0.99}))
    assert caption(wary_of_pairs, sixth, corrections).caption == "Novo Red Floor Light"
    assert caption(shop, photo("Red", "Pillow"), corrections).caption == "Novo Red Pillow"


def test_a_model_measures_itself_on_products_that_it_is_kept_from(shop, tmp_path):
    """Each product has two photographs, and a name of its own that no other picture shows."""
    products = list(product(COLOURS, THINGS, range(6)))
    titles = [f"Acme {c} {thing} Nr{n}" for n, (c, thing, _) in enumerate(products)] * 2
    shots = [photo(c, thing, **{str(n % 40): 0.6}) for n, (c, thing, _) in enumerate(products)] * 2
    pairs = Pairs(features([*range(192)], np.concatenate(shots)), {"en": [[t] for t in titles]})
    training, checkpoint = TRAINING.but({"epochs": 0}), Checkpoint(tmp_path / "run", "pairs")
    vocabulary = shop.vocabulary.extended({"en": shop.vocabulary.facts.templates(titles, "en")})
    tuned, _ = train_from_pairs(pairs, None, vocabulary, shop, training, shop.decoding, checkpoint)
    save_model(tuned, tmp_path / "tuned")
    tuned = load_model(tmp_path / "tuned")
    assert "captioned 24 old pictures" in tuned.verdict
    assert tuned.verdict in (tmp_path / "tuned/README.md").read_text("utf-8")
    assert tuned.decoding.panel
    # Pictures would teach only other products' names here, so the sentences keep the vote.
    assert tuned.decoding.even > shop.decoding.even
    assert len(tuned.method.memory.pairs["en"].captions) == 192
    assert caption(tuned, shots[0]).caption == "Novo Grey Sofa Nr0"


def test_a_row_is_filled_from_the_catalogues_own_values(shop):
    lamp, sofa = caption(shop, photo("Grey", "Lamp")), caption(shop, photo("Red", "Sofa"))
    assert {name: x.value for name, x in lamp.columns.items()} == {
        "colour": "Grey",
        "type": "Light",
    }
    assert lamp.columns["colour"].certainty > 0.9
    assert sorted(lamp.columns["colour"].alternatives) == ["Blue", "Orange", "Red"]  # no `GREY`
    assert {keyword.value for keyword in lamp.keywords} == {"home", "Things > Lamps"}
    assert {keyword.value for keyword in sofa.keywords} == {"home", "soft"}


def test_a_path_falls_back_to_the_parent_that_is_certain(shop):
    assert caption(shop, photo("Red", "Sofa")).columns["type"].value == "Seats > Sofas"
    seat = caption(shop, photo("Red", "Sofa", "Chair")).columns["type"]
    assert (seat.value, sorted(seat.alternatives[:2])) == (
        "Seats",
        ["Seats > Chairs", "Seats > Sofas"],
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_title_and_the_colour_agree(shop, seed):
    shades = np.random.default_rng(seed).uniform(0.8, 1, len(COLOURS)).tolist()
    found = caption(shop, photo("Chair", **dict(zip(COLOURS, shades, strict=True))))
    assert found.caption == f"Novo {found.columns['colour'].value} Chair"


def test_a_given_value_is_kept_and_steers_the_title(shop):
    found = caption(shop, photo("Chair", Red=1.0, Blue=0.7), row={"colour": ["blue"]})
    assert (found.caption, found.columns["colour"]) == ("Novo Blue Chair", Value("blue", 1.0))


def test_a_correction_teaches_a_value(shop):
    *five, sixth = (photo("Red", "Lamp", **{str(n): 0.3}) for n in range(6))
    said, rows = [f"{SLOTS[0]} Red Lamp"] * 5, [{"type": ["BED"]}] * 5
    corrections = Precedents(torch.from_numpy(np.concatenate(five)), said, rows)
    assert caption(shop, sixth, corrections).columns["type"].value == "Bed"
