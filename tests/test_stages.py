"""dvc.yaml against the code."""

import re
import subprocess
import sys

import pytest
from imports import NOT_FOR_FITTING, ROOT, closure
from ruamel.yaml import YAML

STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]


def test_each_module_is_a_stage():
    assert {path.stem for path in ROOT.glob("stages/[a-z]*.py")} == set(STAGES)


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_the_code_that_it_imports(name):
    imported = closure(ROOT / "stages" / f"{name}.py", NOT_FOR_FITTING if name == "fit" else ())
    declared = [dep for dep in STAGES[name]["do"]["deps"] if dep.startswith(("pipeline", "stages"))]
    assert [f for f in imported if not any(f.startswith(dep) for dep in declared)] == []
    assert [dep for dep in declared if not any(f.startswith(dep) for f in imported)] == []


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("stages.index", "torch"),
        ("stages.neighbours", "torch"),
        ("stages.embed_concepts", "torch"),
        ("stages.fit", "faiss transformers open_clip spacy"),
        ("stages.train", "faiss transformers open_clip spacy"),
        ("pipeline.cli.main", "torch numpy pydantic"),
    ],
)
def test_heavy_libraries_load_only_where_they_are_needed(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not set(unwanted.split()) & set(loaded)


def test_fitting_runs_no_function_of_a_file_that_it_does_not_depend_on(work):
    code = (
        "import sys, torch._dynamo, pipeline.methods.plus; from stages import fit\n"
        "ran = set(); sys.setprofile(lambda frame, *_: ran.add(frame.f_code.co_filename))\n"
        "fit.run_stage(fit.main); print(*ran, sep='\\n')"
    )
    work.set(training__epochs=1)
    ran = subprocess.check_output([sys.executable, "-c", code, "plus"], cwd=work.project, text=True)
    assert "pipeline/methods/paper.py" in ran
    assert [file for file in NOT_FOR_FITTING if file.relative_to(ROOT).as_posix() in ran] == []


def test_only_a_method_knows_of_a_memory():
    files = [*ROOT.glob("pipeline/**/*.py"), *ROOT.glob("stages/*.py")]
    # The schema only turns the released key `memory` into the name of a method.
    asking = [f for f in files if re.search(r"\.memory\b|methods\.plus", f.read_text("utf-8"))]
    assert {file.relative_to(ROOT).parts[1] for file in asking} == {"methods", "settings.py"}
