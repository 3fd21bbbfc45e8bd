"""DVC deletes a stage's outputs before it runs the stage, even if that then fails."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import first_line, warn
from ..storage import remove_scratch


def restore_outputs() -> None:
    """Of each stage that lacks one, from DVC's cache. So it also mends what `kill -9` left."""
    from dvc.exceptions import DvcException
    from dvc.lock import LockError
    from dvc.repo import Repo
    from dvc.rwlock import rwlock

    with suppress(DvcException), Repo() as repo:  # DVC has just said why it cannot open it
        for stage in repo.index.stages:
            if all(out.exists for out in stage.outs):
                continue
            paths = [out.fs_path for out in stage.outs]
            links = repo.config["core"].get("hardlink_lock", False)
            try:
                with rwlock(repo.tmp_dir, repo.fs, "multicap repro", [], paths, links):
                    _restore(repo, stage)
            except LockError:  # another run is writing them
                continue
            except (DvcException, OSError) as error:
                warn(
                    f"The outputs of {stage.addressing} were not restored: {first_line(error)} "
                    "`dvc checkout --force` brings them back."
                )


def _restore(repo: Any, stage: Any) -> None:
    for out in stage.outs:
        remove_scratch(Path(out.fs_path))
    # All together: one that the stage had already written would not match the others.
    if stored := [out.fs_path for out in stage.outs if not out.changed_cache()]:
        repo.checkout(stored, force=True)
