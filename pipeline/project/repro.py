"""`multicap repro`: `dvc repro` with this Python, checked params, and no outputs lost."""

import os
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from ..errors import UserError, warn
from ..params import load_params, project_has_own_schema
from .raw_inputs import raw_inputs
from .refill import refill_cache
from .restore import restore_outputs
from .stopping import run_until_stopped, stop_requests

DVC = f"{__package__}.dvc_main"


def reproduce(arguments: Sequence[str]) -> int:
    dry = "--dry" in arguments
    try:
        params = load_params()
    except UserError:
        if not project_has_own_schema():
            raise
        return _run("pipeline", "repro", *arguments, restore=not dry)
    inputs, missing = _locked_inputs(), set()
    # Named targets may not need a missing file. One that does says so itself.
    whole = all(argument.startswith("-") for argument in arguments)
    for place, entry, key in raw_inputs(params.model_dump()):
        if not (path := Path(entry[key])).exists():
            if whole and path not in inputs:
                raise UserError(f"params.yaml: {place} is {path}, which does not exist.")
            missing.add(str(path))
    if missing:
        warn(f"Missing, so what was made from them is kept: {', '.join(sorted(missing))}.")
        arguments = ["--allow-missing", *arguments]
    if not any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents)):
        _run(DVC, "config", "--local", "core.no_scm", "true")  # unpacked from a zip file

    if not dry:
        refill_cache()
    return _run(DVC, "repro", *arguments, restore=not dry)


def _locked_inputs() -> set[Path]:
    """The `deps` of every stage that has run."""
    lock = Path("dvc.lock")
    try:
        stages = (YAML(typ="safe").load(lock) or {}).get("stages", {}) if lock.exists() else {}
        return {Path(file["path"]) for stage in stages.values() for file in stage.get("deps", [])}
    except (YAMLError, AttributeError, KeyError, TypeError) as error:
        if b"<<<<<<<" in lock.read_bytes():
            raise UserError(
                "dvc.lock has a merge conflict. Keep one side, as with `git checkout --ours "
                "dvc.lock`. `multicap repro` then runs what the other side changed."
            ) from error
        raise UserError(
            "dvc.lock is damaged. Restore it with `git checkout dvc.lock`, or delete it."
        ) from error


def _run(module: str, *arguments: str, restore: bool = False) -> int:
    # Stages call `python`, which must be this one even where no environment is activated.
    folders = (os.path.dirname(sys.executable), sysconfig.get_path("scripts"))
    env = os.environ | {"PATH": os.pathsep.join((*folders, os.environ.get("PATH", "")))}
    with stop_requests() as heard:
        status = run_until_stopped([sys.executable, "-m", module, *arguments], env, heard)
        if status and restore:
            restore_outputs()
    if heard:
        with suppress(OSError):  # the terminal may be gone
            print("\nStopped. `multicap repro` goes on from here.", file=sys.stderr)
        sys.exit(128 + heard[0])
    return status
