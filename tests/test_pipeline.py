"""Real DVC runs of a small project."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import FrozenInstanceError, replace

import pytest
import tiny
from dvc.exceptions import ReproductionError
from workspace import best_constant, shell, stages_run, write_corpus

from multicap import Captioner, Unreadable, UserError
from multicap.captioning import steps
from multicap.cli.main import main
from multicap.encoding.features import load_features, save_features
from multicap.encoding.pairs import select_items
from multicap.hub import Pretrained
from multicap.methods.plus.confidence import Calibration
from multicap.reach import PACKAGE, Library

DOWNSTREAM = {"fit@plus", "train@plus", "received@test-en", "report@index"} | {
    f"{stage}@plus-{lang}" for stage in ("predict", "score") for lang in ("en", "zh")
}


def test_a_run_gives_coco_results_metrics_and_a_falling_loss(built):
    results = built.read("data/results/plus-zh/predictions.json")
    assert [r["image_id"] for r in results] == ["a", "b", "more/a", "小狗 1", "clip"]
    assert all(re.fullmatch("一只.色的.站在..里。", r["caption"]) for r in results)
    metrics = built.read("data/results/plus-en/metrics.json")
    assert metrics.keys() >= {"Bleu_4", "ROUGE_L", "distinct", "copied"}
    assert metrics["skipped"] == 0
    assert metrics["CIDEr_low"] < metrics["CIDEr"] < metrics["CIDEr_high"]
    curve = built.read("data/curves/plus.json")
    assert curve[-1]["loss"] < curve[0]["loss"] / 2


def test_pictures_that_the_backbone_understands_beat_any_constant_caption(work):
    """The tiny backbone understands none, so each gets the feature of its own reference."""
    references = work.read("data/references/test-en.json")
    path = work.project / "data/features/media/test.h5"
    sentences = load_features(work.project / "data/features/captions/own.h5")
    seen = select_items(sentences, [texts[0] for _, texts in references["items"]])
    media = load_features(path)
    save_features(path, replace(seen, ids=media.ids, space=media.space))
    work.repro("predict@plus-en", "score@plus-en", single_item=True)
    assert work.read("data/results/plus-en/metrics.json")["Bleu_1"] > best_constant(references) + 5


def test_dvc_shows_the_metrics_and_the_loss_curve(built):
    assert "CIDEr" in built.run("dvc", "metrics", "show")
    assert '"loss"' in built.run("dvc", "plots", "show", "--json")


def test_results_prints_captions_and_a_table(built):
    output = built.run("multicap", "results", "--captions", "1")
    assert built.read("data/results/plus-en/predictions.json")[0]["caption"] in output
    cider = built.read("data/results/plus-zh/metrics.json")["CIDEr"]
    assert re.search(rf"\| plus-zh .* {cider:.1f} +\| [\d.]+ to [\d.]+ +\| 5 ", output)


def test_a_second_repro_runs_nothing_and_status_names_a_change(work):
    assert stages_run(work.run("dvc", "repro")) == set()
    write_corpus(work.root / "text", tiny.PAIRS)
    assert json.loads(work.run("dvc", "status", "--json")).keys() == {"inputs", "corpus@own"}
    planned = stages_run(work.run("multicap", "repro", "--dry", "fit@plus"))
    before = {"corpus@own", "embed_captions@own", "vocabulary@plus", "neighbours@plus", "fit@plus"}
    assert planned == before | {"concepts@nouns", "embed_concepts@nouns"}


def test_new_noise_reruns_only_train_predict_and_score(work):
    work.set(methods__plus__noise=0.5)
    ran = work.repro()
    # DVC rightly skips a `score` whose predictions came out the same.
    assert {"fit@plus", "train@plus", "predict@plus-zh", "report@index"} <= ran <= DOWNSTREAM


def test_new_decoding_fits_no_decoder_again(work):
    work.set(decoding__length_penalty=0.5)
    assert work.repro("train") == {"train@plus"}
    assert '"length_penalty": 0.5' in (work.project / "data/models/plus/config.json").read_text()


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Add a statement to a function of the library, as the stamps see it."""
    package = shutil.copytree(PACKAGE, tmp_path / "edited", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr("multicap.stages.inputs.Library", lambda: Library(package))

    def add(module, function):
        path = package / f"{module}.py"
        pattern = rf"(?ms)^(def {function}\(.*?:\n)(?=    \S)"
        text, count = re.subn(pattern, r"\1    print()\n", path.read_text("utf-8"), count=1)
        assert count
        path.write_text(text, "utf-8")

    return add


def test_an_edit_to_the_library_reruns_the_stages_that_can_run_it(work, edit, capsys):
    edit("cli/main", "main")
    assert work.repro() == set()
    edit("scoring/metrics", "score_items")
    assert work.repro() == {"score@plus-en", "score@plus-zh"}
    edit("encoding/backbone", "unit_vectors")
    shutil.rmtree(work.root / "cache")
    assert work.repro("embed_captions", "embed_media") == {"embed_captions@own", "embed_media@test"}
    assert set(re.findall(r"Embedded (\d+)", capsys.readouterr().err)) == {"0"}


def test_newer_code_reruns_a_stage_only_once_its_raw_data_is_back(work, edit):
    edit("storage", "load")
    edit("reading/corpus", "read_corpus")
    (work.root / "text").rename(work.root / "away")
    (work.root / "backbone").rename(work.root / "gone")
    assert work.repro("embed_captions", allow_missing=True) == set()
    (work.root / "away").rename(work.root / "text")
    assert work.repro("embed_captions") == {"corpus@own"}


def test_a_change_inside_a_linked_folder_reruns_what_depends_on_it(work):
    def embedded():
        assert "embed_media@test" in work.repro("embed_media")
        return load_features(work.project / "data/features/media/test.h5").hashes

    (linked := work.root / "linked").mkdir()
    (work.root / "media/link").symlink_to(linked)
    tiny.picture(7).save(linked / "new.jpg")
    work.set(datasets__test__ids="data/none")
    work.repro("embed_media")
    tiny.picture(8).save(linked / "new.jpg")
    before = embedded()
    tiny.picture(9).save(linked / "other.jpg")
    assert len(set(embedded()) - set(before)) == 1


def test_new_weights_of_a_local_backbone_embed_again(work, capsys):
    tiny.backbone(work.root / "backbone", "siglip", seed=1)
    assert work.repro("embed_captions") == {"embed_captions@own"}
    assert "Embedded 38 sentences" in capsys.readouterr().err


def test_new_neighbours_also_reruns_neighbours_and_embeds_nothing(work):
    work.set(methods__plus__neighbours=2)
    assert work.repro("fit@plus") == {"neighbours@plus", "fit@plus"}


def test_ten_added_sentences_cost_ten_embeddings_even_without_the_cache(work, capsys):
    write_corpus(work.root / "text", tiny.PAIRS)
    shutil.rmtree(work.root / "cache")
    work.repro("embed_captions")
    output = capsys.readouterr().err
    assert re.findall(r"Embedded (\d+) sentences .*; (\d+) were cached", output) == [("10", "38")]


def test_an_added_language_embeds_nothing(work):
    (work.root / "text/train.de").write_text("Ein Tier steht im Park.\n" * 38)
    work.set(corpora__own__files__de="train.de")
    assert work.repro("embed_captions", "concepts") == {"corpus@own"}


def test_without_raw_data_training_goes_on_and_nothing_is_lost(work):
    def kept():
        folders = (work.project / "data" / name for name in ("corpora", "datasets", "features"))
        return {file: file.read_bytes() for folder in folders for file in folder.rglob("*.*")}

    for name in ("backbone", "media", "text", "cache"):
        shutil.rmtree(work.root / name)
    (work.root / "media").mkdir()  # as a disk that is not mounted
    before = kept()
    for options in {}, {"force": True, "allow_missing": True}:
        for stage in ("corpus@own", "dataset@test", "embed_captions@own", "embed_media@test"):
            with suppress(ReproductionError):
                work.repro(stage, single_item=True, **options)
    assert kept() == before
    (work.root / "media").rmdir()
    work.set(training__epochs=1)
    ran = work.repro("predict@plus-en", allow_missing=True)
    assert ran == {"fit@plus", "train@plus", "predict@plus-en"}


def test_an_evaluation_changes_decoding_without_training(work):
    work.set(**{"evaluations__plus-en__decoding": {"max_length": {"default": 3}}})
    assert work.repro() == {
        "predict@plus-en",
        "score@plus-en",
        "report@index",
    }
    results = work.read("data/results/plus-en/predictions.json")
    assert max(len(result["caption"].split()) for result in results) <= 3


@pytest.mark.slow
def test_a_queued_experiment_and_a_metrics_diff_show_what_a_param_changed(work):
    shell("git add --all && git commit --quiet --message=Run", work.project, work.root)
    change = "-S '+evaluations.plus-en.decoding.max_length={default: 3}'"
    queue = f"dvc exp run --queue --name short --allow-missing {change} score@plus-en"
    shell(f"{queue} && dvc exp run --run-all", work.project, work.root)
    changes = json.loads(work.run("dvc", "metrics", "diff", "HEAD", "short", "--json"))
    assert changes.keys() == {"data/results/plus-en/metrics.json"}
    assert changes["data/results/plus-en/metrics.json"]["ROUGE_L"]["diff"] < 0


def test_unreadable_pictures_are_listed_together_and_lose_nothing(work, capsys):
    features = work.project / "data/features/media/test.h5"
    before = features.read_bytes()
    (work.root / "media/a.jpg").write_bytes(b"not a picture")
    (work.root / "media/b.png").write_bytes(b"")
    with pytest.raises(ReproductionError) as raised:
        work.repro()
    assert re.search(
        r"(?s)2 of 5 files cannot be read.*a\.jpg.*b\.png", str(raised.value.__cause__)
    )
    assert features.read_bytes() == before
    work.set(datasets__test__skip_unreadable=True)
    work.repro("score@plus-en")
    assert "are left out" in capsys.readouterr().err
    metrics = work.read("data/results/plus-en/metrics.json")
    assert (metrics["items"], metrics["skipped"]) == (3, 2)


def test_a_file_managers_litter_embeds_and_trains_nothing(work):
    for name in ("media/.DS_Store", "media/more/Thumbs.db", "media/._a.jpg", "text/.DS_Store"):
        (work.root / name).write_text("litter")
    assert work.repro() <= {"corpus@own", "dataset@test"}


@pytest.mark.slow
def test_training_killed_outright_resumes_to_the_same_decoder(work, capsys):
    decoder = work.project / "data/decoders/plus.safetensors"
    checkpoint = work.project / "data/checkpoints/plus.safetensors"
    work.set(training__epochs=40)
    work.stage("fit", "plus")
    whole = decoder.read_bytes()
    decoder.unlink()
    command = [sys.executable, "-m", "multicap.stage", "fit", "plus"]
    with subprocess.Popen(command, cwd=work.project, stderr=subprocess.DEVNULL) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert not decoder.exists()
    work.repro("fit@plus")
    assert "Resuming after epoch" in capsys.readouterr().err
    assert decoder.read_bytes() == whole
    assert not checkpoint.exists()


def test_an_unknown_param_stops_before_any_stage(work):
    work.set(training__epoch=3)
    output = work.run("multicap", "repro", ok=False)
    assert output == "error: params.yaml: training.epoch: unknown param.\n"
    assert stages_run(plain := work.run("dvc", "repro", ok=False)) == set()
    assert output in plain


def test_features_of_another_backbone_are_refused(work):
    tiny.backbone(work.root / "other", "siglip", seed=1)
    work.set(backbone__name="../other")
    work.stage("embed_media", "test")
    with pytest.raises(UserError, match="different backbones"):
        work.stage("predict", "plus-en")


def test_a_project_runs_without_git_and_uses_git_once_it_has_it(work):
    (work.project / ".git").rename(work.root / "git")
    assert stages_run(work.run("multicap", "repro")) == set()
    (work.root / "git").rename(work.project / ".git")
    work.run("multicap", "repro", "inputs")
    assert "no_scm" not in (work.project / ".dvc/config.local").read_text()


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_caption_on_files_equals_predict_on_cached_features(built, tmp_path, lang):
    model = shutil.copytree(built.project / "data/models/plus", tmp_path / "elsewhere")
    files = [
        built.root / "media" / file for _, file in built.read("data/datasets/test.json")["items"]
    ]
    captions = Captioner.load(model).caption(files, lang=lang)
    predictions = built.read(f"data/results/plus-{lang}/predictions.json")
    assert [c.caption for c in captions] == [p["caption"] for p in predictions]
    assert len({(*c.nearest, c.confidence) for c in captions}) > 1  # the files do matter
    with pytest.raises(FrozenInstanceError):
        captions[0].caption = ""


def test_caption_loads_only_the_image_tower_and_only_for_new_files(built, monkeypatch):
    loaded, load = [], Pretrained.load

    def note(self, name, **options):
        loaded.append(name)
        return load(self, name, **options)

    monkeypatch.setattr(Pretrained, "load", note)
    for _ in range(2):  # the second time, the picture is cached
        Captioner.load(built.project / "data/models/plus").caption(built.root / "media/a.jpg")
    assert sorted(loaded) == ["AutoImageProcessor", "SiglipVisionModel"]


def test_caption_goes_on_past_a_bad_file_and_then_exits_1(built, cli, write):
    model, bad = built.project / "data/models/plus", write("bad.jpg", "text")
    status, output = cli("caption", bad, built.root / "media/more", "--model", model, "--json")
    failed, captioned = map(json.loads, output.splitlines())
    assert status == 1
    assert list(failed) == ["path", "error"]
    assert list(captioned)[:6] == ["path", "lang", "caption", "concepts", "nearest", "confidence"]
    assert len(captioned["nearest"]) == 5
    assert isinstance(Captioner.load(model).caption("missing.jpg")[0], Unreadable)


@pytest.mark.parametrize(("even", "warned"), [(9.0, True), (-9.0, False)])
def test_caption_warns_of_a_low_confidence_and_still_captions(
    built, even, warned, monkeypatch, capsys
):
    calibration = Calibration("contrast", even, 0.1)
    monkeypatch.setattr("multicap.methods.plus.memory.Calibration", lambda **stored: calibration)
    model, picture = built.project / "data/models/plus", built.root / "media/a.jpg"
    with pytest.raises(SystemExit, match="0"):
        main(["caption", str(picture), "--model", str(model)])
    output = capsys.readouterr()
    assert "stands in the" in output.out
    assert ("a.jpg: the training text has little like it" in output.err) == warned


def test_a_caller_gets_the_candidates_with_their_scores_from_one_set_up(built, monkeypatch):
    made, generator = [], steps.Generator
    monkeypatch.setattr(steps, "Generator", lambda *given: made.append(1) or generator(*given))
    captioner, picture = (
        Captioner.load(built.project / "data/models/plus"),
        built.root / "media/a.jpg",
    )
    for lang in captioner.languages:
        found, missing = captioner.candidates([picture, "missing.jpg"], lang)
        assert isinstance(missing, Unreadable)
        assert found[0].caption == captioner.caption(picture, lang)[0].caption
        assert found[0].scores.keys() >= {"consensus", "evidence", "likelihood", "copy"}
        assert bool(found[0].scores.get("follow")) == (lang != captioner.languages[0])
        scores = [candidate.score for candidate in found if candidate.sound]
        assert len(scores) > 1
        assert scores == sorted(scores, reverse=True)
    assert len(made) == 1


def test_a_model_for_other_preprocessing_opens_with_a_warning(built, tmp_path, capsys):
    model = shutil.copytree(built.project / "data/models/plus", tmp_path / "model")
    expected = Captioner.load(model).caption(built.root / "media/a.jpg")
    assert "prepared as" not in capsys.readouterr().err
    config = model / "config.json"
    config.write_bytes(config.read_bytes().replace(b"media/1", b"media/0"))
    assert Captioner.load(model).caption(built.root / "media/a.jpg") == expected
    assert "made for pictures prepared as media/0" in capsys.readouterr().err


def test_caption_names_the_languages_of_the_model(built, cli):
    model = built.project / "data/models/plus"
    status, _ = cli("caption", built.root / "media", "--model", model, "--lang", "de")
    assert status == "error: This model does not write 'de'; use: en, zh."


def test_a_moved_backbone_is_accepted_and_another_is_not(built, siglip, tmp_path):
    model = built.project / "data/models/plus"
    assert Captioner.load(model, backbone=str(siglip)).languages == ["en", "zh"]
    with pytest.raises(UserError, match="different backbones"):
        Captioner.load(model, backbone=str(tiny.backbone(tmp_path / "other", "siglip", seed=1)))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("config.json", lambda b: b.replace(b'"version": ', b'"version": 9', 1), "version 9"),
        ("memory.json", lambda b: b.replace(b'"version": ', b'"version": 9', 1), "version 9"),
        ("memory.safetensors", lambda b: b[:999], "damaged"),
        ("vocabulary.json", lambda b: b[:99], "damaged"),
        ("model.safetensors", lambda b: b[:999], "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_named(built, tmp_path, name, change, message):
    model = shutil.copytree(built.project / "data/models/plus", tmp_path / "model")
    (model / name).write_bytes(change((model / name).read_bytes()))
    with pytest.raises(UserError, match=message):
        Captioner.load(model)
