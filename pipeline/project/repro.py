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
from dvc.repo.reproduce import plan_repro

from .. import layout, storage
from ..errors import UserError, handle_stops, warn
from ..params import load_params
from ..raw_inputs import raw_inputs
from ..release import record_release
from ..stages import inputs

PATIENCE = 10  # seconds that a stage has to end, before it is killed


def reproduce(arguments: Sequence[str]) -> int:
    params = load_params()
    record_release()
    lock = Path("dvc.lock").read_text("utf-8", "replace") if Path("dvc.lock").exists() else ""
    if "<<<<<<<" in lock:
        raise UserError(
            "dvc.lock has a merge conflict. Keep one side, as with `git checkout --ours "
            "dvc.lock`. `multicap repro` then runs what the other side changed."
        )
    targets = [argument for argument in arguments if not argument.startswith("-")]
    flags = _allow_missing(params.model_dump(), lock, whole=not targets)
    # Stages call `python`, which must be this one even where no environment is activated.
    folders = os.path.dirname(sys.executable), sysconfig.get_path("scripts"), os.environ["PATH"]
    os.environ["PATH"] = os.pathsep.join(folders)
    _follow_git()
    _writers()  # for its clearing
    if set(arguments) - set(targets) == {"--dry"}:
        inputs.main(params)  # so that the list has what DVC cannot see
        arguments = ["--dry", "--force", "--single-item", "inputs", *_plan(targets, bool(flags))]
    if (status := _run(["repro", *flags, *arguments])) or "--dry" in arguments:
        return status
    for config in (layout.model(name) / "config.json" for name in params.paired_models):
        if config.is_file() and (verdict := storage.load(config, "model").get("verdict")):
            print(f"{config.parent}: {verdict}")
    return 0


def _run(arguments: list[str]) -> int:
    before, status = handle_stops(_stop), 1
    try:
        return (status := dvc(arguments))
    finally:
        handle_stops(signal.SIG_IGN)
        others = any(map(psutil.pid_exists, _writers() - {os.getpid()}))
        if status and not others and "--dry" not in arguments:
            _restore_outputs()
        for number, handler in before.items():
            signal.signal(number, handler)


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


def _plan(targets: list[str], allow_missing: bool) -> list[str]:
    """DVC's own dry run leaves out what follows a change, and fails on inputs not yet made."""
    try:
        with Repo() as repo, repo.lock:
            ends = [stage for x in targets or ["dvc.yaml"] for stage in repo.stage.collect(x)]
            due = []
            for stage in plan_repro(repo.index.graph, ends):
                follows = any(before in due for before in repo.index.graph[stage])
                if stage.name != "inputs" and (follows or stage.changed(allow_missing)):
                    due.append(stage)
            return [stage.addressing for stage in due]
    except DvcException as error:
        raise UserError(str(error)) from error


def _follow_git() -> None:
    """A project from a zip file has no git, until its user adds it."""
    with suppress(DvcException), Config.from_cwd().edit("local") as config:
        config["core"].pop("no_scm", None)
        if not any((folder / ".git").exists() for folder in (Path.cwd(), *Path.cwd().parents)):
            config["core"]["no_scm"] = True


def _writers() -> set[int]:
    """The processes in DVC's list of locks. A list that a kill cut short is cleared."""
    locks = Path(".dvc/tmp/rwlock")
    try:
        return {lock["pid"] for lock in json.loads(locks.read_bytes()).get("write", {}).values()}
    except (FileNotFoundError, ValueError):
        locks.unlink(missing_ok=True)
        return set()


def _stop(*_: object) -> None:
    """The stage ends first, and then DVC, which releases its locks."""
    handle_stops(signal.SIG_IGN)  # a second one would cut the clearing up short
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
