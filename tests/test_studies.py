"""Studies run to their scores, on miniature benchmarks and a tiny backbone."""

import json
import re
import shutil
import subprocess
from contextlib import chdir

import layouts
import pytest
import tiny
from workspace import Workspace, best_constant

from multicap import Captioner, UserError
from multicap.cli.main import main
from multicap.encoding.pairs import load_pairs
from multicap.models.model import load_model
from multicap.params import load_params
from multicap.storage import file_hash

DECODER = {"layers": 1, "width": 32, "heads": 2, "feedforward": 64, "dropout": 0.0}


def make_project(root, bert, siglip, *options):
    work = Workspace(root)
    with chdir(root), pytest.raises(SystemExit, match=r"^0$"):
        main(["init", "project", *options, "--backbone", str(siglip)])
    path = work.project / "params.yaml"
    text = re.sub(r"google-bert/[\w-]+", str(bert), path.read_text("utf-8"))
    path.write_text(text.replace("width: 512", "width: 32"), "utf-8")
    work.set(decoder=DECODER, scoring__meteor=False, decoding__min_length=2)
    work.set(training={"epochs": 12, "batch_size": 8, "learning_rate": 0.01})
    return work


@pytest.fixture(scope="module")
def flickr(once, bert, siglip):
    return Workspace(once("flickr", lambda root: run_studies(root, bert, siglip)))


def run_studies(root, bert, siglip):
    layouts.flickr8k(root / "flickr8k")
    layouts.msrvtt(root / "msrvtt")
    options = ["--recipe", "flickr8k", "--data", "flickr8k", "--also-test", "msrvtt", "msrvtt"]
    studies = [f"--study={name}" for name in ("supervised", "few-shot", "nic", "tuning")]
    work = make_project(root, bert, siglip, *options, *studies)
    work.set(**{f"paired_models__{m}__training__learning_rate": 0.03 for m in ("nic", "cs-nic")})
    evaluate_on_training_pictures(work)
    with pytest.MonkeyPatch.context() as patch:  # Java's start would be most of the time
        patch.setattr("multicap.scoring.words.has_java", lambda: False)
        work.run_in_process()


def assert_supervised_sees_its_pictures(work):
    """Those that it learnt from: nothing in a tiny picture tells what a new one shows."""
    references = work.read("data/references/train-en.json")
    found = work.read("data/results/supervised-en-train/metrics.json")["Bleu_1"]
    assert found > best_constant(references) + 5


def evaluate_on_training_pictures(work):
    pairs = load_params(work.project / "params.yaml").pairs["train"]
    entry = {"model": "supervised", "dataset": "train", "lang": "en", "references": "train-en"}
    work.set(
        **{"references__train-en": pairs.captions("en").model_dump()},
        **{"evaluations__supervised-en-train": entry | {"output": "predictions"}},
        paired_models__supervised__training={"epochs": 60, "learning_rate": 0.005},
    )


def captions(work, evaluation, file="predictions"):
    return [result["caption"] for result in work.read(f"data/results/{evaluation}/{file}.json")]


def test_every_model_is_scored_in_and_out_of_its_domain(flickr):
    names = {path.parent.name for path in flickr.project.glob("data/results/*/metrics.json")}
    nic = {f"{m}-nic-zh{suffix}" for m in ("et", "cs", "lt") for suffix in ("", "-crowd")}
    assert names >= nic | {"nic-en", "supervised-en", "supervised-zh", "trial-en-val"}
    assert names >= {f"{m}-en-msrvtt" for m in ("paper", "supervised", "nic", "tuned-2-seed0")}
    assert_supervised_sees_its_pictures(flickr)


def test_a_models_folder_changes_with_what_it_has_seen(flickr):
    for name in ("paper", "tuned-2-seed0"):
        seen = file_hash(flickr.project / f"data/seen/{name}.json")
        assert flickr.read(f"data/models/{name}/config.json")["seen"] == seen


def test_nic_is_an_lstm_over_words_that_writes_in_the_style_of_its_text(flickr):
    model = load_model(flickr.project / "data/models/cs-nic")
    assert model.decoder.shape.kind == "lstm"
    assert model.vocabulary.pieces == ["", "。", "动物", "在", "外面", "玩"]
    assert captions(flickr, "cs-nic-zh-crowd") == ["动物在外面玩。"] * 4


def test_late_translation_comes_between_predict_and_score(flickr):
    english = captions(flickr, "lt-nic-zh", "untranslated")
    assert english == captions(flickr, "nic-en")
    written = Captioner.load(flickr.project / "data/models/paper").caption_text(english, "zh")
    assert captions(flickr, "lt-nic-zh") == [result.caption for result in written]
    assert all(result.caption.startswith("一只") for result in written)


def test_few_shot_samples_whole_pictures_by_seed_and_keeps_the_starts_languages(flickr):
    samples = [load_pairs(flickr.project / f"data/pairs/train-2-seed{n}") for n in range(3)]
    assert len({tuple(pairs.features.ids) for pairs in samples}) > 1
    for item, texts in zip(samples[0].features.ids, samples[0].captions["en"], strict=True):
        assert texts == [tiny.PAIRS[int(item.split("_")[0])][0]] * 2
    tuned = load_model(flickr.project / "data/models/tuned-2-seed0")
    assert (tuned.languages, tuned.prompts) == (["en", "zh"], 10)  # all the concepts there are


def test_results_gives_seeds_one_row_and_names_the_late_translator(
    flickr, cli, monkeypatch, tmp_path
):
    monkeypatch.chdir(project := flickr.copy(tmp_path / "work").project)
    for seed, cider in enumerate((10.0, 20.0, 30.0)):
        path = project / f"data/results/tuned-2-seed{seed}-en/metrics.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | {"CIDEr": cider}))
    output = cli("results", "--metrics", "CIDEr", "Bleu_1_no_bp")[1]
    assert re.search(r"\| tuned-2-en \(seeds: 3\) +\| 20.0 ± 10.0 ", output)
    assert (
        "lt-nic-zh, lt-nic-zh-crowd: written in en, and translated by data/models/paper." in output
    )
    assert "No evaluation has cider; use: Bleu_1" in cli("results", "--metrics", "cider")[0]


def test_caption_gives_the_prompts_of_a_model_without_a_memory(flickr):
    captioner = Captioner.load(flickr.project / "data/models/paper")
    results = captioner.caption(sorted((flickr.root / "flickr8k/images").iterdir()))
    assert len({tuple(result.concepts) for result in results}) > 1  # the files do matter
    assert (results[0].nearest, results[0].confidence, results[0].doubtful) == ([], None, False)


@pytest.mark.parametrize("name", ["paper", "plus"])
def test_caption_takes_text(name, flickr, cli):
    model = flickr.project / "data/models" / name
    sentences = [tiny.PAIRS[0][0], "dog.jpg", tiny.PAIRS[0][0]]
    status, output = cli("caption", "--text", *sentences, "--model", model, "--lang=zh", "--json")
    results = [json.loads(line) for line in output.splitlines()]
    assert (status, [result["text"] for result in results]) == (0, sentences)
    assert list(results[0]) == ["text", "lang", "caption", "concepts"]
    assert re.fullmatch("一只.色的.站在..里。", results[0]["caption"])


@pytest.mark.parametrize(
    ("model", "sentences", "message"),
    [
        ("paper", ["A dog.", " "], "Sentence 2 is empty"),
        ("paper", "一只狗。", "reads English"),
        ("nic", "A dog.", "cannot read text"),
    ],
)
def test_text_that_a_model_cannot_read_is_refused(model, sentences, message, flickr):
    with pytest.raises(UserError, match=message):
        Captioner.load(flickr.project / "data/models" / model).caption_text(sentences)


def test_supervised_learns_from_videos(tmp_path, bert, siglip):
    layouts.msrvtt(tmp_path / "msrvtt")
    options = ["--recipe", "msrvtt", "--data", "msrvtt", "--study", "supervised"]
    work = make_project(tmp_path, bert, siglip, *options)
    evaluate_on_training_pictures(work)
    work.run_in_process("score@supervised-en", "score@supervised-en-train")
    assert load_pairs(work.project / "data/pairs/train").features.counts.tolist() == [8] * 20
    assert_supervised_sees_its_pictures(work)


def test_the_translation_study_trains_on_t5s_german_for_the_same_sentences(tmp_path, bert, siglip):
    layouts.multi30k(tmp_path / "multi30k")
    options = ["--recipe", "multi30k", "--data", "multi30k", "--study", "translation"]
    work = make_project(tmp_path, bert, siglip, *options, "--limit", "8")
    work.run_in_process("score@human-de", "score@machine-de")
    human, machine = (
        work.read(f"data/corpora/{name}/targets.json")["sentences"] for name in ("human", "machine")
    )
    assert machine["en"] == human["en"]
    animals = {"dog": "Hund", "cat": "Katze", "horse": "Pferd", "bird": "Vogel"}
    for source, german in zip(machine["en"], machine["de"], strict=True):
        assert animals[source.split()[2]] in german


def test_a_user_fine_tunes_on_a_few_pairs_with_new_words_and_no_validation(tmp_path, bert, siglip):
    layouts.save(tmp_path / "text.txt", layouts.english(range(20)))
    layouts.save(
        tmp_path / "own.csv", ["image,caption", "a.jpg,Mr Zed naps.", "b.mp4,Mr Zed naps."]
    )
    layouts.media(tmp_path / "own/a.jpg", 1)
    layouts.media(tmp_path / "own/b.mp4", 2)
    options = ["--corpus", "text.txt", "--pairs", "own", "own.csv", "--media", "own"]
    work = make_project(tmp_path, bert, siglip, *options)
    work.set(paired_models__tuned__training={"epochs": 40, "learning_rate": 0.01})
    work.run_in_process()
    assert captions(work, "tuned-en") == ["Mr Zed naps."] * 2
    assert not any("Zed" in caption for caption in captions(work, "plus-en"))


@pytest.mark.slow
def test_dvc_runs_late_translation_and_fine_tuning_and_reruns_only_what_changed(flickr, tmp_path):
    work = flickr.copy(tmp_path / "work")
    targets = ["score@lt-nic-zh", "score@tuned-2-seed0-en"]
    ran = work.repro(*targets)
    assert {"predict@lt-nic-zh", "translate@lt-nic-zh", "train_pairs@tuned-2-seed0"} <= ran
    assert captions(work, "lt-nic-zh") == captions(flickr, "lt-nic-zh")
    assert '"CIDEr"' in (work.project / "data/curves/tuned-2-seed0.json").read_text()
    assert "tuned-2-seed0" in work.run("dvc", "plots", "show", "--json")
    shutil.rmtree(work.root / "flickr8k")
    work.set(**{"paired_models__tuned-2-seed0__training__epochs": 1})
    ran = work.repro(targets[1], allow_missing=True)
    assert "train_pairs@tuned-2-seed0" in ran
    assert {stage.split("@")[0] for stage in ran} <= {"train_pairs", "predict", "score"}


@pytest.mark.slow
def test_two_queued_experiments_run_at_once_and_are_scored_on_the_validation_split(
    flickr, tmp_path
):
    work, target = flickr.copy(tmp_path / "work"), "score@trial-en-val"
    work.repro(target)
    identity = ("config user.name test", "config user.email test@example.com")
    for command in (*identity, "add --all", "commit --quiet --message=Run"):
        subprocess.run(["git", *command.split()], cwd=work.project, check=True)
    sweep = ["-S", "methods.paper.noise=0.01,1.0"]
    work.run("dvc", "exp", "run", "--queue", "--allow-missing", *sweep, target)
    work.run("dvc", "exp", "run", "--run-all", "--jobs", "2")
    shown = json.loads(work.run("dvc", "exp", "show", "--json"))
    found = {
        run["data"]["params"]["params.yaml"]["data"]["methods"]["paper"]["noise"]: run["data"][
            "metrics"
        ]["data/results/trial-en-val/metrics.json"]["data"]["items"]
        for experiment in shown[1]["experiments"]
        for run in experiment["revs"]
    }
    assert found == {0.01: 4, 1.0: 4}
