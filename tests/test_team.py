"""docs/team.md, command by command, with a folder and with S3 as the remote."""

import os
import re
import shutil

import pytest
import tiny
from seaweed import BUCKET, s3_server
from workspace import Workspace, blocks, shell, stages_run

pytestmark = pytest.mark.slow

PUSH, PULL, TRAIN, ADD = blocks("docs/team.md", "sh")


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
    work.run("multicap", "repro")
    return work


@pytest.fixture(scope="module", params=["folder", "s3"])
def team(request, first, tmp_path_factory):
    """The environment of a team whose first member has pushed."""
    root = tmp_path_factory.mktemp("team")
    own = shutil.copytree(first.root, root / "first")
    shell("git init --bare repository", root, own)
    shared = {"REPOSITORY": root / "repository", "REMOTE": root / "remote"}
    if request.param == "folder":
        shell(PUSH, own / "project", own, **shared)
        yield shared
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with s3_server(tmp_path_factory.mktemp("s3")) as keys:
            shared |= keys | {"REMOTE": f"s3://{BUCKET}/shop"}
            shell(PUSH, own / "project", own, **shared)
            yield shared


@pytest.fixture
def clone(team, tmp_path):
    shell(PULL, tmp_path, tmp_path, **team)
    (tmp_path / "shop").rename(tmp_path / "project")
    return Workspace(tmp_path)


def test_a_teammate_trains_from_features_and_never_loses_them(clone):
    def run(script, ok=True):  # without the remote's address or keys
        return shell(script, clone.project, clone.root, ok)

    assert stages_run(run("multicap repro")) == set()
    report = clone.project / "data/report/index.html"
    pulled = report.read_bytes()
    run("multicap repro --force --single-item report")
    assert report.read_bytes() == pulled
    assert b"<img " in pulled
    clone.set(training__seed=1)
    output = run(TRAIN)
    needed = {"fit@plus", "train@plus", "predict@plus-en", "report@index"}
    assert needed <= stages_run(output) <= needed | {"score@plus-en", "received@test-en"}
    assert "| plus-en " in output
    assert not [*clone.root.glob("xdg/multicap"), *clone.root.glob("hub/hub")]

    features = clone.project / "data/features/media/test.h5"
    pulled = features.read_bytes()
    run("multicap repro --force --single-item embed_media@test", ok=False)
    assert features.read_bytes() == pulled
    run("dvc repro --force --single-item embed_media@test", ok=False)
    assert not features.exists()  # as the page warns
    run("dvc checkout")
    assert features.read_bytes() == pulled


def test_a_teammate_embeds_only_the_sentences_that_they_add(clone, first):
    shutil.copytree(first.root / "backbone", clone.root / "backbone")
    added = "".join(f"A dog stands in park {n}.\n" for n in range(100))
    (clone.root / "text.txt").write_text((first.root / "text.txt").read_text() + added)
    spacy_model = os.environ.get("XDG_CACHE_HOME", "")
    output = shell(ADD, clone.project, clone.root, XDG_CACHE_HOME=spacy_model)
    assert re.search(r"Embedded 100 sentences .*; 48 were cached", output)
    assert len(clone.read("data/models/plus/memory.json")["sentences"]["en"]) == 148
