from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from learning import outcomes, predict, train_from_text
from torch.nn import functional as F

from multicap import UserError
from multicap.encoding.features import Features, Provenance
from multicap.encoding.neighbours import find_neighbours
from multicap.encoding.pairs import Pairs
from multicap.hardware import detect_hardware
from multicap.methods.paper import feature_augmentation, input_augmentation
from multicap.models.kinds import grown
from multicap.models.model import load_model, save_model
from multicap.models.prompts import nearest_concepts
from multicap.settings import Architecture, Decoding, MethodSettings, Training
from multicap.text.vocabulary import build_vocabulary
from multicap.training import from_pairs
from multicap.training.checkpoint import Checkpoint, fingerprint
from multicap.training.examples import IGNORE, language_examples, shuffled_batches
from multicap.training.from_text import TextData
from multicap.training.loop import learning_rate

PAPER = MethodSettings(prompts=3, neighbours=2, noise=0.05)
BASE = MethodSettings(prompts=0, neighbours=1, noise=0.0)
SHAPE = Architecture(layers=1, width=48, heads=2, feedforward=64)
TARGETS = dict(zip(("en", "zh"), map(list, zip(*tiny.PAIRS[::4], strict=True)), strict=True))


def random_features(ids, seed):
    vectors = F.normalize(torch.randn(len(ids), 16, generator=torch.manual_seed(seed)))
    backbone = Provenance("random", None, "random")
    return Features(backbone, "", ids, ids, np.ones(len(ids), int), vectors.half().numpy())


@pytest.fixture
def vocabulary(bert):
    return build_vocabulary(str(bert), TARGETS, ["en", "zh"])


@pytest.fixture
def train(vocabulary, tmp_path):
    def run(method=PAPER, fingerprint="run", **training):
        captions, concepts = random_features(TARGETS["en"], 0), random_features(list("abcde"), 1)
        neighbours = find_neighbours(captions.vectors, method.neighbours)
        data = TextData("en", TARGETS["en"], TARGETS, vocabulary, captions, concepts)
        settings = Training(**{"epochs": 4, "batch_size": 4, "learning_rate": 0.005} | training)
        checkpoint = Checkpoint(tmp_path / "checkpoint", fingerprint)
        return train_from_text(data, neighbours, method, SHAPE, settings, Decoding(), checkpoint)

    return run


def make_examples(vocabulary, targets, rows, limit):
    return [
        language_examples(vocabulary, lang, zip(rows, texts, strict=True), limit)
        for lang, texts in targets.items()
    ]


def same_weights(one, other):
    pairs = zip(one.decoder.parameters(), other.decoder.parameters(), strict=True)
    return all(torch.equal(a, b) for a, b in pairs)


def test_one_model_learns_to_write_each_sentence_in_both_languages(train, tmp_path):
    save_model(train(BASE, epochs=80, schedule="linear")[0], tmp_path / "model")
    model, items = load_model(tmp_path / "model"), random_features(TARGETS["en"], 0).per_item()
    for lang, sentences in TARGETS.items():
        predictions = predict(model, items, lang)
        assert [prediction.caption for prediction in predictions] == sentences


def test_the_seed_decides_the_weights(train):
    first = train(fingerprint="first")[0]
    assert same_weights(first, train(fingerprint="second")[0])
    assert not same_weights(first, train(fingerprint="third", seed=1)[0])


def test_a_killed_run_resumes_from_its_last_epoch_to_the_same_weights(train, monkeypatch, capsys):
    whole, whole_curve = train(fingerprint="whole")
    save = Checkpoint.save

    def die_in_the_third_epoch(self, decoder, optimizer, progress):
        if progress.epochs == 3:
            raise KeyboardInterrupt
        save(self, decoder, optimizer, progress)

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", die_in_the_third_epoch)
        with pytest.raises(KeyboardInterrupt):
            train()
    resumed, curve = train()
    assert capsys.readouterr().err.count("Resuming after epoch") == 1
    assert same_weights(whole, resumed)
    assert curve == whole_curve


def test_a_checkpoint_is_not_for_a_projects_method_that_was_edited(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("pipeline/methods/custom/mine.py", "NOISE = 1")
    before = fingerprint([], [])
    write("pipeline/methods/custom/mine.py", "NOISE = 2")
    assert fingerprint([], []) != before


def test_training_in_bfloat16_follows_float32(train, monkeypatch):
    expected = train(fingerprint="float32")[1][-1]["loss"]
    monkeypatch.setenv("MULTICAP_PRECISION", "bfloat16")
    assert train(fingerprint="bfloat16")[1][-1]["loss"] == pytest.approx(expected, rel=0.05)


def test_divergence_is_reported(train):
    with pytest.raises(UserError, match="diverged"):
        train(learning_rate=1e30)


def test_an_epoch_shows_each_example_once_and_skips_missing_translations(vocabulary):
    targets = TARGETS | {"zh": ["", *TARGETS["zh"][1:]]}
    examples = make_examples(vocabulary, targets, range(12), 40)
    batches = shuffled_batches(examples, 5)
    seen = [(lang, row) for lang, chosen in batches for row in examples[lang].rows[chosen].tolist()]
    assert sorted(seen) == [(0, row) for row in range(12)] + [(1, row) for row in range(1, 12)]


def test_batches_hold_sentences_of_like_length(bert):
    targets = {"en": ["a " * (1 + index % 20) for index in range(400)]}
    examples = make_examples(build_vocabulary(str(bert), targets, ["en"]), targets, range(400), 40)
    batches = [examples[0].batch(chosen)[1] for _, chosen in shuffled_batches(examples, 10)]
    assert sum((b == IGNORE).sum() for b in batches) < 0.1 * sum(b.numel() for b in batches)


def test_a_long_sentence_is_never_learnt_cut_off(bert, capsys):
    targets = {"en": ["a dog", "a red dog stands in the park", "a cat"]}
    vocabulary = build_vocabulary(str(bert), targets, ["en"])
    (english,) = make_examples(vocabulary, targets, [7, 8, 9], 3)
    assert english.rows.tolist() == [7, 9]
    assert [vocabulary.decode(ids, "en") for ids in english.tokens.tolist()] == ["a dog", "a cat"]
    assert "1 of 3 en texts have over 3 tokens" in capsys.readouterr().err
    with pytest.raises(UserError, match="3 of 3 en texts have over 1 tokens"):
        make_examples(vocabulary, targets, [7, 8, 9], 1)


def test_input_augmentation_draws_each_neighbour_equally():
    torch.manual_seed(0)
    drawn = input_augmentation(torch.ones(8000, dtype=torch.long), torch.arange(8).view(2, 4))
    assert drawn.bincount().tolist() == pytest.approx([0] * 4 + [2000] * 4, rel=0.1)


def test_noise_is_a_standard_deviation_per_coordinate():
    torch.manual_seed(0)
    features = F.normalize(torch.randn(500, 768))
    noised = feature_augmentation(features, 0.05)
    torch.testing.assert_close(noised.norm(dim=1), torch.ones(500))
    assert (noised * features).sum(1).mean() == pytest.approx((1 + 768 * 0.05**2) ** -0.5, abs=0.01)


def test_a_video_gets_the_concepts_of_highest_mean_similarity():
    frames = torch.tensor([[[1.0, 0.6, 0.0], [-0.8, 0.6, 0.1]]])
    assert nearest_concepts(frames, torch.eye(3), 2).tolist() == [[1, 0]]


@pytest.mark.parametrize(("schedule", "late"), [("constant", 1.0), ("linear", 0.5)])
def test_the_learning_rate_warms_up_and_then_follows_its_schedule(schedule, late):
    training = Training(epochs=1, batch_size=1, learning_rate=1.0, schedule=schedule)
    assert [learning_rate(training, step, 100) for step in (0, 9, 55)] == [0.1, 1.0, late]


@pytest.fixture
def train_pairs(vocabulary, tmp_path):
    """Twelve items, of which every third is a video of three frames."""
    counts = np.array([3, 1, 1] * 4)
    features = replace(random_features(range(20), 2), ids=[*range(12)], counts=counts)
    pairs = Pairs(features, {lang: [[text] for text in texts] for lang, texts in TARGETS.items()})

    def run(start=SHAPE, validate=False, fingerprint="pairs", **training):
        settings = Training(**{"epochs": 4, "batch_size": 4, "learning_rate": 0.005} | training)
        checkpoint = Checkpoint(tmp_path / "checkpoint", fingerprint)
        validation = pairs if validate else None
        return from_pairs.train_from_pairs(
            pairs, validation, vocabulary, start, settings, Decoding(), checkpoint
        )

    run.pairs = pairs
    return run


@pytest.mark.parametrize("kind", ["transformer", "lstm"])
def test_either_decoder_learns_pictures_and_videos_from_pairs(kind, train_pairs, tmp_path):
    shape = SHAPE.but({"kind": kind, "dropout": 0.0})
    model = train_pairs(shape, epochs=80, learning_rate=0.01, schedule="linear")[0]
    save_model(model, tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert from_pairs.validation_cider(model, train_pairs.pairs, detect_hardware()) == 1000


def test_a_method_that_keeps_no_pairs_needs_epochs(train, train_pairs):
    with pytest.raises(UserError, match="only by fine-tuning"):
        train_pairs(train(BASE, epochs=1)[0], epochs=0)


def test_the_lstm_trains_in_bfloat16_as_in_float32(train_pairs, monkeypatch):
    shape = SHAPE.but({"kind": "lstm"})
    expected = train_pairs(shape, fingerprint="float32")[1][-1]["loss"]
    monkeypatch.setenv("MULTICAP_PRECISION", "bfloat16")
    found = train_pairs(shape, validate=True, fingerprint="bfloat16")[1][-1]["loss"]
    assert found == pytest.approx(expected, rel=0.05)


def test_validation_keeps_the_best_epoch_even_across_a_kill(train_pairs, monkeypatch):
    second = train_pairs(epochs=2, warmup=0.0, fingerprint="two epochs")[0]
    scores = iter([10.0, 30.0, KeyboardInterrupt, 20.0, 30.0])

    def scripted(*_):
        if (score := next(scores)) is KeyboardInterrupt:
            raise score
        return score

    monkeypatch.setattr(from_pairs, "validation_cider", scripted)
    with pytest.raises(KeyboardInterrupt):
        train_pairs(validate=True, warmup=0.0)
    model, curve = train_pairs(validate=True, warmup=0.0)
    assert [point["CIDEr"] for point in curve if "CIDEr" in point] == [10, 30, 20, 30]
    assert same_weights(model, second)


def test_new_pieces_and_a_new_language_leave_a_models_captions_as_they_were(train):
    model = train(BASE, epochs=30)[0]
    vocabulary = model.vocabulary.extended({"en": ["Zebras graze!"], "de": ["Ein Hund."]})
    larger = replace(model, decoder=grown(model.decoder, 16, vocabulary), vocabulary=vocabulary)
    larger.decoder.eval()
    assert larger.languages == ["en", "zh", "de"]
    assert vocabulary.decode(vocabulary.encode(["Zebras graze!"], "en")[0], "en") == "Zebras graze!"
    items = random_features(TARGETS["en"], 0).per_item()
    before, after = (outcomes(predict(m, items)) for m in (model, larger))
    assert before == after
