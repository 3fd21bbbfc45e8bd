"""docs/tutorial.md, command by command, and `multicap upgrade`."""

import re
import subprocess
import sys

import pytest
from imports import ROOT
from ruamel.yaml import YAML
from workspace import blocks, shell, stages_run

PATCH, TRAIN, MERGE = blocks("docs/tutorial.md", "sh")
COMMIT = "git add --all && git commit --quiet --message=Work"
REPORT_SECTIONS = ("thumbnails", "maps", "reports")


@pytest.mark.slow
def test_the_tutorial_adds_a_method_embeds_nothing_and_survives_an_upgrade(work):
    def run(script, ok=True):
        return shell(script, work.project, work.root, ok)

    # So that the first commit is of another release than the installed one.
    run("echo '# older' >> pipeline/cli/main.py && git commit --all --amend --no-edit")
    run(PATCH)
    entries = YAML(typ="safe").load(blocks("docs/tutorial.md", "yaml")[0])
    work.set(**{f"{section}__masked": own["masked"] for section, own in entries.items()})
    output = run(TRAIN)
    assert stages_run(output) == {f"{s}@masked" for s in ("vocabulary", "neighbours", "train")}
    assert len(re.findall(r"\tA \w+ \w+ stands in the \w+\.", output)) == 5
    masked = work.read("data/curves/masked.json")
    run("dvc exp run -S methods.masked.mask=0.9 train@masked")
    assert work.read("data/curves/masked.json") != masked
    for command in ("caption ../media --model data/models/masked", "results"):
        assert "`python -m pipeline" in run(f"multicap {command}", ok=False)

    run(MERGE)
    assert "# older" not in (work.project / "pipeline/cli/main.py").read_text("utf-8")
    assert "    mask: Share" in (work.project / "pipeline/settings.py").read_text("utf-8")


def test_the_tutorial_opens_the_features(built):
    command = [sys.executable, "-c", *blocks("docs/tutorial.md", "python")]
    output = subprocess.check_output(command, cwd=built.project, text=True)
    assert output == "A red dog stands in the park. (1, 32)\n"


def without_the_report(work):
    yaml, path = YAML(), work.project / "params.yaml"
    yaml.dump({k: v for k, v in yaml.load(path).items() if k not in REPORT_SECTIONS}, path)
    return path.read_text("utf-8")


def test_params_without_the_reports_sections_run(work):
    without_the_report(work)
    assert stages_run(work.run("multicap", "repro")) == set()


def test_an_upgrade_replaces_the_code_adds_sections_and_loses_nothing(work, cli, monkeypatch):
    monkeypatch.chdir(project := work.project)
    whole, old = YAML(typ="safe").load(project / "params.yaml"), without_the_report(work)
    (project / "pipeline/old.py").write_text("pass")
    (project / "dvc.yaml").write_text("stages: {}")
    (project / ".gitignore").write_text("/data/*/\n__pycache__\n*.pt")
    (project / "pipeline/mine.pt").write_text("mine")
    assert re.search("Commit these first.*dvc.yaml.*old.py", cli("upgrade")[0], re.DOTALL)
    assert (project / "pipeline/old.py").exists()

    shell(COMMIT, project, work.root)
    assert cli("upgrade")[0] == 0
    assert not (project / "pipeline/old.py").exists()
    assert (project / "pipeline/mine.pt").exists()
    assert (project / "dvc.yaml").read_bytes() == (ROOT / "dvc.yaml").read_bytes()
    assert (project / "params.yaml").read_text("utf-8").startswith(old)
    assert YAML(typ="safe").load(project / "params.yaml") == whole
    assert {"*.pt", "/data/report/"} < set((project / ".gitignore").read_text().splitlines())


def test_a_project_does_not_upgrade_from_itself(work):
    assert "own code" in work.run("pipeline", "upgrade", ok=False)
