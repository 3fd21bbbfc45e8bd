"""`multicap upgrade`: the installed release's stages, in place of a project's copy of the code."""

import os
from pathlib import Path

from ..errors import UserError, some_of
from ..params import load_params
from ..storage import atomic, file_hash
from .release import OWN_FOLDERS, PACKAGE, TEMPLATE, write_files

RELEASED = Path(__file__).with_name("released.sha256")


def upgrade_project() -> None:
    """It removes only files that a release wrote, byte for byte, and commits nothing."""
    load_params()
    if Path("pipeline").resolve() == PACKAGE:
        raise UserError("This is multicap's own source, which `git pull` upgrades.")
    today = TEMPLATE / "dvc.yaml", PACKAGE / "project/starter.yaml"
    released = {*RELEASED.read_text().split(), *(file_hash(file)[:12] for file in today)}
    files = [*Path("pipeline").rglob("*"), *Path("stages").rglob("*"), *Path().glob("dvc.yaml")]
    files = [file for file in files if file.is_file()]
    copied = {file for file in files if file.suffix == ".pyc" or file_hash(file)[:12] in released}
    if edited := [str(file) for file in files if file not in copied and not _is_users(file)]:
        raise UserError(
            f"Nothing was changed, because these files are not as a release wrote them: "
            f"{some_of(sorted(edited), 20)}. Move them out of the project, and upgrade again. "
            "Edits to the library then belong in a clone of multicap, installed with `pip -e`."
        )
    for file in copied:
        file.unlink()
    for folder, _, _ in [*os.walk("pipeline", topdown=False), *os.walk("stages", topdown=False)]:
        if not os.listdir(folder):
            os.rmdir(folder)
    write_files(Path())
    ignored = Path(".gitignore").read_bytes()
    lines = (TEMPLATE / ".gitignore").read_bytes().splitlines()
    if lacking := [x for x in lines if x.startswith(b"/data/") and x not in ignored.splitlines()]:
        with atomic(Path(".gitignore")) as scratch:
            scratch.write_bytes(b"\n".join([ignored, *lacking, b""]))


def _is_users(file: Path) -> bool:
    return file.name.startswith(".") or any(map(file.is_relative_to, OWN_FOLDERS))
