"""DVC's command line, with the changes that it has no setting for."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

import psutil

from .stopping import end_processes, stop_requests
from .warm import WarmStages, warm_stages

LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
CODE = ("pipeline/", "stages/")


def run() -> int:
    parent = os.getppid()
    # DVC is imported late throughout, so that the stages' servers are forked without it.
    with warm_stages(first_run=not Path("dvc.lock").exists()) as stages:
        from dvc.cli import main

        Thread(target=_end_with, args=[parent], daemon=True).start()
        _stop_cleanly()
        _ignore_litter_everywhere()
        _start_stages_warm(stages)
        _let_dry_runs_lack_inputs()
        _keep_what_cannot_be_made_again()
        return main(sys.argv[1:])


def _end_with(parent: int) -> None:
    """After `kill -9` of `multicap repro`, DVC would go on unseen, and block the next run."""
    while os.getppid() == parent:
        time.sleep(0.5)
    end_processes(psutil.Process().children())
    os.kill(os.getpid(), signal.SIGTERM)


def _stop_cleanly() -> None:
    """On SIGTERM, DVC releases its locks. It first finishes a file that it is writing in place."""
    from dvc import rwlock
    from dvc.dvcfile import Lockfile

    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second would cut the clearing up short
        sys.exit(128 + signal.SIGTERM)

    @contextmanager
    def uninterrupted() -> Iterator[None]:
        with stop_requests() as heard:
            yield
        if heard:
            stop()

    plain = rwlock._edit_rwlock

    @contextmanager
    def edit_whole(*arguments: Any) -> Iterator[Any]:
        with uninterrupted(), plain(*arguments) as locks:
            yield locks

    rwlock._edit_rwlock = edit_whole
    Lockfile.dump_stages = uninterrupted()(Lockfile.dump_stages)
    signal.signal(signal.SIGTERM, stop)


def _ignore_litter_everywhere() -> None:
    """DVC applies .dvcignore only within the project, and raw data usually lies beside it."""
    from dvc.ignore import DvcIgnoreFilter

    plain = DvcIgnoreFilter.__call__

    def tidy(self: Any, root: str, dirs: list[str], files: list[str], **options: Any) -> Any:
        kept = [name for name in files if name not in LITTER and not name.startswith("._")]
        return plain(self, root, dirs, kept, **options)

    DvcIgnoreFilter.__call__ = tidy


def _start_stages_warm(stages: WarmStages) -> None:
    from dvc.stage import run as dvc_run
    from dvc.stage.exceptions import StageCmdFailedError

    if not (plain := getattr(dvc_run, "_run", None)):  # it is private, and may go
        return

    def warm(executable: str, cmd: str, **options: Any) -> None:
        status = stages.run(cmd, options["cwd"], options["env"])
        if status is None:
            plain(executable, cmd, **options)
        elif status:
            raise StageCmdFailedError(cmd, status)

    dvc_run._run = warm


def _let_dry_runs_lack_inputs() -> None:
    """DVC looks a stage up in the run cache by its inputs, which a dry run has not written."""
    from dvc.stage.cache import RunCacheNotFoundError, StageCache

    plain = StageCache.restore

    def restore(self: Any, stage: Any, *arguments: Any, **options: Any) -> None:
        if options.get("dry") and not all(dep.exists for dep in stage.deps):
            raise RunCacheNotFoundError(stage)
        plain(self, stage, *arguments, **options)

    StageCache.restore = restore


def _keep_what_cannot_be_made_again() -> None:
    """Newer code does not rerun a stage whose raw data is missing, which could only fail."""
    from dvc.stage import Stage

    plain = Stage.changed_deps

    def changed_deps(self: Any, allow_missing: bool = False, **options: Any) -> bool:
        deps = self.deps
        absent = {dep.fs_path for dep in deps if allow_missing and not dep.exists}
        if absent and absent - {out.fs_path for out in self.repo.index.outs}:
            self.deps = [dep for dep in deps if not dep.def_path.startswith(CODE)]
        try:
            return plain(self, allow_missing=allow_missing, **options)
        finally:
            self.deps = deps

    Stage.changed_deps = changed_deps


if __name__ == "__main__":
    sys.exit(run())
