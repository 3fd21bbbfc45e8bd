"""`multicap upgrade`: the installed release's stages, in place of a project's copy of the code."""

import os
from pathlib import Path
from typing import Any

from dvc.repo import Repo

from ..errors import UserError, some_of
from ..params import load_params
from ..release import OWN_FOLDERS, PACKAGE, TEMPLATE, write_files
from ..stages import inputs
from ..storage import atomic, file_hash

RELEASED = Path(__file__).with_name("released.sha256")


def upgrade_project() -> None:
    """It removes only files that a release wrote, byte for byte, and commits nothing."""
    params = load_params()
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
    inputs.main(params)
    with Repo(config={"core": {"no_scm": True}}) as repo, repo.lock:  # .gitignore is whole by now
        for stage in filter(_cannot_run_here, repo.index.stages):
            # As `dvc commit`, which would look for the raw data to fill the run cache.
            stage.save(allow_missing=True, run_cache=False)
            stage.dump(update_pipeline=False)


def _cannot_run_here(stage: Any) -> bool:
    """Whether its raw data is absent, and its outputs are up to date but for the new stamp."""
    stamps = [dep for dep in stage.deps if dep.def_path.startswith("data/inputs/")]
    changed = any(dep.exists and dep.status() for dep in stage.deps if dep not in stamps)
    absent = any(inputs.NEVER_SEEN in Path(dep.fs_path).read_text("utf-8") for dep in stamps)
    return absent and not changed


def _is_users(file: Path) -> bool:
    return file.name.startswith(".") or any(map(file.is_relative_to, OWN_FOLDERS))
