"""docs/tutorial.md, command by command, and `multicap upgrade`."""

import re
import subprocess
import sys

import pytest
from imports import ROOT
from ruamel.yaml import YAML
from workspace import blocks, shell, stages_run

from multicap import __version__

RERANKER, RERANK, METHOD, TRAIN, MERGE = blocks("docs/tutorial.md", "sh")
RERANK_PARAMS, METHOD_PARAMS = map(YAML(typ="safe").load, blocks("docs/tutorial.md", "yaml"))
COMMIT = "git add --all && git commit --quiet --message=Work"
REPORT_SECTIONS = ("thumbnails", "maps", "reports")


@pytest.mark.slow
def test_the_tutorial_adds_a_reranker_and_a_method_and_survives_an_upgrade(work):
    def run(script, ok=True):
        return shell(script, work.project, work.root, ok)

    # So that the first commit is of another release than the installed one.
    run("echo '# older' >> pipeline/cli/main.py && git commit --all --amend --no-edit")
    run(RERANKER)
    work.set(decoding__rerank=RERANK_PARAMS["decoding"]["rerank"])
    assert stages_run(run(RERANK)) == {"train@plus"}
    code = "from pipeline import Captioner as C; print(C.load('data/models/plus').candidates('$A'))"
    assert "'variety': " in run(f'A=../media/a.jpg; python -c "{code}"')

    run(METHOD)
    work.set(**{f"{section}__masked": x["masked"] for section, x in METHOD_PARAMS.items()})
    output = run(TRAIN)
    assert stages_run(output) == {
        f"{s}@masked" for s in ("vocabulary", "neighbours", "fit", "train")
    }
    assert len(re.findall(r"\tA \w+ \w+ stands in the \w+\.", output)) == 5
    masked = work.read("data/curves/masked.json")
    run("dvc exp run -S methods.masked.options.mask=0.9 fit@masked")
    assert work.read("data/curves/masked.json") != masked
    outside = run("cd .. && multicap caption media --model project/data/models/masked", ok=False)
    assert "no pipeline/methods/custom/masked.py" in outside

    run(MERGE)
    assert "# older" not in (work.project / "pipeline/cli/main.py").read_text("utf-8")
    assert (work.project / "pipeline/methods/custom/masked.py").exists()


def test_caption_runs_the_projects_code_as_its_stages_do(work):
    version = f"multicap {__version__}\n"
    assert work.run("multicap", "--version") == version
    steps = work.project / "pipeline/captioning/steps.py"
    steps.write_text(
        steps.read_text("utf-8").replace("[0].caption", "[0].caption.upper()"), "utf-8"
    )
    arguments = "caption", "../../media/a.jpg", "--model", "models/plus"
    assert " STANDS IN THE " in work.run("multicap", *arguments, cwd=work.project / "data")
    assert (
        work.run("multicap", "--version")
        == f"{version}This project's code: {__version__}, edited\n"
    )


def test_serve_is_handed_to_an_older_project_with_a_note(work):
    (work.project / "pipeline/__init__.py").write_text("")
    (work.project / "pipeline/cli/main.py").write_text("def main(argv): print(argv); exit()")
    output = work.run("multicap", "serve", "--its-own-option")
    assert "['serve', '--its-own-option']" in output
    assert "of release 0.1.0" in output


def test_another_users_project_is_not_run(work, cli, monkeypatch):
    (work.project / "pipeline/cli/main.py").write_text("raise SystemExit('theirs')")
    monkeypatch.chdir(work.project)
    monkeypatch.setattr("os.geteuid", lambda: 12_345)
    status, output = cli("caption", "../media/a.jpg", "--model", "data/models/plus")
    assert (status, " stands in the " in output) == (0, True)


def test_a_param_that_only_the_projects_code_knows_runs_there(work):
    schema = work.project / "pipeline/entries.py"
    text = schema.read_text("utf-8").replace("    spice:", "    mine: int = 0\n    spice:")
    schema.write_text(text, "utf-8")
    work.set(scoring__mine=1)
    assert stages_run(work.run("multicap", "repro", "corpus")) == set()
    assert "`python -m pipeline" in work.run("multicap", "results", ok=False)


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
    (project / "pipeline/methods/custom/mine.py").write_text("pass")
    (project / "dvc.yaml").write_text("stages: {}")
    (project / ".gitignore").write_text("/data/*/\n__pycache__\n*.pt")
    (project / "pipeline/mine.pt").write_text("mine")
    assert re.search("Commit these first.*dvc.yaml.*old.py", cli("upgrade")[0], re.DOTALL)
    assert (project / "pipeline/old.py").exists()

    shell(COMMIT, project, work.root)
    assert cli("upgrade")[0] == 0
    assert not (project / "pipeline/old.py").exists()
    assert (project / "pipeline/mine.pt").exists()
    assert (project / "pipeline/methods/custom/mine.py").exists()
    assert (project / "dvc.yaml").read_bytes() == (ROOT / "dvc.yaml").read_bytes()
    assert (project / "params.yaml").read_text("utf-8").startswith(old)
    assert YAML(typ="safe").load(project / "params.yaml") == whole
    assert {"*.pt", "/data/report/"} < set((project / ".gitignore").read_text().splitlines())


def test_an_upgrade_does_not_bring_back_thumbnails_that_were_left_out(work, cli, monkeypatch):
    monkeypatch.chdir(work.project)
    yaml, path = YAML(), work.project / "params.yaml"
    yaml.dump({k: v for k, v in yaml.load(path).items() if k != "thumbnails"}, path)
    before = path.read_bytes()
    shell(COMMIT, work.project, work.root)
    assert cli("upgrade")[0] == 0
    assert path.read_bytes() == before


def test_a_project_does_not_upgrade_from_itself(work):
    assert "own code" in work.run("pipeline", "upgrade", ok=False)
