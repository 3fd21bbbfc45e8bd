"""`multicap init`, and the schema of params.yaml."""

import random
import subprocess
from os.path import dirname
from pathlib import Path

import pytest
from imports import ROOT
from ruamel.yaml import YAML
from workspace import Workspace, stages_run

from multicap import UserError, __version__, release
from multicap.params import load_params, validate_params
from multicap.project.params_file import STARTER, render


def test_the_starter_is_a_small_git_repository_without_code(init):
    assert init() == load_params(ROOT / "params.yaml")
    tracked = subprocess.check_output(["git", "ls-files"], text=True).split()
    assert {".dvc/config", "dvc.yaml", "data/starter/corpus.tsv"} <= set(tracked)
    assert {"pipeline/methods/custom", "pipeline/methods/rerankers"} <= set(map(dirname, tracked))
    assert len(tracked) < 25
    assert not [name for name in tracked if name.endswith(".py")]
    assert Path("data/release").read_text() == f"{__version__}\n"


def test_a_text_file_is_enough(init, write):
    write("my text.txt", "A dog runs.\nA cat sleeps.\n")
    params = init("--corpus", "my text.txt")
    assert params.corpora["own"].path == "../my text.txt"
    assert {name: model.languages for name, model in params.models.items()} == {"plus": ["en"]}
    assert params.evaluations == {}


def test_the_repositorys_params_are_the_starters():
    assert (ROOT / "params.yaml").read_bytes() == STARTER.read_bytes()


def test_an_experiment_in_the_clone_reaches_no_new_project(init, write, tmp_path, monkeypatch):
    clone = tmp_path / "clone"
    for name in (*release.FILES, *release.FILES_ONCE, "data/none"):
        write(f"clone/{name}", (ROOT / name).read_bytes())
    write("clone/params.yaml", STARTER.read_text("utf-8").replace("voters: 100", "voters: 3"))
    monkeypatch.setattr(release, "TEMPLATE", clone)
    write("text.txt", "A dog runs.")
    assert init("--corpus", "text.txt").decoding.voters == 100


def test_the_starter_takes_another_backbone_and_keeps_its_comments(init, siglip):
    params = init("--backbone", siglip)
    assert params == load_params(STARTER).but({"backbone": {"name": str(siglip)}})
    assert "# The text to learn from." in Path("params.yaml").read_text("utf-8")


def test_one_text_file_gets_a_short_params_file_and_a_dry_run(init, write, tmp_path):
    write("text.txt", "A dog runs.")
    assert list(init("--corpus", "text.txt").methods) == ["plus"]
    assert len(Path("params.yaml").read_text("utf-8").splitlines()) <= 60
    planned = stages_run(Workspace(tmp_path).run("multicap", "repro", "--dry"))
    assert planned >= {"corpus@own", "fit@plus", "train@plus", "report@index"}
    assert not Path("data/corpora").exists()


@pytest.mark.parametrize("seed", range(40))
def test_any_text_is_read_back_from_a_params_file_as_it_was_given(seed):
    pick = random.Random(seed)
    parts = [*" ,:#{}[]'\"\\\n-?&*狗", "no", "null", "1e-4", "a" * 60]
    texts = ["".join(pick.choices(parts, k=pick.randint(1, 6))) for _ in range(6)]
    content = {"corpora": {"no": {"path": texts[0], "files": {"en": texts[1]}, "split": texts[2:]}}}
    assert YAML(typ="safe", pure=True).load(render(content)) == content


def test_a_start_is_fine_tuned_gently_unless_its_entry_says_otherwise():
    pairs = {"own": {"dataset": "photos", "path": "captions.tsv", "languages": ["en"]}}
    entry = {"pairs": "own", "start": "data/models/plus", "vocabulary": None}
    entry |= {"validation": "data/none"}
    models = {
        "plain": entry,
        "faster": entry | {"training": {"learning_rate": 0.1}},
        "scratch": entry | {"start": "data/none", "vocabulary": "words"},
    }
    params = load_params(STARTER).but({"pairs": pairs, "paired_models": models})
    found = [params.training_of(name) for name in models]
    assert [(t.learning_rate, t.warmup) for t in found] == [(1e-5, 0), (0.1, 0), (0.002, 0.1)]


def test_a_limit_that_no_model_reads_is_warned_of(capsys):
    params = load_params(STARTER)
    params = params.but({"decoding": {"max_length": {"default": 30, "ZH": 70}}})
    params.warn_of_ignored_limits()
    assert capsys.readouterr().err == ""
    only_plus = {"models": {"plus": params.models["plus"].model_dump()}, "evaluations": {}}
    params.but(only_plus).warn_of_ignored_limits()
    assert "decoding.max_length has no effect" in capsys.readouterr().err


@pytest.mark.parametrize("sentences", [20, 100, 400, 1_000])
def test_even_a_few_sentences_get_hundreds_of_steps(init, write, sentences):
    write("text.txt", "".join(f"Dog {n} runs.\n" for n in range(sentences)))
    training = init("--corpus", "text.txt").training
    assert 300 <= training.epochs * sentences / training.batch_size <= 700


def test_media_without_references_are_captioned_in_each_language(init, write):
    write("text.csv", "DE;EN\nEin Hund.;A dog.\n")
    write("photos/a.jpg", "")
    params = init("--corpus", "text.csv", "--media", "photos")
    assert list(params.evaluations) == ["plus-en", "plus-de"]
    assert params.references["test-de"].path == "data/none"


def test_a_folder_gives_one_language_per_file_that_names_one(init, write):
    for name in ("train.en", "captions_de.txt", "fr.txt", "my_notes.txt"):
        write(f"text/{name}", "A dog.")
    files = init("--corpus", "text").corpora["own"].files
    assert files == {"en": "train.en", "de": "captions_de.txt", "fr": "fr.txt"}


def test_another_source_language_gets_a_multilingual_backbone_and_needs_no_parser(init, write):
    write("text.txt", "En hund løper.\n")
    params = init("--corpus", "text.txt", "--lang", "no")
    assert params.corpora["own"].source == "no"
    assert "siglip2" in params.backbone.name
    assert len(params.backbone.revision) == 40
    assert [concepts.count for concepts in params.concepts.values()] == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--corpus", "gone.txt"], "gone.txt is missing"),
        (["--corpus", "empty.txt"], "empty.txt is empty"),
        (["--corpus", "a.txt", "--lang", "klingon"], "Unknown language"),
        (["--corpus", "a.txt", "--media", "gone"], "media folder gone is missing"),
        (["--corpus", "a.txt", "--references", "a.txt"], "--references needs --media"),
        (["--exact", "9"], "--exact needs --corpus or --recipe"),
        (["--corpus", "a.txt", "--pairs-column", "b"], "--pairs-column needs --pairs"),
        (["--recipe", "coco"], "--recipe needs --data"),
        (["--recipe", "flikr", "--data", "."], "use: coco, flickr30k, flickr8k"),
        (["--recipe", "flickr8k", "--data", "."], "flickr8kenc.caption.txt is missing"),
    ],
)
def test_bad_input_leaves_no_project(options, message, cli, write, tmp_path, monkeypatch):
    write("a.txt", "A dog.")
    write("empty.txt", "")
    monkeypatch.chdir(tmp_path)
    assert message in cli("init", "project", *options)[0]
    assert not (tmp_path / "project").exists()


def test_a_backbone_from_the_hub_is_pinned(init, write):
    write("a.txt", "A dog runs. It is wet.")
    options = ["--backbone", "google/siglip2-base-patch16-224", "--split-sentences"]
    params = init("--corpus", "a.txt", *options)
    assert len(params.backbone.revision) == 40
    assert params.corpora["own"].split_sentences


def test_init_never_writes_into_a_folder_in_use(cli, write):
    mine = write("project/params.yaml", "mine")
    assert "not empty" in cli("init", mine.parent)[0]
    assert mine.read_text() == "mine"


def test_repro_names_a_missing_input_before_it_runs(init, cli, write):
    corpus = write("a.txt", "A dog.")
    init("--corpus", "a.txt")
    corpus.unlink()
    assert "corpora.own.path is ../a.txt, which does not exist" in cli("repro")[0]


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("methods.paper.noize", 0.1, "methods.paper.noize: unknown param"),
        ("methods.paper.neighbours", 0, "greater than 0"),
        ("methods.paper.prompts", True, "valid integer"),
        ("decoder.heads", 5, "no multiple of heads 5"),
        ("models.paper.method", "papr", "not one of: base, paper"),
        ("corpora.starter.source", "english", "unknown language 'english'"),
        ("evaluations.paper-en.lang", "it", "not one of: en, zh, de, fr"),
        ("evaluations.paper-en.references", "photos-de", "its references are for"),
        ("evaluations.paper-en.decoding", {"beams": 2}, "beams: unknown param"),
        ("evaluations.paper-en.decoding", {"beams": None}, "beams: unknown param"),
        ("samples.a;b", [], "should match pattern"),
        ("models.paper.training", {"epoch": 2}, "models.paper.training: epoch: unknown param"),
        ("models.paper.languages", ["en", "en"], "named twice"),
        ("evaluations.paper-de.output", "untranslated", "needs an entry of translations"),
        ("version", 2, "version"),
    ],
)
def test_a_wrong_param_is_named(place, value, message):
    content = section = YAML(typ="safe").load(ROOT / "params.yaml")
    *parents, key = place.split(".")
    for parent in parents:
        section = section[parent]
    section[key] = value
    with pytest.raises(UserError, match=message):
        validate_params(content)
