"""dvc.yaml against the code, and the hashes that tell a stage that its code has changed."""

import ast
import inspect
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from imports import ROOT
from ruamel.yaml import YAML

from multicap.params import load_params
from multicap.raw_inputs import READERS
from multicap.reach import PACKAGE, Library, Reach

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
        counted = {
            (library.files[module], inner.name)
            for module, node in Reach(library, Path("stages", name)).parts
            for inner in ast.walk(node)
            if isinstance(inner, ast.FunctionDef)
        }
        functions = {
            (Path(code.co_filename), code.co_name)
            for code in ran
            if Path(code.co_filename) in library.files.values()
            and code.co_flags & inspect.CO_OPTIMIZED  # no module's or class's body
            and code.co_name.isidentifier()
        }
        assert (PACKAGE / f"stages/{name}.py", "main") in functions
        assert functions - counted == set(), name


STAGE = """
from .. import tools
from ..shapes import Square

def main():
    from ..late import lately
    return tools.used(Square().area()) + lately()
"""
TOOLS = '''
LIMIT, OTHER = 1, 1
SCALE = 1
def used(x: int):
    """Scale it."""
    return x * SCALE * LIMIT  # a remark
def unused():
    return "unused"
'''
SHAPES = """
class Shape:
    def area(self):
        return self.side() ** 2
class Square(Shape):
    def __init__(self):
        self.unit = "metre"
    def side(self):
        return 3
    def used(self):
        return "corner"
"""
LATE = """
from importlib import import_module
def lately():
    return import_module(".chosen", __package__).CHOICE
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("SCALE = 1", "SCALE = 2", True),
        ("= 1, 1", "= 2, 1", True),
        ("** 2", "** 3", True),
        ("return 3", "return 4", True),
        ("metre", "foot", True),
        ("'this'", "'that'", True),
        ('"unused"', '"other"', False),
        ("corner", "edge", False),
        ("Scale it", "Grow it", False),
        ("a remark", "another\n", False),
        ("x: int", "x: float", False),
    ],
)
def test_only_an_edit_that_a_stage_can_run_changes_its_hash(old, new, changes, write, tmp_path):
    files = {"stages/s": STAGE, "tools": TOOLS, "shapes": SHAPES, "late": LATE}
    hashes = set()
    for text in old, new:
        for name, code in (files | {"chosen": "CHOICE = 'this'"}).items():
            write(f"{name}.py", code.replace(old, text))
        hashes.add(Library(tmp_path).hash("s"))
    assert len(hashes) == 1 + changes


def test_fitting_and_embedding_reach_nothing_that_comes_after_them():
    library = Library()

    def packages(stage):
        return {module.parts[0] for module, _ in Reach(library, Path("stages", stage)).parts}

    later = {"captioning", "decoding", "reporting", "serving", "writing", "cli"}
    assert not packages("fit") & {*later, "reading"}
    assert not packages("embed_captions") & {*later, "methods", "models", "training"}
    assert Reach(library, Path("stages/report")).resources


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
    def particular(library):
        return {
            module.as_posix()
            for module in library.files
            for nodes in library.definitions(module).values()
            for source, _ in (library.imported(module, node) for node in nodes)
            if source and source.parts[:2] == ("methods", "plus")
        }

    found = particular(Library())
    assert "methods/plus/__init__" in found
    assert [name for name in found if not name.startswith("methods/")] == []
