"""dvc.yaml against the code, and the hashes that tell a stage that its code has changed."""

import ast
import inspect
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import networkx
import pytest
from imports import ROOT
from ruamel.yaml import YAML

from multicap.params import load_params
from multicap.raw_inputs import READERS
from multicap.reach import PACKAGE, Library

STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
FANNED = {name: stage for name, stage in STAGES.items() if name != "inputs"}


def test_each_module_is_a_stage():
    assert {path.stem for path in PACKAGE.glob("stages/[a-z]*.py")} == set(STAGES)


@pytest.mark.parametrize("name", FANNED)
def test_a_stage_depends_on_its_stamp_and_keeps_what_needs_outside_files(name):
    stage = FANNED[name]["do"]
    assert stage["cmd"] == f"python -m multicap.stage {name} ${{key}}"
    stamp = f"data/inputs/{name}/${{key}}.json" if name in READERS else f"data/inputs/{name}.json"
    assert stamp in stage["deps"]
    assert not [dep for dep in stage["deps"] if dep.endswith(".py")]
    if name in READERS:
        assert all(flags["persist"] for out in stage["outs"] for flags in out.values())


def test_no_stage_runs_a_function_that_its_hash_leaves_out(work):
    library, ran = Library(), set()
    work.set(training__epochs=1)
    shutil.rmtree(work.root / "cache")
    shutil.rmtree(work.project / "data/features")
    for locked in YAML(typ="safe").load(work.project / "dvc.lock")["stages"].values():
        name, *entry = locked["cmd"].split()[3:]
        if name == "inputs":
            continue
        with work.entered():
            main, params = import_module(f"multicap.stages.{name}").main, load_params()
            ran.clear()
            sys.setprofile(lambda frame, *_: ran.add(frame.f_code))
            try:
                main(params, *entry)
            finally:
                sys.setprofile(None)
        files = {
            Path(code.co_filename)
            for code in ran
            if code.co_flags & inspect.CO_OPTIMIZED  # no module's or class's body
        }
        counted = {library.files[module] for module in library.reach(name)}
        assert PACKAGE / f"stages/{name}.py" in files
        assert files & {*library.files.values()} <= counted, name


SOURCE = {
    "stages/s": """
from .. import tools
from multicap.shapes import SIDE
def main():
    from ..late import lately
""",
    "tools": '''
def used(x):
    """Scale it."""
    return x * 2  # a remark
''',
    "shapes/__init__": "from .square import SIDE",
    "shapes/square": "SIDE = 'metre'",
    "shapes/unused": "CORNER = 'sharp'",
    "late/__init__": "def lately(): return import_module('.chosen', __name__).CHOICE",
    "late/chosen": "CHOICE = 'this'",
}


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("* 2", "* 3", True),
        ("metre", "foot", True),
        ("'this'", "'that'", True),
        ("sharp", "round", False),
        ("Scale it", "Grow it", False),
        ("a remark", "another\n", False),
    ],
)
def test_only_code_that_a_stage_imports_changes_its_hash(old, new, changes, write, tmp_path):
    hashes = set()
    for text in old, new:
        for name, code in SOURCE.items():
            write(f"{name}.py", code.replace(old, text))
        hashes.add(Library(tmp_path).hash("s"))
    assert len(hashes) == 1 + changes


def test_an_edited_template_changes_the_reports_hash(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "copy", ignore=lambda *_: ["__pycache__"])
    assert Library(package).hash("report") == Library().hash("report")
    (package / "reporting/templates/style.css").write_text("")
    assert Library(package).hash("report") != Library().hash("report")


def test_fitting_and_embedding_reach_nothing_that_comes_after_them():
    def folders(stage):
        return {part for module in Library().reach(stage) for part in module.parent.parts}

    later = {"captioning", "decoding", "scorers", "reporting", "serving", "writing", "cli"}
    assert not folders("fit") & {*later, "reading"}
    assert not folders("embed_captions") & {*later, "plus", "models", "training"}


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("stages.index stages.neighbours stages.embed_concepts stages.inputs", "torch"),
        ("stages.fit stages.train", "faiss transformers open_clip spacy"),
        ("cli.main", "torch numpy pydantic dvc"),
    ],
)
def test_heavy_libraries_load_only_where_they_are_needed(modules, unwanted):
    names = ", ".join(f"multicap.{name}" for name in modules.split())
    code = f"import sys, {names}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(unwanted.split()) & set(loaded)


def test_no_code_outside_the_methods_imports_plus():
    library = Library()
    outside = [m for m in library.files if m.parts[0] not in ("methods", "__init__", "stage")]
    imported = {other for module in outside for other in library.imports(module)}
    assert Path("methods/interface") in imported
    assert [module for module in imported if module.is_relative_to("methods/plus")] == []


def test_no_packages_import_in_a_circle():
    graph, package = networkx.DiGraph(), ROOT / "pipeline"
    for file in {*package.rglob("*.py")} - {package / "__init__.py"}:
        parts = file.relative_to(package).with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                names = [node.module] if node.module else [alias.name for alias in node.names]
                graph.add_edges_from((parts[0], name.split(".")[0]) for name in names)
    assert graph.has_edge("captioning", "methods")
    assert list(networkx.simple_cycles(graph)) == []
