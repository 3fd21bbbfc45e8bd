"""A hash of the code that a stage can run, found by reading the source and importing none of it.

From the stage's `main`, it follows each name to its definition. A method counts once its class
does and some counted code has an attribute of its name, so it may count too much. Comments,
docstrings, the types in signatures, layout and the version of Python do not count.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from .errors import UserError
from .release import PACKAGE
from .storage import file_hash, text_hash

RESOURCES = (".css", ".html", ".js", ".json", ".txt")
Part = tuple[Path, ast.AST]  # a module's path, without `.py`, and one statement of it


class Library:
    """The package's source, and with it the methods and re-rankers of the project here."""

    def __init__(self, package: Path = PACKAGE) -> None:
        self.package = package
        own = Path("pipeline")
        found = {file.relative_to(own): file for file in own.glob("methods/*/[!.]*.py")}
        found |= {file.relative_to(package): file for file in package.rglob("[!.]*.py")}
        self.files = {path.with_suffix(""): file for path, file in found.items()}
        self.definitions = cache(lambda module: _parse(self.files[module].read_bytes(), module))

    def hash(self, stage: str) -> str:
        reach = Reach(self, Path("stages", stage))
        hashes = [_summary(node)[0] for _, node in reach.parts]
        return text_hash(" ".join(sorted([*hashes, *map(file_hash, reach.resources)])))

    def imported(self, module: Path, node: ast.AST) -> tuple[Path | None, str]:
        """The module of ours that an import reads, and the name in it: none for all of it."""
        if not isinstance(node, ast.ImportFrom):
            return None, ""
        steps, name = (node.module or "").split("."), node.names[0].name
        if not node.level and steps.pop(0) != "multicap":
            return None, ""
        base = module.parents[node.level - 1 if node.level else -1].joinpath(*steps)
        for path, inner in (base / name, ""), (base, name):
            if found := [x for x in (path, path / "__init__") if x in self.files]:
                return found[0], inner
        return None, ""


class Reach:
    def __init__(self, library: Library, stage: Path) -> None:
        self.library = library
        self.parts: set[Part] = set()
        self.resources: set[Path] = set()
        self._attributes: set[str] = set()
        self._members: dict[str, list[Part]] = defaultdict(list)  # each waits for its name
        self._next: list[Part] = []
        self._use(stage, "main")
        self._use(stage, "Params")  # which it is given
        while self._next:
            if (part := self._next.pop()) not in self.parts:
                self.parts.add(part)
                self._follow(*part)

    def _follow(self, module: Path, node: ast.AST) -> None:
        for name, member in getattr(node, "members", []):
            self._offer(name, (module, member))
        for name, attribute in _summary(node)[1]:
            if not self._use(module, name, attribute):
                self._mention(attribute)
            if name == "import_module":  # it may choose any module of its package
                for other in self.library.files:
                    if other.is_relative_to(module.parent):
                        self._offer_module(other)
            if name == "__file__":
                self._use_resources(self.library.package / module.parent)

    def _use(self, module: Path, name: str, attribute: str = "") -> bool:
        """Whether the attribute was found, as that of `storage.load` or `Model.load` is."""
        definitions, found = self.library.definitions(module), False
        self._next += [(module, node) for key in (name, "") for node in definitions.get(key, [])]
        for node in definitions.get(name, []):
            members = [(module, x) for key, x in getattr(node, "members", []) if key == attribute]
            self._next += members
            found |= bool(members)
            source, inner = self.library.imported(module, node)
            if source and inner:
                found |= self._use(source, inner, attribute)
            elif source and attribute and attribute in self.library.definitions(source):
                self._use(source, attribute)
                found = True
            elif source:
                self._offer_module(source)
        return found

    def _mention(self, attribute: str) -> None:
        self._attributes.add(attribute)
        self._next += self._members.pop(attribute, [])

    def _offer(self, name: str, part: Part) -> None:
        (self._next if name in self._attributes else self._members[name]).append(part)

    def _offer_module(self, module: Path) -> None:
        for name in filter(None, self.library.definitions(module)):
            self._offer(name, (module, ast.Name(name)))

    def _use_resources(self, folder: Path) -> None:
        for file in folder.rglob("[!.]*"):
            if file.suffix in RESOURCES:
                self.resources.add(file)
                for attribute in re.findall(r"\.(\w+)", file.read_text("utf-8")):  # of templates
                    self._mention(attribute)


@cache
def _parse(source: bytes, module: Path) -> dict[str, list[ast.AST]]:
    """The statements that give each name. Those that give none are under the empty name."""
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        place = f"pipeline/{module.as_posix()}.py, line {error.lineno}"
        raise UserError(f"{place}: {error.msg}.") from error
    found: dict[str, list[ast.AST]] = defaultdict(list)
    for node in ast.walk(tree):  # imports inside functions too
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                single = ast.ImportFrom(node.module, [alias], node.level)
                found[alias.asname or alias.name].append(single)
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and not _extends_a_library(node, found):
            _set_members_aside(node)
        if not isinstance(node, ast.Import | ast.ImportFrom) and not _is_docstring(node):
            found[_name(node)].append(node)
    return found


def _extends_a_library(node: ast.ClassDef, definitions: dict[str, list[ast.AST]]) -> bool:
    """That library may call any of its methods."""
    origins = [x for base in node.bases for x in definitions.get(ast.unparse(base), [])]
    absolute = [x.module or "" for x in origins if isinstance(x, ast.ImportFrom) and not x.level]
    foreign = any(not name.startswith(("abc", "typing", "multicap")) for name in absolute)
    return foreign or any(isinstance(base, ast.Attribute) for base in node.bases)


def _set_members_aside(node: ast.ClassDef) -> None:
    """Those that run only where our code names them."""
    members = [
        member
        for member in node.body
        if node.name == "Params"  # a stage reads only some sections of params.yaml
        or (isinstance(member, ast.FunctionDef) and not _is_called_for_us(member))
    ]
    node.body = [member for member in node.body if member not in members]
    vars(node)["members"] = [(_name(member), member) for member in members if _name(member)]


def _is_called_for_us(method: ast.FunctionDef) -> bool:
    marks = [method.name, *map(ast.unparse, method.decorator_list)]
    return any(re.search("^__|^forward$|^model_|validator|serializer", mark) for mark in marks)


def _name(node: ast.AST) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return getattr(node, "name", "")


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@cache
def _summary(node: ast.AST) -> tuple[str, set[tuple[str, str]]]:
    """Its hash, and its mentions: each a name, an attribute, or a name with its attribute."""
    mentions: set[tuple[str, str]] = set()

    def words(item: object) -> Iterator[str]:
        match item:
            case ast.Attribute(value=ast.Name(id=name), attr=attribute):
                mentions.add((name, attribute))
                yield f"{name}.{attribute}"
                return
            case ast.Name(id=name):
                mentions.add((name, ""))
            case ast.Attribute(attr=attribute):
                mentions.add(("", attribute))
        if not isinstance(item, ast.AST):
            yield ascii(item)
            return
        yield type(item).__name__
        for field, value in ast.iter_fields(item):
            if field in ("ctx", "returns") or (field == "annotation" and type(item) is ast.arg):
                continue
            # Empty fields are left out, because each version of Python adds some.
            for child in value if isinstance(value, list) else [value]:
                if child is not None and not _is_docstring(child):
                    yield field
                    yield from words(child)
        yield "end"

    return text_hash(" ".join(words(node))), mentions
