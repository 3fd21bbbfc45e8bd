"""A hash of the code that a stage can run: its own file, and all that this imports, in turn.

The source is only read. Comments, docstrings, layout and the version of Python do not count.
"""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .errors import UserError
from .release import PACKAGE
from .storage import file_hash, text_hash

RESOURCES = (".css", ".html", ".js", ".json", ".toml", ".txt")
# `fit` takes longest, and never runs these folders, though its method could import them.
NOT_FOR_FIT = (Path("methods/scorers"), Path("methods/rerankers"))


class Library:
    """The package's source, and with it the methods and re-rankers of the project here."""

    def __init__(self, package: Path = PACKAGE) -> None:
        own = Path("pipeline")
        found = {file.relative_to(own): file for file in own.glob("methods/*/[!.]*.py")}
        found |= {file.relative_to(package): file for file in package.rglob("[!.]*.py")}
        self.files = {path.with_suffix(""): file for path, file in found.items()}  # by module

    def hash(self, stage: str) -> str:
        hashes = []
        for module in self.reach(stage):
            digest, _, names = _parse(self.files[module].read_bytes(), module)
            beside = self.files[module].parent.rglob("[!.]*") if "__file__" in names else ()
            hashes += [digest, *(file_hash(file) for file in beside if file.suffix in RESOURCES)]
        return text_hash(" ".join(sorted(hashes)))

    def reach(self, stage: str) -> set[Path]:
        found, new = set[Path](), {Path("stages", stage)}
        while new:
            found |= new
            new = {other for module in new for other in self.imports(module)} - found
            new -= {module for module in new if stage == "fit" and module.parent in NOT_FOR_FIT}
        return found

    def imports(self, module: Path) -> Iterator[Path]:
        """The modules of ours that it imports, also inside its functions."""
        _, statements, names = _parse(self.files[module].read_bytes(), module)
        if "import_module" in names:  # it may choose any module of its package
            yield from (other for other in self.files if other.is_relative_to(module.parent))
        for node in statements:
            steps = (node.module or "").split(".")
            if node.level or steps.pop(0) == "multicap":
                base = module.parents[node.level - 1 if node.level else -1].joinpath(*steps)
                for path in (base / alias.name for alias in node.names):
                    places = path, path / "__init__", base, base / "__init__"
                    yield from [place for place in places if place in self.files][:1]


@cache
def _parse(source: bytes, module: Path) -> tuple[str, list[ast.ImportFrom], set[str]]:
    """Its hash, its imports, and the names that it uses."""
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        place = f"pipeline/{module.as_posix()}.py, line {error.lineno}"
        raise UserError(f"{place}: {error.msg}.") from error
    nodes = list(ast.walk(tree))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return text_hash(" ".join(_words(tree))), imports, names


def _words(node: object) -> Iterator[str]:
    """Unlike `ast.dump`, without the empty fields, of which each version of Python adds some."""
    if not isinstance(node, ast.AST):
        yield ascii(node)
        return
    yield type(node).__name__
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            is_docstring = isinstance(child, ast.Expr) and isinstance(child.value, ast.Constant)
            if child is not None and not is_docstring:
                yield field
                yield from _words(child)
    yield "end"
