"""docs/team.md, command by command, with a folder and with S3 as the remote."""

import re
import shutil

import pytest
import tiny
from seaweed import BUCKET, s3_server
from workspace import Workspace, blocks, shell, stages_run

pytestmark = pytest.mark.slow

PUSH, PULL, TRAIN, ADD, SHARE = blocks("docs/team.md", "sh")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """With concept prompts, so that spaCy's model is among what the others go without."""
    work = Workspace(tmp_path_factory.mktemp("first"))
    (work.root / "text.txt").write_text("".join(f"{english}\n" for english, _ in tiny.PAIRS))
    (work.root / "media").mkdir()
    for n in range(3):
        tiny.picture(n).save(work.root / f"media/{n}.jpg")
    (work.root / "references.tsv").write_text("".join(f"{n}.jpg\tA dog {n}.\n" for n in range(3)))
    tiny.backbone(work.root / "backbone", "siglip")
    options = ["--corpus", "text.txt", "--media", "media", "--references", "references.tsv"]
    work.run("multicap", "init", "project", *options, "--backbone", "backbone", cwd=work.root)
    work.set(
        backbone__name="../backbone",
        concepts__none__count=10,
        methods__plus__prompts=2,
        decoder={"layers": 1, "width": 32, "heads": 2, "feedforward": 64},
        training={"epochs": 2, "batch_size": 16, "learning_rate": 0.01},
        scoring__meteor=False,
    )
    work.repro()
    return work


def pushed(first, root, **shared):
    """The environment of a team whose first member has pushed."""
    own = shutil.copytree(first.root, root / "first")
    shell("git init --bare repository", root, own)
    shared = {"REPOSITORY": root / "repository", "REMOTE": root / "remote"} | shared
    assert stages_run(shell(PUSH, own / "project", own, **shared)) == set()
    return shared


def pulled(root, team):
    root.mkdir(exist_ok=True)
    shell(PULL, root, root, **team)
    (root / "shop").rename(root / "project")
    return Workspace(root)


def features(work):
    return {file.name: file.read_bytes() for file in work.project.glob("data/features/[cm]*/*")}


@pytest.fixture(scope="module")
def team(first, tmp_path_factory):
    return pushed(first, tmp_path_factory.mktemp("team"))


def test_the_page_uses_dvc_and_git_alone():
    assert "multicap" not in "".join([PUSH, PULL, TRAIN, ADD, SHARE])


def test_a_teammate_trains_from_features_and_never_loses_them(team, first, tmp_path):
    def run(script, ok=True):  # without the remote's address or keys
        return shell(script, clone.project, clone.root, ok)

    clone = pulled(tmp_path, team)
    assert "text.txt" in run("dvc repro", ok=False)
    assert features(clone) == features(first)
    clone.set(training__seed=1)
    ran = {stage.split("@")[0] for stage in stages_run(run(TRAIN))}
    needed = {"fit", "train", "predict", "report"}
    assert needed <= ran <= needed | {"score", "received"}
    assert clone.read("data/curves/plus.json") != first.read("data/curves/plus.json")
    assert "<img " not in (clone.project / "data/report/index.html").read_text("utf-8")
    assert not [*clone.root.glob("xdg/multicap"), *clone.root.glob("hub/hub")]
    assert features(clone) == features(first)


def test_a_teammate_embeds_only_the_sentences_that_they_add(team, first, tmp_path):
    clone = pulled(tmp_path, team)
    shutil.copytree(first.root / "backbone", clone.root / "backbone")
    added = "".join(f"A dog stands in park {n}.\n" for n in range(100))
    (clone.root / "text.txt").write_text((first.root / "text.txt").read_text() + added)
    output = shell(f"{ADD.strip()} embed_captions", clone.project, clone.root)
    assert re.search(r"Embedded 100 sentences .*; 48 were cached", output)
    clone.repro(allow_missing=True)
    assert len(clone.read("data/models/plus/memory.json")["sentences"]["en"]) == 148


def test_thumbnails_stay_at_home_unless_they_are_shared(team, first):
    own, repository = team["REMOTE"].with_name("first"), team["REPOSITORY"]
    _, thumbnail = first.read("data/exhibits/thumbnails/test.json")["items"][0]
    assert thumbnail in (own / "project/data/report/index.html").read_text("utf-8")
    sent = [file.read_bytes() for file in team["REMOTE"].rglob("*") if file.is_file()]
    assert features(first)["own.h5"] in sent
    assert not any(thumbnail.encode() in content for content in sent)
    assert thumbnail not in shell("git log --all --patch", repository, own)
    assert thumbnail in shell(f"{SHARE}git show", own / "project", own)


def test_s3_carries_the_same_features(first, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    (tmp_path / "s3").mkdir()
    with s3_server(tmp_path / "s3") as keys:
        team = pushed(first, tmp_path, **keys, REMOTE=f"s3://{BUCKET}/shop")
        assert features(pulled(tmp_path / "second", team)) == features(first)
