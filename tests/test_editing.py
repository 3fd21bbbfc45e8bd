"""docs/tutorial.md, command by command, and `multicap upgrade`."""

import json
import re
import shutil
import tarfile

import pytest
from imports import ROOT
from ruamel.yaml import YAML
from workspace import Workspace, blocks, shell

from multicap import Captioner, UserError, __version__
from multicap.encoding.features import load_features

RERANKER, RERANK, MATCH, METHOD, TRAIN, UPGRADE = blocks("docs/tutorial.md", "sh")
RERANK_PARAMS, METHOD_PARAMS = map(YAML(typ="safe").load, blocks("docs/tutorial.md", "yaml"))


def follow(script, work, cli):
    """A block of `multicap` commands, in this process. Returns the stages, and the last output."""
    ran, output = set(), ""
    for _, command, *arguments in map(str.split, script.splitlines()):
        if command == "repro":
            ran |= work.repro(*arguments)
            continue
        with work.entered():
            status, output = cli(command, *arguments)
        assert status == 0, status
    return ran, output


def test_the_tutorial_adds_two_rerankers(work, cli):
    shell(RERANKER + MATCH, work.project, work.root)
    work.set(decoding__rerank=RERANK_PARAMS["decoding"]["rerank"] | {"match": 1.0})
    assert follow(RERANK, work, cli)[0] == {"train@plus"}
    with work.entered():
        (candidates,) = Captioner.load("data/models/plus").candidates("../media/a.jpg")
    sentences = load_features(work.project / "data/features/captions/own.h5")
    picture = load_features(work.project / "data/features/media/test.h5").vectors[0]
    learnt = next(one for one in candidates if one.caption in sentences.ids)
    cosine = sentences.vectors[sentences.ids.index(learnt.caption)].astype(float) @ picture
    assert learnt.scores["match"] == pytest.approx(cosine, abs=0.01)
    assert learnt.scores["variety"] == 2


def test_the_tutorial_adds_a_method_that_only_its_own_project_runs(work, cli):
    shell(METHOD, work.project, work.root)
    work.set(**{f"{section}__masked": x["masked"] for section, x in METHOD_PARAMS.items()})
    ran, output = follow(TRAIN, work, cli)
    assert ran == {f"{stage}@masked" for stage in ("vocabulary", "neighbours", "fit", "train")}
    assert len(re.findall(r"\tA \w+ \w+ stands in the \w+\.", output)) == 5
    masked = work.read("data/curves/masked.json")
    with (work.project / "pipeline/methods/custom/masked.py").open("a") as file:
        file.write("EDITED = True\n")
    assert work.repro("fit@masked") == {"fit@masked"}
    work.set(methods__masked__options={"mask": 0.9})
    work.stage("fit", "masked")
    assert work.read("data/curves/masked.json") != masked
    elsewhere = shutil.copytree(work.project / "data/models/masked", work.root / "model")
    with work.entered(), pytest.raises(UserError, match=r"pipeline/methods/custom/masked\.py"):
        Captioner.load(elsewhere)


def test_a_mistake_in_a_users_file_is_named_before_anything_runs(work):
    (work.project / "pipeline/methods/custom/mine.py").write_text("pass\ndef (")
    with pytest.raises(UserError, match=r"custom/mine\.py, line 2"):
        work.stage("inputs")


def test_the_tutorial_opens_the_features(built, capsys):
    with built.entered():
        exec(*blocks("docs/tutorial.md", "python"), {})
    assert capsys.readouterr().out == "A red dog stands in the park. (1, 32)\n"


def test_params_without_the_reports_sections_run(work):
    yaml, path = YAML(), work.project / "params.yaml"
    left_out = ("thumbnails", "maps", "reports")
    yaml.dump({key: x for key, x in yaml.load(path).items() if key not in left_out}, path)
    assert work.repro() == set()


@pytest.fixture
def old(tmp_path):
    """As release 0.2.0 left it, with its copy of the code and the tutorial's re-ranker."""
    with tarfile.open(ROOT / "tests/projects/0.2.0.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    work = Workspace(tmp_path / "old")
    shell("git init -q && git add --all && git commit -qm Old", work.project, work.root)
    return work


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    named = {file.relative_to(folder).as_posix(): file for file in files}
    return {name: file.read_bytes() for name, file in named.items() if not name.startswith(".")}


def test_an_upgrade_keeps_the_captions_and_embeds_only_what_has_changed(old, cli, capsys):
    def captions():
        _, output = follow("multicap caption ../media --model data/models/plus --json", old, cli)
        return [json.loads(line)["caption"] for line in output.splitlines()]

    stored = (old.root / "captions.jsonl").read_text("utf-8").splitlines()
    before = contents(old.project)
    with old.entered():
        assert "`multicap upgrade`" in cli("repro")[0]
    upgrade, repro = UPGRADE.splitlines()
    follow(upgrade, old, cli)
    after = contents(old.project)
    assert [name for name in after if name.endswith(".py")] == [
        "pipeline/methods/rerankers/variety.py"
    ]
    changed = {name for name in before.keys() & after.keys() if before[name] != after[name]}
    assert changed <= {"dvc.yaml", "data/README.md", "pipeline/project/starter.yaml"}
    assert all(name.startswith(("pipeline/", "stages/")) for name in before.keys() - after.keys())
    assert after["data/release"].decode().strip() == __version__
    assert captions() == [json.loads(line)["caption"] for line in stored]

    shutil.rmtree(old.root / "cache")  # the project's features must do
    assert {"embed_media@test", "fit@plus", "report@index"} <= follow(repro, old, cli)[0]
    assert set(re.findall(r"Embedded (\d+) ", capsys.readouterr().err)) == {"0"}
    assert "variety" in old.read("data/models/plus/config.json")["decoding"]["rerank"]
    assert "data/inputs" not in shell("git status --short", old.project, old.root)


def test_a_teammate_without_raw_data_upgrades_and_trains(old, cli):
    for name in ("backbone", "media", "text"):
        shutil.rmtree(old.root / name)
    (old.root / "references.csv").unlink()
    follow("multicap upgrade", old, cli)
    ran = old.repro("score", allow_missing=True)
    assert {"fit@plus", "score@plus-en"} <= ran
    assert not [stage for stage in ran if re.match("corpus|dataset|embed", stage)]


@pytest.mark.parametrize("name", ["pipeline/models/card.py", "stages/mine.py", "dvc.yaml"])
def test_an_upgrade_stops_at_an_edited_copy_and_changes_nothing(name, old, cli):
    with (old.project / name).open("a") as file:
        file.write("# Mine.\n")
    shell("git add --all && git commit -qm Mine", old.project, old.root)
    before = contents(old.project)
    with old.entered():
        assert f"as a release wrote them: {name}." in cli("upgrade")[0]
    assert contents(old.project) == before


def test_caption_never_runs_a_projects_copy_of_the_library(old, cli):
    for file in old.project.glob("pipeline/**/__init__.py"):
        file.write_text("raise SystemExit('theirs')")
    _, output = follow("multicap caption ../media/a.jpg --model data/models/plus", old, cli)
    assert " stands in the " in output


def test_another_release_with_the_same_stages_runs_and_is_recorded(work):
    (record := work.project / "data/release").write_text("0.0.1\n")
    assert work.repro() == set()
    assert record.read_text() == f"{__version__}\n"


def test_the_source_itself_is_not_upgraded(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "own source" in cli("upgrade")[0]
