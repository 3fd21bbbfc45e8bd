"""The copy of the code in the project that a command is run in."""

import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from .. import __version__
from ..errors import warn

PACKAGE = Path(__file__).resolve().parents[1]


def other_copy() -> Path | None:
    """The `pipeline/` of the project around the working folder, if it differs from this code."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        copy = folder / "pipeline"
        if all(map(Path.exists, (folder / ".dvc", folder / "dvc.yaml", copy / "cli/main.py"))):
            return None if _sources(copy) == _sources(PACKAGE) else copy
    return None


def hand_over(copy: Path, arguments: Sequence[str]) -> None:
    """Run the command with that copy, which exits. Returns if the copy is another user's."""
    # As git does: anyone could leave such a folder in a shared place like /tmp.
    if hasattr(os, "geteuid") and copy.stat().st_uid != os.geteuid():
        warn(f"{copy} is another user's, so it is not run. `python -m pipeline` there runs it.")
        return
    if (release := _release_of(copy)) != __version__:
        print(
            f"This runs the project's code, of release {release}. "
            f"`multicap upgrade` moves it to {__version__}.",
            file=sys.stderr,
        )
    sys.path.insert(0, str(copy.parent))
    import_module("pipeline.cli.main").main(arguments)


def versions() -> str:
    lines = [f"multicap {__version__}"]
    if copy := other_copy():
        release = _release_of(copy)
        lines.append(f"This project's code: {release}" + ", edited" * (release == __version__))
    return "\n".join(lines)


def _release_of(copy: Path) -> str:
    found = re.search(r'^__version__ = "(.+)"', (copy / "__init__.py").read_text("utf-8"), re.M)
    return found[1] if found else "0.1.0"  # the one release that did not say


def _sources(package: Path) -> dict[Path, bytes]:
    files = (file.relative_to(package) for file in package.rglob("*.py"))
    return {file: (package / file).read_bytes() for file in files if file.parts[0] != "template"}
