"""What the releases 0.1.0 (64d0d4e) and 0.2.0 (193c6fa) stored, against today's code."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import pytest
import tiny
from workspace import Workspace, shell

from multicap import Caption, Captioner, TextCaption, Unreadable, UserError, read_corrections
from multicap.encoding.backbone_transformers import TransformersBackbone
from multicap.encoding.features import load_features
from multicap.params import load_params

RELEASED = Path(__file__).with_name("released")
CAPTIONS = json.loads((RELEASED / "captions.json").read_bytes())


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "stored"))
    monkeypatch.setenv("MULTICAP_CACHE", str(Path("cache").resolve()))


@pytest.mark.parametrize("name", CAPTIONS)
def test_each_kind_of_model_gives_its_captions_from_the_cache(name, stored, monkeypatch, capsys):
    captioner = Captioner.load(f"models/{name}", backbone="backbone")
    captioner.caption("media/clip.mp4")  # videos alone are embedded again
    monkeypatch.delattr(TransformersBackbone, "encode_images")
    monkeypatch.delattr(TransformersBackbone, "encode_text")
    assert captioner.languages == list(CAPTIONS[name])
    for lang, expected in CAPTIONS[name].items():
        found = captioner.caption([row["path"] for row in expected if "path" in row], lang=lang)
        if captioner.source:
            found += captioner.caption_text([r["text"] for r in expected if "text" in r], lang)
        for result, row in zip(found, expected, strict=True):
            # A confidence is rounded, so the last bit of a sum can move it by a step.
            near = (
                {"confidence": pytest.approx(row["confidence"], abs=0.002)} if "path" in row else {}
            )
            assert {key: getattr(result, key) for key in row} == row | near
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize("name", ["text-only", "plus", "tuned"])
def test_models_with_facts_unlabelled_pictures_and_pairs_give_their_captions(name, stored):
    captioner = Captioner.load(f"0.2.0/models/{name}", backbone="backbone")
    for brand, rows in json.loads(Path("0.2.0/captions.json").read_bytes())[name].items():
        found = captioner.caption([row["path"] for row in rows], facts={"brand": brand})
        assert [(x.caption, x.nearest) for x in found] == [
            (x["caption"], x["nearest"]) for x in rows
        ]
        expected = [row["confidence"] for row in rows]
        assert [x.confidence for x in found] == pytest.approx(expected, abs=0.002)


def test_estimated_features_corrections_and_params_open_whole():
    assert len(load_features(RELEASED / "0.2.0/own.h5").ids) == 2 * len(tiny.PAIRS)
    (row,) = read_corrections(RELEASED / "0.2.0/corrections.csv", [RELEASED / "media"]).rows
    assert (row.file.name, row.caption) == ("0.png", "Acme black cat stands in the street")
    assert load_params(RELEASED / "0.2.0/params.yaml").model_names == ["text-only", "plus", "tuned"]


def test_its_features_and_params_open_whole(capsys):
    features = {p.parent.name + "/" + p.stem: load_features(p) for p in RELEASED.glob("p*/**/*.h5")}
    assert "test.h5 has 1 videos that release 0.1.0 embedded" in capsys.readouterr().err
    assert features["captions/own"].ids == [english for english, _ in tiny.PAIRS]
    assert [len(rows) for rows in features["media/test"].per_item()] == [1, 1, 1, 1, 8]
    assert [len(features[f"concepts/{name}"].ids) for name in ("none", "nouns")] == [0, 8]
    params = load_params(RELEASED / "project/params.yaml")
    assert [*params.models, *params.paired_models] == ["plus", "paper", "tuned", "nic"]
    assert (params.decoding.voters, params.training_of("tuned").learning_rate) == (100, 1e-5)


def test_its_exports_keep_their_arguments_and_fields(stored):
    captioner = Captioner.load("models/plus", backbone="backbone", revision=None)
    first = CAPTIONS["plus"]["en"][0]
    found, bad = captioner.stream([tiny.picture(0), "gone.jpg"], lang="en", frames=8)
    assert (found.path, found.caption) == ("<picture 0>", first["caption"])
    assert bad == Unreadable("gone.jpg", bad.error)
    assert Caption("a.jpg", "en", "A dog.", [], [], 0.4).doubtful
    assert TextCaption("A dog.", "zh", "狗。", []).caption == "狗。"
    with pytest.raises(UserError):
        captioner.caption("media/0.png", "de")


def test_its_documented_commands_run(stored, cli):
    def output(command):
        status, printed = cli(*command.split())
        assert status == 0, status
        return printed

    model = "--model models/plus --backbone backbone"
    expected = [row["caption"] for row in CAPTIONS["plus"]["zh"]]
    files = "--csv out.csv --metadata --txt --overwrite"
    lines = output(f"caption media {model} --lang zh --frames 8 --json {files}").splitlines()
    assert [json.loads(line)["caption"] for line in lines] == expected[:5]
    rows = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert [row["caption"] for row in rows] == expected[:5]
    text = cli("caption", "--text", tiny.PAIRS[0][0], *model.split(), "--lang", "zh")
    assert text == (0, f"{expected[5]}\n")
    pair = "--references references.csv --predictions references.csv"
    assert json.loads(output(f"score {pair} --lang zh --no-meteor --json"))["Bleu_1"] == 100
    assert "captions: 48" in output("inspect text/train.en --encoding utf-8")
    assert "公园" in output("words text/train.zh --lang zh --top 20")
    assert "entries" in output("cache")
    assert "Removed 0 entries" in output("cache --prune 100000")
    options = "--media media --references references.csv --pairs media references.csv"
    output(f"init shop --corpus text {options} --lang en --split-sentences --backbone backbone")
    assert list(load_params(Path("shop/params.yaml")).paired_models) == ["tuned"]


@pytest.mark.slow
def test_its_project_survives_an_upgrade_and_embeds_only_videos_again(tmp_path, capsys):
    work = Workspace(shutil.copytree(RELEASED, tmp_path / "work"))
    shutil.rmtree(work.root / "cache")  # the project's features must do
    for name in ("dvc.yaml", "dvc.lock"):
        (work.project / f"{name}.txt").rename(work.project / name)
    (work.project / "data/none").touch()
    (work.project / ".gitignore").write_text("/data/*/\n__pycache__\n")
    (work.project / ".dvcignore").write_text("__pycache__\n")
    params = (work.project / "params.yaml").read_bytes()

    def run(script):
        spacy_model = os.environ.get("XDG_CACHE_HOME", "")
        return shell(script, work.project, work.root, XDG_CACHE_HOME=spacy_model)

    run("git init -q && dvc init -q && git add --all && git commit -qm Old && multicap upgrade")
    assert (work.project / "params.yaml").read_bytes() == params
    assert work.repro() >= {"fit@plus", "train@paper", "train_pairs@tuned", "report@index"}
    assert set(re.findall(r"Embedded (\d+) ", capsys.readouterr().err)) == {"0", "1"}  # the video
    assert "| tuned-zh " in run("multicap results --captions 5")
