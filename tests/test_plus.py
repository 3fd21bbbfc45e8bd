"""The parts of `plus`, each against a plain version, and the whole on small corpora."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import tiny
import torch
from learning import outcomes, train_from_text
from learning import predict as run
from pycocoevalcap.cider.cider_scorer import CiderScorer
from torch.nn import functional as F
from workspace import Workspace

from multicap import Captioner, UserError
from multicap.captioning.generate import Generated
from multicap.captioning.request import Request, Rules
from multicap.captioning.steps import Steps
from multicap.encoding.features import Features, Provenance
from multicap.encoding.index import compress
from multicap.encoding.neighbours import find_neighbours
from multicap.encoding.pairs import Pairs
from multicap.hardware import detect_hardware
from multicap.methods.interface import Candidate, Known
from multicap.methods.plus import Plus
from multicap.methods.plus.bank import Bank
from multicap.methods.plus.consensus import Consensus
from multicap.methods.plus.recall import recall_batch, with_votes
from multicap.methods.plus.remember import remember
from multicap.models.model import load_model, save_model
from multicap.params import load_params
from multicap.project.params_file import STARTER
from multicap.settings import Architecture, Decoding, Training
from multicap.text.vocabulary import build_vocabulary
from multicap.training.checkpoint import Checkpoint
from multicap.training.from_pairs import train_from_pairs
from multicap.training.from_text import TextData
from multicap.training.lengths import corpus_limits

SHIPPED = load_params(STARTER)
PLUS, DECODING = SHIPPED.methods["plus"], SHIPPED.decoding
TRAINING = Training(epochs=30, batch_size=16, learning_rate=0.01, schedule="linear")
TARGETS = dict(zip(("en", "zh"), map(list, zip(*tiny.PAIRS, strict=True)), strict=True))
MEANINGS = [*tiny.COLOURS, *tiny.ANIMALS, *tiny.PLACES, "unheard-of", "a picture"]


def feature(*words):
    """A backbone that understands: one coordinate for each meaning."""
    return F.normalize(torch.tensor([float(meaning in words) for meaning in MEANINGS]), dim=0)


def picture(*words):
    """Off the sentences' subspace, as a real picture's feature is. [1, d]"""
    return feature(*words, "a picture")[None].numpy()


SENTENCES = torch.stack([feature(*text.strip(".").split()) for text in TARGETS["en"]])
BANK = Bank(SENTENCES)


def features(ids, vectors):
    counts, backbone = np.ones(len(ids), int), Provenance("words", None, "words")
    return Features(backbone, "", ids, ids, counts, np.asarray(vectors, np.float16))


def choose(model, captions, voters, weights, **decoding):
    """The scored captions, best first, for a picture of a red dog."""
    seen = feature("red", "dog")
    steps = Steps(model.with_decoding(decoding, "test"), detect_hardware())
    (recalled,) = steps.condition([seen[None].numpy()], "en", Known())
    batch = with_votes([replace(recalled, voters=voters, weights=np.array(weights))])
    drafts = Generated([Candidate(caption, 0.0) for caption in captions], [])
    return steps.choose([drafts], batch, [Rules(Request(), model.vocabulary, "en", 1)])[0]


@pytest.fixture(scope="module", params=["exact", "compressed"])
def folder(tmp_path_factory, request):
    root, captions = tmp_path_factory.mktemp("plus"), features(TARGETS["en"], SENTENCES)
    index = compress(captions.vectors) if request.param == "compressed" else None
    vocabulary = build_vocabulary("learnt", TARGETS, ["en", "zh"])
    neighbours, concepts = (
        find_neighbours(captions.vectors, PLUS.neighbours),
        features([], np.zeros((0, 0))),
    )
    data = TextData("en", TARGETS["en"], TARGETS, vocabulary, captions, concepts)
    shape = Architecture(layers=1, width=48, heads=2, feedforward=64, dropout=0.0)
    checkpoint = Checkpoint(root / "checkpoint", "plus")
    model, _ = train_from_text(data, neighbours, PLUS, shape, TRAINING, DECODING, checkpoint, index)
    save_model(model, root / "model")
    return root / "model"


@pytest.fixture
def model(folder):
    return load_model(folder)


@pytest.mark.parametrize("seed", range(8))
def test_agreement_is_pycocoevalcaps_cider(seed):
    choose = random.Random(seed)
    corpus = [" ".join(choose.choices("abcdefg", k=choose.randint(1, 14))) for _ in range(12)]
    candidates = [[*corpus[:2], "a b c z", "g"], [], corpus[5:7]]  # of three pictures
    voters = [range(12), range(2), range(4, 9)]
    weights = [np.random.default_rng(seed).dirichlet([1] * len(own)) for own in voters]
    texts, flat = [[corpus[row] for row in own] for own in voters], np.concatenate(weights)
    found = Consensus(corpus).agreement(candidates, texts, torch.tensor(flat).float())

    def cider(candidate):
        scorer = CiderScorer()
        for reference in [*corpus, "unrelated"]:  # Consensus counts one more sentence than it has
            scorer += (candidate, [reference])
        return scorer.compute_score()[1] / 10

    for own, rows, votes, scores in zip(candidates, voters, weights, found, strict=True):
        assert scores == pytest.approx([cider(text)[rows] @ votes for text in own], abs=1e-5)


def test_a_caption_without_words_agrees_with_nothing():
    assert Consensus(["a dog"]).agreement([[""]], [["a dog", ""]], torch.ones(2)) == [[0]]


def test_projection_goes_from_the_nearest_sentence_to_the_mean_of_all():
    frames = torch.from_numpy(picture("red", "dog", "park"))[None]
    torch.testing.assert_close(BANK.scan(frames, 1e-3)[0][0, 0], SENTENCES[0])
    mean = F.normalize(SENTENCES.mean(dim=0), dim=0)
    torch.testing.assert_close(BANK.scan(frames, 1e6)[0][0, 0], mean)


def test_a_short_scene_of_a_video_keeps_its_share_of_the_projection():
    main, short = picture("red", "dog", "park"), picture("black", "bird", "street")
    frames = torch.from_numpy(np.concatenate([main, main, main, short]))[None]
    expected = 3 * feature("red", "dog", "park") + feature("black", "bird", "street")
    torch.testing.assert_close(BANK.scan(frames, 1e-3)[0][0, 0], F.normalize(expected, dim=0))


@pytest.mark.parametrize("block", [5, 4096])
def test_word_vectors_are_the_ridge_solution(block, monkeypatch):
    monkeypatch.setitem(remember.__globals__, "BLOCK", block)
    memory = remember(BANK, TARGETS)
    bags = [text.lower().strip(".").split() for text in TARGETS["en"]]
    present = np.array([[word in bag for word in memory.words["en"]] for bag in bags], float)
    gram = present.T @ present + 3 * np.eye(present.shape[1])
    plain = np.linalg.solve(gram, present.T @ (SENTENCES - SENTENCES.mean(dim=0)).numpy())
    np.testing.assert_allclose(memory.word_vectors["en"], plain, atol=1e-3)


def test_a_language_with_no_sentences_has_no_word_vectors():
    memory = remember(BANK, TARGETS | {"zh": [""] * len(BANK)})
    assert memory.words["zh"] == []
    assert memory.word_vectors["zh"].shape == (0, len(MEANINGS))


def test_the_voters_choose_unless_the_evidence_outweighs_them(model):
    captions = ["A black bird.", "A red cat.", "A red dog."]
    assert choose(model, captions, captions[1:], [0.6, 0.4], evidence=0)[0].caption == "A red cat."
    assert choose(model, captions, captions[1:], [0.6, 0.4])[0].caption == "A red dog."
    found = choose(model, ["a red dog stands in the park", "A red dog."], captions[2:], [1.0])
    assert {c.caption: c.copied for c in found} == {
        "a red dog stands in the park": True,
        "A red dog.": False,
    }


def test_a_copy_of_a_training_sentence_wins_only_by_more_than_its_penalty(model):
    captions = ["A red dog stands in the park.", "A red dog stands in the."]
    for penalty, winner in zip((0.01, 1), captions, strict=True):
        found = choose(
            model, captions, captions[:1], [1.0], evidence=0, copy_penalty=penalty, known_runs=0
        )
        assert found[0].caption == winner


def test_the_copy_penalty_reaches_the_captions(model):
    items = [picture("red", "dog", "park")]
    # More candidates than the corpus has sentences, so that some are no copies.
    model = replace(model, decoding=model.decoding.but({"candidates": 200, "known_runs": 0}))
    original = replace(model, decoding=model.decoding.but({"copy_penalty": 100}))
    assert run(model, items)[0].candidates[0].copied
    assert not run(original, items)[0].candidates[0].copied


def test_the_decoders_likelihood_can_outweigh_the_copy_penalty(model):
    decoding = model.decoding.but({"copy_penalty": 100, "likelihood": 1e6})
    (found,) = run(replace(model, decoding=decoding), [picture("red", "dog", "park")])
    assert found.caption == "A red dog stands in the park."


@pytest.mark.parametrize("broken", ["A red dog stan.", "A red dog dog."])
def test_a_broken_caption_is_chosen_only_if_all_are(model, broken):
    assert choose(model, [broken, "A red cat."], ["A red dog."], [1.0])[0].caption == "A red cat."
    assert choose(model, ["A blue ca.", broken], ["A red dog."], [1.0])[0].caption == broken


def test_a_sentence_without_a_translation_has_no_vote_in_that_language():
    memory = remember(BANK, TARGETS | {"zh": ["", *TARGETS["zh"][1:]]})
    (recalled,) = recall_batch(SENTENCES[:1, None], memory, "zh", Known(), DECODING)
    assert sorted(recalled.voters) == sorted(TARGETS["zh"][1:])
    assert float(recalled.weights.sum()) == pytest.approx(1)


@pytest.mark.parametrize("lang", TARGETS)
def test_pictures_get_their_captions_in_each_language(model, lang):
    items = [picture(*text.strip(".").split()) for text in TARGETS["en"]]
    found = run(model, items, lang)
    assert [p.caption for p in found] == [p.nearest[0] for p in found] == TARGETS[lang]
    assert all(p.candidates[0].copied and len(set(p.nearest)) == 5 for p in found)


def test_a_video_is_captioned_from_all_its_frames(model):
    video = np.concatenate([picture("blue"), picture("horse"), picture("street")])
    assert run(model, [video])[0].caption == "A blue horse stands in the street."


def test_a_caption_does_not_depend_on_the_other_items(model):
    noise = np.random.default_rng(0).normal(size=(20, 1, len(MEANINGS))).astype(np.float32)
    items = [*noise, np.concatenate(noise[:3])]
    assert outcomes(run(model, items)) == outcomes(run(model, [item])[0] for item in items)


def test_confidence_is_low_where_the_corpus_has_nothing_like_the_picture(model):
    known, unknown = run(model, [picture("red", "cat", "park"), picture("unheard-of")])
    assert known.confidence > 0.9
    assert unknown.confidence < 0.1


@pytest.mark.parametrize("size", [224, 384])
def test_siglip_2_is_judged_by_the_nearest_sentence_however_narrow_the_corpus(size):
    """The birds' similarities: all are high, so there is little contrast."""
    calibration = remember(BANK, TARGETS, f"google/siglip2-base-patch16-{size}").calibration
    bird, shirt = calibration.confidences(torch.tensor([[0.15, 0.14, 0.14], [0.06, 0.0, -0.1]]))
    assert (bird > 0.9, shirt < 0.1) == (True, True)


def test_fine_tuning_teaches_new_words_and_a_new_language(model, tmp_path):
    items = [picture("red", "dog"), picture("black", "bird")]
    captions = {
        "en": [["Our Rex has dug up every tulip that we planted last year."], ["A crow."]],
        "de": [["Rex gräbt."], ["Eine Krähe."]],
    }
    pairs = Pairs(features(["rex", "crow"], np.concatenate(items)), captions)
    vocabulary, training = model.vocabulary.extended(pairs.texts), TRAINING.but({"epochs": 60})
    checkpoint = Checkpoint(tmp_path / "checkpoint", "tuned")
    tuned, _ = train_from_pairs(pairs, None, vocabulary, model, training, DECODING, checkpoint)
    save_model(tuned, tmp_path / "tuned")
    tuned = load_model(tmp_path / "tuned")
    assert [[p.caption] for p in run(tuned, items, "de")] == captions["de"]
    # In English the corpus's black birds outvote the crow, so ask the decoder alone.
    alone = replace(tuned, decoding=tuned.decoding.but({"candidates": 1}))
    assert [[p.caption] for p in run(alone, items)] == captions["en"]
    assert run(tuned, items, "zh")[0].nearest[0].startswith("一只红色的狗")


def test_length_limits_come_from_each_language_and_pass_over_outliers():
    texts = {"en": ["a a a"] * 150 + ["a " * 60] * 149 + ["a " * 200], "de": ["b b b b", ""]}
    limits = corpus_limits(Decoding(), build_vocabulary("learnt", texts, ["en", "de"]), texts)
    assert (limits.min_length, limits.limit("en"), limits.limit("de")) == (3, 60, 4)


def test_a_length_limit_given_alone_moves_the_other():
    learnt = Decoding(min_length=6, max_length={"default": 15, "zh": 9})
    assert learnt.but({"max_length": {"default": 3}}).min_length == 3
    assert learnt.but({"max_length": {"default": 30}}).min_length == 6
    assert learnt.but({"min_length": 12}).max_length == {"default": 15, "zh": 12}
    with pytest.raises(ValueError, match="below min_length"):
        learnt.but({"min_length": 12, "max_length": {"default": 3}})


def test_a_languages_limit_holds_however_its_code_is_spelt(model, capsys):
    for code in ("zh", "ZH", "zho"):
        assert Decoding(max_length={"default": 30, code: 70}).limit("zh") == 70
    assert Decoding(max_length={"Default": 30, "zh": 9, "ZH": 70}).limit("zh") == 9
    model.with_decoding({"max_length": {"default": 30, "ZH": 70}, "voters": 5}, "here")
    assert capsys.readouterr().err == ""
    model.with_decoding({"max_length": {"default": 30, "chinese": 70}, "beam_size": 5}, "here")
    warnings = capsys.readouterr().err
    assert "here.max_length.chinese has no effect" in warnings
    assert "here.beam_size has no effect" in warnings


def test_a_memory_from_another_model_is_refused(model, folder, tmp_path):
    save_model(
        replace(model, method=Plus(PLUS, remember(Bank(SENTENCES[:1]), {"en": ["A."]}))),
        tmp_path / "other",
    )
    (tmp_path / "other/memory.json").write_bytes((folder / "memory.json").read_bytes())
    with pytest.raises(UserError, match="damaged"):
        load_model(tmp_path / "other")


def test_every_file_of_a_model_is_as_readable_as_its_config(folder):
    assert len({path.stat().st_mode for path in folder.iterdir()}) == 1


UNSPACED = {
    "ja": ("{0}{1}が{2}に立っている。", "赤い 青い 黒い", "犬 猫 馬", "公園 庭 通り"),
    "th": ("{1}{0}ใน{2}", "แดง ดำ ขาว", "สุนัข แมว ม้า", "สวน ทุ่ง ถนน"),
}


@pytest.mark.parametrize("lang", UNSPACED)
def test_a_script_without_spaces_works_from_init_to_scores(lang, write, tmp_path):
    form, *words = UNSPACED[lang]
    sentences = [form.format(*chosen) for chosen in product(*map(str.split, words))]
    write("text.txt", "\n".join(sentences))
    write("references.tsv", "".join(f"{n}.jpg\t{sentences[13 * n]}\n" for n in range(3)))
    (tmp_path / "media").mkdir()
    for n in range(3):
        tiny.picture(n).save(tmp_path / f"media/{n}.jpg")
    work = Workspace(tmp_path)
    options = ["--lang", lang, "--media", "media", "--references", "references.tsv"]
    tiny.backbone(tmp_path / "backbone", "siglip2", alphabet=sorted(set("".join(sentences))))
    options += ["--backbone", "backbone"]
    work.run("multicap", "init", "project", "--corpus", "text.txt", *options, cwd=tmp_path)
    work.set(decoder={"layers": 1, "width": 32, "heads": 2, "feedforward": 64})
    work.set(training={"epochs": 40, "batch_size": 8, "learning_rate": 0.01})
    work.run_in_process()
    results = work.read(f"data/results/plus-{lang}/predictions.json")
    assert {result["caption"] for result in results} <= set(sentences)
    metrics = work.read(f"data/results/plus-{lang}/metrics.json")
    assert 20 < metrics["Bleu_4"] < 100  # counted as one word each, these would score 0
    captioner = Captioner.load(work.project / "data/models/plus")
    assert captioner.caption(tmp_path / "media/0.jpg")[0].caption == results[0]["caption"]
