"""`multicap results --against`: how CIDEr has changed since a commit or a DVC experiment."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from dvc.repo import Repo
from dvc.scm import RevError

from .. import layout, storage
from ..errors import UserError, first_line
from ..params import Params
from ..reporting.caveats import caveats
from ..reporting.comparison import Difference
from ..reporting.evaluation import Evaluation, rows_of
from ..scoring.cider import cider_scores
from ..scoring.words import tokenize
from .results import PAIRED, table

HEADER = ("evaluation", "before", "now", "change", "95% interval", "verdict", "items")


def changes(params: Params, evaluations: list[Evaluation], revision: str) -> Iterator[str]:
    now = {e.name: e for e in evaluations if e.items and "CIDEr" in e.metrics}
    rows, compared = [], []
    for row in rows_of(params, _as_of(revision, [*now.values()])):
        if cells := _change(row.runs, [now[run.name] for run in row.runs]):
            rows.append([row.label, *cells])
            compared += row.runs
    if not rows:
        raise UserError(
            f"{revision} has nothing to compare with. That takes an evaluation of the same name "
            "as one here, on two or more of the same items with the same references."
        )
    yield f"CIDEr since {revision}, {PAIRED}:\n\n{table([HEADER, *rows])}"
    if left_out := [name for name in now if name not in [run.name for run in compared]]:
        yield f"{revision} has no comparable result for: {', '.join(left_out)}."
    yield from (f"At {revision}: {note}" for note in caveats(params, compared))


def _as_of(revision: str, current: list[Evaluation]) -> Iterator[Evaluation]:
    """Those that the revision has run, from DVC's cache or remote. The folder is not touched."""
    try:
        # `Repo(rev=...)` would look for the project at the top of the Git repository alone.
        with Repo() as repo, repo.switch(revision):
            files = DVCFileSystem(repo=repo)
            for now in current:
                place = f"/{(path := layout.exhibit('scores', now.name)).as_posix()}"
                # An output that had not been made yet exists too, but without a hash.
                if files.exists(place) and "md5" in files.info(place):
                    storage.check_stamp(then := json.loads(files.read_bytes(place)), "scores", path)
                    yield replace(now, metrics=then["metrics"], items=dict(then["items"]))
    except RevError as error:
        raise UserError(
            f"{revision} is no commit or experiment here. `git log` and `dvc exp list` show them."
        ) from error
    except FileNotFoundError as error:
        raise UserError(
            f"The scores of {revision} are neither in DVC's cache nor on its remote. "
            "Whoever ran it can share them with `dvc push` or `dvc exp push`."
        ) from error
    except DvcException as error:
        raise UserError(f"DVC cannot read {revision}: {first_line(error)}") from error


def _change(before: list[Evaluation], now: list[Evaluation]) -> list[str] | None:
    """A row's cells, over the items with the same references. Each side has a run per seed.

    Both sides are scored anew: stored scores depend on the other items and on the tokenizer.
    """
    runs, lang = [*before, *now], now[0].entry.lang
    references = {
        item: fields["references"]
        for item, fields in now[0].items.items()
        if all(run.items.get(item, {}).get("references") == fields["references"] for run in runs)
    }
    if len(references) < 2:
        return None
    captions = [{item: run.items[item]["caption"] for item in references} for run in runs]
    ciders = 100 * np.array([cider_scores(*tokenize(own, references, lang)) for own in captions])
    old, new = (side.mean(axis=0) for side in np.split(ciders, 2))
    moved = Difference(new - old)
    verdict = ("higher" if moved.mean > 0 else "lower") if moved.clear else "may be chance"
    if captions[: len(before)] == captions[len(before) :]:
        verdict = "same captions"
    numbers = f"{old.mean():.1f}", f"{new.mean():.1f}", f"{moved.mean:+z.1f}"
    return [*numbers, moved.interval, verdict, str(len(references))]
