"""`multicap upgrade`: this release's code in place of a project's copy."""

import shutil
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from ..errors import UserError, first_line
from ..params import load_params
from ..storage import atomic
from .create import PACKAGE, TEMPLATE, copy_code
from .params_file import render
from .sections import report_entries

FILES = ("dvc.yaml", "data/README.md")
REPLACED = ("pipeline", "stages", *FILES)
USERS_FOLDERS = ("pipeline/methods/custom", "pipeline/methods/rerankers")


def upgrade_project() -> None:
    """It replaces only what git can bring back, and commits nothing."""
    params = load_params()
    if Path("pipeline").resolve() == PACKAGE:
        raise UserError("This is the project's own code. Run `multicap upgrade` from a release.")
    if changed := _git("status", "--porcelain", "--untracked-files=all", "--", *REPLACED):
        raise UserError(f"Commit these first, or they would be lost:\n{changed}")
    if not _git("ls-files", "dvc.yaml"):
        raise UserError("The project's code is not in git. Commit it first.")

    for name in filter(None, _git("ls-files", "-z", "--", *REPLACED).split("\0")):
        if Path(name).parent.as_posix() not in USERS_FOLDERS:
            Path(name).unlink()
    copy_code(Path())
    for name in FILES:
        shutil.copyfile(TEMPLATE / name, name)

    present = YAML(typ="safe", pure=True).load(Path("params.yaml"))
    # Only for a project from before the report: another may have left `thumbnails` out on purpose.
    entries = {} if "reports" in present else report_entries(params.model_dump())
    if new := render({name: section for name, section in entries.items() if name not in present}):
        _append(Path("params.yaml"), new)
    if (ignore := Path(".gitignore")).exists():
        ignored = ignore.read_text("utf-8").splitlines()
        lines = (TEMPLATE / ".gitignore").read_text("utf-8").splitlines()
        if lacking := [line for line in lines if line.startswith("/data/") and line not in ignored]:
            _append(ignore, "\n".join(lacking) + "\n")


def _append(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(path.read_bytes() + b"\n" + text.encode())


def _git(*arguments: str) -> str:
    done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8")
    if done.returncode:
        reason = first_line(RuntimeError(done.stderr))
        raise UserError(f"An upgrade needs the project in git, to keep its old code: {reason}")
    return done.stdout.rstrip("\n")
