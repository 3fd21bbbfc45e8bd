import json
import math
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import URLError

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer
from tqdm import tqdm

from multicap import UserError
from multicap.scoring import meteor, metrics, words
from multicap.scoring.cider import cider_scores
from multicap.scoring.files import pair_files
from multicap.scoring.intervals import score_interval
from multicap.scoring.metrics import score
from multicap.scoring.words import has_java, tokenize

needs_java = pytest.mark.skipif(not has_java(), reason="Java is not installed")

REFERENCES = {
    1: ["A man's dog runs on the beach.", "A brown dog doesn't swim, it runs!"],
    2: ["Two cats sleep on a well-worn sofa.", 'Cats sleep under a "quiet" sign.'],
    3: ["A bus stops at 3.5 meters from the kerb.", "A red bus on the street."],
}
PREDICTIONS = {1: "A dog runs on the beach.", 2: "Two cats sleep on a bed.", 3: "a red bus stops"}


def results_file(write, name, entries):
    return write(name, json.dumps([{"image_id": item, "caption": text} for item, text in entries]))


@pytest.fixture
def score_files(cli, write):
    entries = [(f"{item:012}.jpg", text) for item, texts in REFERENCES.items() for text in texts]
    references = results_file(write, "references.json", entries)

    def run(predictions):
        path = results_file(write, "predictions.json", predictions)
        return cli(
            "score", "--references", references, "--predictions", path, "--json", "--no-meteor"
        )

    return run


@needs_java
def test_the_command_gives_pycocoevalcaps_own_figures(score_files):
    truth, guesses = (
        PTBTokenizer().tokenize({k: [{"caption": text} for text in v] for k, v in texts.items()})
        for texts in (REFERENCES, {item: [text] for item, text in PREDICTIONS.items()})
    )
    expected = [*Bleu(4).compute_score(truth, guesses)[0]]
    expected += [scorer.compute_score(truth, guesses)[0] for scorer in (Rouge(), Cider())]
    found = json.loads(score_files(PREDICTIONS.items())[1])
    keys = ["Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "ROUGE_L", "CIDEr"]
    assert [found[key] for key in keys] == pytest.approx([100 * v for v in expected], abs=0.01)


@needs_java
def test_without_java_the_scores_are_the_same_here_and_the_difference_is_told(monkeypatch, capsys):
    with_java = score(PREDICTIONS, REFERENCES, "en", meteor=False)
    for module in (words, metrics):
        monkeypatch.setattr(module, "has_java", lambda: False)
    assert score(PREDICTIONS, REFERENCES, "en") == with_java | {"tokenizer": "regex"}
    assert "no METEOR" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("lang", "sentence", "expected"),
    [
        ("zh", "一只狗在草地上奔跑。", "一只 狗 在 草地 上 奔跑"),
        ("zh", "一 只 狗 在 草地上 奔 跑 。", "一只 狗 在 草地 上 奔跑"),
        ("de", "Zwei Männer, im T-Shirt!", "zwei männer im t-shirt"),
        ("fr", "L’homme - là.", "l homme là"),
        ("hi", "कुत्ता दौड़ता है।", "कुत्ता दौड़ता है"),
        ("ja", "犬がTVを見る。", "犬 が tv を 見 る"),
    ],
)
def test_words_are_lower_cased_and_without_punctuation(lang, sentence, expected):
    assert tokenize({1: sentence}, {1: [sentence]}, lang) == ([[expected]], [expected])


def test_one_item_has_no_cider(capsys):
    assert "CIDEr" not in score({1: "Ein Hund."}, {1: ["Ein Hund."]}, "de")
    assert "no CIDEr for one item" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([(1, "A dog."), ("1", "A cat.")], "several captions for: 1"),
        ([(1, "A dog."), ("01.jpg", "A cat.")], "no reference for 2 of 2 items: 1, 01.jpg"),
        ([(1, "A dog."), (9, "A cat.")], "no reference for 1 of 2 items: 9"),
        ([(1, "一只狗。")], "is not English"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(predictions, message, score_files):
    assert message in score_files(predictions)[0]


def test_namesakes_each_get_their_own_references(write):
    names = ["7.jpg", "007.jpg", "shirt.jpg", "shirt.gif", "red/1.jpg", "blue/1.jpg"]
    references = results_file(write, "r.json", [(name, f"Of {name}.") for name in names])
    predictions = results_file(write, "p.json", [(name, "A dog.") for name in names[::-1]])
    found = pair_files(predictions, references, "en", "utf-8")[1]
    assert found == {name: [f"Of {name}."] for name in names}
    predictions = results_file(write, "p.json", [("1.jpg", "A dog."), ("7.jpg", "A cat.")])
    with pytest.raises(UserError, match=r"no reference for 1 of 2 items: 1\.jpg"):
        pair_files(predictions, references, "en", "utf-8")


def test_references_without_a_prediction_are_left_out_with_a_warning(write, capsys):
    references = results_file(write, "r.json", [(1, "A dog."), (2, "A cat."), (3, "A bus.")])
    predictions = results_file(write, "p.json", [(3, "A car."), (1, "")])
    paired = pair_files(predictions, references, "en", "utf-8")
    assert paired == ({3: "A car.", 1: ""}, {3: ["A bus."], 1: ["A dog."]})
    assert "1 items" in capsys.readouterr().err


@needs_java
def test_two_runs_of_meteor_at_once_survive_decimal_commas_and_odd_captions(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    texts = {1: "A dog\nruns ||| on the\u2028beach.", 2: "Two cats\r\nsleep here.", 3: "A bus."}
    truth = {item: [text] for item, text in texts.items()}
    with ThreadPoolExecutor(2) as pool:
        odd, plain = pool.map(
            score, [texts | {3: ""}, PREDICTIONS], [truth, REFERENCES], ["en"] * 2
        )
    assert odd["ROUGE_L"] == pytest.approx(200 / 3, abs=0.01)
    assert 40 < odd["METEOR"] < 100
    assert plain.pop("METEOR") == 33.13  # as pycocoevalcap's `Meteor` gives
    assert plain == score(PREDICTIONS, REFERENCES, "en", meteor=False)


def test_plain_files_are_scored_line_by_line(cli, write):
    references, guesses = (
        write("r.txt", "ein hund\n\nzwei katzen\n"),
        write("p.txt", "ein hund\n\nx y"),
    )
    output = cli("score", "--references", references, "--predictions", guesses, "--lang", "de")[1]
    assert output.split()[:2] == ["Bleu_1", "50.0"]


@pytest.mark.parametrize(
    ("guess", "penalized", "plain"),
    [("ein hund", 100 / math.e, 100), ("ein hund rennt weg und bellt", 66.67, 66.67), ("", 0, 0)],
)
def test_bleu_is_given_with_and_without_the_brevity_penalty(guess, penalized, plain):
    found = score({1: guess}, {1: ["ein hund rennt weg"]}, "de")
    assert (found["Bleu_1"], found["Bleu_1_no_bp"]) == pytest.approx((penalized, plain), abs=0.01)


@needs_java
def test_a_failed_download_for_spice_names_the_files_and_the_way_out(monkeypatch, capsys):
    def refuse(*_, **__):
        raise URLError("no route")

    monkeypatch.setattr("pycocoevalcap.spice.get_stanford_models.JAR", "absent")
    monkeypatch.setattr("pycocoevalcap.spice.get_stanford_models.urlretrieve", refuse)
    with pytest.raises(UserError, match=r"download failed.*no route.*models\.jar.*--spice"):
        score(PREDICTIONS, REFERENCES, "en", meteor=False, spice=True)
    assert capsys.readouterr().out == ""


@needs_java
def test_spice_is_handed_the_tokenized_captions_and_its_figure_is_scaled(monkeypatch):
    """CoreNLP is a download of its own, so a stand-in answers for the Java program."""

    def java(command, cwd):
        items = json.loads(Path(command[4]).read_text())
        scores = [
            {"image_id": i["image_id"], "scores": {"All": {"f": i["test"] in i["refs"]}}}
            for i in items
        ]
        Path(command[command.index("-out") + 1]).write_text(json.dumps(scores))

    monkeypatch.setattr("pycocoevalcap.spice.spice.get_stanford_models", lambda: None)
    monkeypatch.setattr("subprocess.check_call", java)
    guesses, truth = {1: "A dog!", "b": "A bus."}, {"b": ["A cat."], 1: ["a dog"]}
    assert score(guesses, truth, "en", meteor=False, spice=True)["SPICE"] == 50


@pytest.mark.parametrize("items", [5, 10, 100])
def test_the_interval_holds_the_true_mean_about_19_times_in_20(items):
    samples = np.random.default_rng(0).exponential(0.6, (2_000, items))  # skewed, as CIDEr is
    low, high = np.transpose([score_interval(sample) for sample in samples])
    assert 0.925 < np.mean((low <= 0.6) & (high >= 0.6)) < 0.97


def test_the_interval_stays_within_what_cider_can_be():
    low, high = score_interval(np.array([0.0, 5.0]))
    assert (0 < low < 0.01, high) == (True, 10)
    assert score_interval(np.zeros(3)) == (0, 0)


@pytest.mark.parametrize("seed", range(20))
def test_cider_equals_pycocoevalcaps_on_random_sentences(seed):
    choose = random.Random(seed)

    def sentence(shortest):
        return " ".join(choose.choices("abcdef", k=choose.randint(shortest, seed + 1)))

    truth = [[sentence(1) for _ in range(choose.randint(1, 5))] for _ in range(2 + seed)]
    guesses = [sentence(0) for _ in truth]
    expected = Cider().compute_score(dict(enumerate(truth)), dict(enumerate([g] for g in guesses)))
    np.testing.assert_allclose(cider_scores(truth, guesses), expected[1], atol=1e-12)


def test_scoring_shows_its_progress_and_holds_under_20_kilobytes_an_item(monkeypatch, capsys):
    monkeypatch.setattr(metrics, "tqdm", lambda *given, **_: tqdm(*given))  # without the delay
    choose, vocabulary = random.Random(0), [f"w{n}" for n in range(2_000)]
    texts = [[" ".join(choose.choices(vocabulary, k=12)) for _ in range(6)] for _ in range(200)]
    tracemalloc.start()
    score(dict(enumerate(t[0] for t in texts)), dict(enumerate(t[1:] for t in texts)), "de")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 20_000
    assert "BLEU: 100%" in capsys.readouterr().err


@needs_java
def test_words_do_not_depend_on_the_locale(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=tr -Duser.country=TR")
    assert tokenize({1: "IT IS 3.5"}, {1: ["A."]}, "en")[1] == ["it is 3.5"]


@needs_java
def test_a_failure_of_meteor_gives_javas_reason(monkeypatch):
    monkeypatch.setattr(meteor, "ARGUMENTS", ["-jar", "absent.jar"])
    with pytest.raises(UserError, match=r"Unable to access jarfile absent\.jar.*--no-meteor"):
        meteor.meteor_score([(["a dog"], "a dog")])
