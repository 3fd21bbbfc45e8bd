"""`multicap repro`: `dvc repro` with this Python, and with the flags that the project needs."""

import json
import os
import signal
import sys
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from dvc.cli import main as dvc
from dvc.config import Config
from dvc.exceptions import DvcException
from dvc.repo import Repo

from .. import layout
from ..errors import UserError, warn
from ..params import load_params
from ..stages import inputs
from .raw_inputs import raw_inputs

PATIENCE = 10  # seconds that a stage has to end, before it is killed


def reproduce(arguments: Sequence[str]) -> int:
    params = load_params()
    lock = Path("dvc.lock").read_text("utf-8", "replace") if Path("dvc.lock").exists() else ""
    if "<<<<<<<" in lock:
        raise UserError(
            "dvc.lock has a merge conflict. Keep one side, as with `git checkout --ours "
            "dvc.lock`. `multicap repro` then runs what the other side changed."
        )
    flags = _allow_missing(params.model_dump(), lock, all(x.startswith("-") for x in arguments))
    if "--dry" in arguments:
        flags += [] if layout.STAMPS.exists() else ["--force"]  # DVC would look for its inputs
        inputs.main(params)  # so that the list has what DVC cannot see
    # Stages call `python`, which must be this one even where no environment is activated.
    folders = os.path.dirname(sys.executable), sysconfig.get_path("scripts"), os.environ["PATH"]
    os.environ["PATH"] = os.pathsep.join(folders)
    _follow_git()
    _clear_stale_lock()
    for name in ("SIGTERM", "SIGHUP"):  # Windows has no SIGHUP, and nohup ignores it
        if hasattr(signal, name) and signal.getsignal(signal.Signals[name]) != signal.SIG_IGN:
            signal.signal(signal.Signals[name], _stop)
    status = dvc(["repro", *flags, *arguments])
    if status and "--dry" not in arguments:
        _restore_outputs()
    return status


def _allow_missing(content: dict, lock: str, whole: bool) -> list[str]:
    """Named targets may not need a missing file. One that does says so itself."""
    missing = set()
    for section, name, key in raw_inputs(content):
        if not (path := Path(content[section][name][key])).exists():
            if whole and path.as_posix() not in " ".join(lock.split()):
                raise UserError(f"{section}.{name}.{key} is {path}, which does not exist.")
            missing.add(str(path))
    if missing:
        warn(f"Missing, so what was made from them is kept: {', '.join(sorted(missing))}.")
    return ["--allow-missing"] if missing else []


def _follow_git() -> None:
    """A project from a zip file has no git, until its user adds it."""
    with suppress(DvcException), Config.from_cwd().edit("local") as config:
        config["core"].pop("no_scm", None)
        if not any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents)):
            config["core"]["no_scm"] = True


def _clear_stale_lock() -> None:
    """DVC drops the locks of a process that is gone, but not a list that a kill cut short."""
    with suppress(FileNotFoundError):
        try:
            json.loads((locks := Path(".dvc/tmp/rwlock")).read_bytes())
        except ValueError:
            locks.unlink()


def _stop(*_: object) -> None:
    """As Ctrl-C does: the stage ends first, and then DVC, which releases its locks."""
    stages = psutil.Process().children(recursive=True)
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in stages:
            with suppress(psutil.Error):
                end(process)
        _, stages = psutil.wait_procs(stages, PATIENCE)
    raise KeyboardInterrupt


def _restore_outputs() -> None:
    """DVC deletes a stage's outputs before it runs the stage, even if that then fails."""
    with suppress(DvcException), Repo() as repo:  # DVC has just said what is wrong
        lacking = [stage for stage in repo.index.stages if not all(x.exists for x in stage.outs)]
        # All of a stage's together: one that it had already written would not match the others.
        if stored := [x.fs_path for stage in lacking for x in stage.outs if not x.changed_cache()]:
            repo.checkout(stored, force=True)
