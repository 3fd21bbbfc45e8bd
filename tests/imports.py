"""The source files that a stage can run, from its import statements."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
METHODS = ROOT / "pipeline/methods"
# These cannot change a stage's output, so no stage depends on them.
FRAME = {
    ROOT / "pipeline" / f"{name}.py" for name in ("entries", "errors", "layout", "params", "stage")
}


def imported_files(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            base = path.parents[node.level - 1] if node.level else ROOT
            module = base.joinpath(*(node.module or "").split("."))
            for candidate in (module, *(module / alias.name for alias in node.names)):
                file = candidate.with_name(f"{candidate.name}.py")
                if file.is_file():
                    yield file
                elif "methods" in candidate.parts and (candidate / "__init__.py").is_file():
                    yield candidate / "__init__.py"
    if path == METHODS / "__init__.py":  # it imports these by name
        yield from (METHODS / "paper.py", *METHODS.glob("*/__init__.py"))


def closure(path, unused=()):
    found, waiting = set(), [path]
    while waiting:
        if (file := waiting.pop()) not in {*found, *FRAME, *unused}:
            found.add(file)
            waiting += imported_files(file)
    return {file.relative_to(ROOT).as_posix() for file in found}


# `fit` loads these along with a method's class. A test shows that it runs none of them.
NOT_FOR_FITTING = {*METHODS.glob("plus/[a-z]*.py"), METHODS / "rerankers/__init__.py"}
