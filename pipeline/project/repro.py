"""`multicap repro`: `dvc repro` with this Python, checked params, and no outputs lost."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from ruamel.yaml import YAML

from ..errors import UserError, warn
from ..params import load_params, project_has_own_schema
from .raw_inputs import raw_inputs
from .refill import refill_cache


def reproduce(arguments: Sequence[str]) -> int:
    try:
        params = load_params()
    except UserError:
        if not project_has_own_schema():
            raise
        return subprocess.call([sys.executable, "-m", "pipeline", "repro", *arguments])
    inputs, outputs = _locked("deps"), _locked("outs")
    missing = set()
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
        _dvc("config", "--local", "core.no_scm", "true")  # unpacked from a zip file

    present = [path for path in outputs if path.exists()]
    # DVC deletes a stage's outputs before it runs the stage, even if that then fails.
    if "--dry" not in arguments:
        refill_cache()
    status = 1
    try:
        status = _dvc("repro", *arguments)
    finally:  # after Ctrl-C too
        if status and (lost := [str(path) for path in present if not path.exists()]):
            _dvc("checkout", "--quiet", *lost)
    return status


def _locked(kind: str) -> set[Path]:
    """The `deps` or `outs` of every stage that has run."""
    lock = Path("dvc.lock")
    stages = (YAML(typ="safe").load(lock) or {}).get("stages", {}) if lock.exists() else {}
    return {Path(file["path"]) for stage in stages.values() for file in stage.get(kind, [])}


def _dvc(*arguments: str) -> int:
    # Stages call `python`, which must be this one even where no environment is activated.
    folders = (os.path.dirname(sys.executable), sysconfig.get_path("scripts"))
    path = os.pathsep.join((*folders, os.environ.get("PATH", "")))
    command = [sys.executable, "-m", f"{__package__}.dvc_main", *arguments]
    with subprocess.Popen(command, env=os.environ | {"PATH": path}) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:  # DVC has it too, and must be left to release its locks
            process.wait()
            raise
