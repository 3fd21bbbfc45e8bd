"""The files that a project gets from a release, and the record of which release that was."""

import shutil
from pathlib import Path

from . import __version__
from .errors import UserError

PACKAGE = Path(__file__).resolve().parent
# A wheel holds the template inside the package. In a checkout it is the repository's root.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent
OWN_FOLDERS = ("pipeline/methods/custom", "pipeline/methods/rerankers")
FILES = ("dvc.yaml", "data/README.md", "pipeline/project/starter.yaml")
FILES_ONCE = (".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitattributes", ".gitignore")
RECORD = Path("data/release")


def write_files(project: Path) -> None:
    """FILES are the release's own. The others are the user's to change, once they are there."""
    for name in (*FILES, *FILES_ONCE, "data/none", *(f"{x}/README.md" for x in OWN_FOLDERS)):
        if name in FILES or not (project / name).exists():
            inner = name.removeprefix("pipeline/")
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile((TEMPLATE if inner == name else PACKAGE) / inner, project / name)
    (project / RECORD).write_bytes(f"{__version__}\n".encode())


def record_release() -> None:
    """Another release may run a project only if dvc.yaml has that release's stages."""
    recorded = RECORD.read_text().strip() if RECORD.exists() else None
    if recorded == __version__:
        return
    if Path("dvc.yaml").read_bytes() != (TEMPLATE / "dvc.yaml").read_bytes():
        raise UserError(
            f"This project has the stages of multicap {recorded or '0.2.0 or older'}. Run "
            f"`multicap upgrade` to move it to the installed {__version__}, or install its release."
        )
    RECORD.write_bytes(f"{__version__}\n".encode())
