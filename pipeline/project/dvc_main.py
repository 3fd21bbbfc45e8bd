"""DVC's command line, with three changes that it has no setting for."""

import sys
from pathlib import Path
from typing import Any

from .warm import WarmStages, warm_stages

LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def run() -> int:
    # DVC is imported late throughout, so that the stages' servers are forked without it.
    with warm_stages(first_run=not Path("dvc.lock").exists()) as stages:
        from dvc.cli import main

        _ignore_litter_everywhere()
        _start_stages_warm(stages)
        _let_dry_runs_lack_inputs()
        return main(sys.argv[1:])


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


if __name__ == "__main__":
    sys.exit(run())
