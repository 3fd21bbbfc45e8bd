"""Evaluations as a commit or a DVC experiment left them. The working folder is not touched."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .. import layout, storage
from ..errors import UserError, first_line
from ..reporting.evaluation import Evaluation


def evaluations_at(revision: str, current: Iterable[Evaluation]) -> dict[str, Evaluation]:
    """Those of the same names that the revision has run, from DVC's cache or its remote."""
    from dvc.api import DVCFileSystem
    from dvc.exceptions import DvcException
    from dvc.repo import Repo
    from dvc.scm import RevError

    found = {}
    try:
        # `Repo(rev=...)` would look for the project at the top of the Git repository alone.
        with Repo() as repo, repo.switch(revision):
            files = DVCFileSystem(repo=repo)
            for evaluation in current:
                if stored := _stored_scores(files, evaluation.name, revision):
                    fields = {"metrics": stored["metrics"], "items": dict(stored["items"])}
                    found[evaluation.name] = replace(evaluation, **fields)
    except RevError as error:
        raise UserError(
            f"{revision} is no commit or experiment of this project. "
            "`git log` and `dvc exp list` show them."
        ) from error
    except DvcException as error:
        raise UserError(f"DVC cannot read {revision}: {first_line(error)}") from error
    return found


def _stored_scores(files: Any, name: str, revision: str) -> dict[str, Any] | None:
    path = layout.exhibit("scores", name)
    place = f"/{path.as_posix()}"
    # An output that had not been made yet exists too, but without a hash.
    if not (files.exists(place) and "md5" in files.info(place)):
        return None
    try:
        stored = json.loads(files.read_bytes(place))
    except FileNotFoundError as error:
        raise UserError(
            f"{path} of {revision} is neither in DVC's cache nor on its remote. "
            "Whoever ran it can share it with `dvc push` or `dvc exp push`."
        ) from error
    storage.check_stamp(stored, "scores", path)
    return stored
