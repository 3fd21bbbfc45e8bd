"""dvc.yaml against the code."""

import subprocess
import sys

import pytest
from imports import ROOT, closure
from ruamel.yaml import YAML

STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]


def test_each_module_is_a_stage():
    assert {path.stem for path in ROOT.glob("stages/[a-z]*.py")} == set(STAGES)


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_the_code_that_it_imports(name):
    imported = closure(ROOT / "stages" / f"{name}.py")
    declared = [dep for dep in STAGES[name]["do"]["deps"] if dep.startswith(("pipeline", "stages"))]
    assert [f for f in imported if not any(f.startswith(dep) for dep in declared)] == []
    assert [dep for dep in declared if not any(f.startswith(dep) for f in imported)] == []


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("stages.index", "torch"),
        ("stages.neighbours", "torch"),
        ("stages.train", "faiss transformers open_clip spacy"),
        ("pipeline.cli.main", "torch numpy pydantic"),
    ],
)
def test_heavy_libraries_load_only_where_they_are_needed(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not set(unwanted.split()) & set(loaded)
