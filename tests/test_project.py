"""`multicap init`, and the schema of params.yaml."""

import subprocess

import pytest
from imports import ROOT
from ruamel.yaml import YAML

from multicap import UserError
from multicap.params import load_params, validate_params


def test_the_starter_is_a_git_repository_with_its_own_code(init, tmp_path):
    assert init() == load_params(ROOT / "params.yaml")
    tracked = subprocess.check_output(["git", "ls-files"], text=True).split()
    expected = {".dvc/config", "pipeline/params.py", "stages/train.py", "data/starter/corpus.tsv"}
    assert expected <= set(tracked)


def test_a_text_file_is_enough(init, write):
    write("my text.txt", "A dog runs.\nA cat sleeps.\n")
    params = init("--corpus", "my text.txt")
    assert params.corpora["own"].path == "../my text.txt"
    assert {name: model.languages for name, model in params.models.items()} == {"plus": ["en"]}
    assert params.evaluations == {}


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
        (["--recipe", "flikr", "--data", "."], "use: flickr8k, multi30k"),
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
