"""`multicap init`: a git and DVC repository of params, stages and the user's own files.

Here and in the modules that this calls, `args` are the options that cli/init.py explains.
"""

import io
import shutil
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

from ..errors import UserError, warn
from ..hub import latest_revision
from ..params import Params, load_params, validate_params
from ..raw_inputs import raw_inputs, relative_path
from ..reading.corpus import Corpus, read_corpus
from ..reading.dataset import list_dataset, read_references
from ..release import TEMPLATE, write_files
from .experiment import experiment
from .learning import with_unlabelled
from .own_data import own_data
from .params_file import STARTER, merged, render, update_params
from .sections import Entry
from .summary import Listed, summary


def create_project(folder: Path, args: Namespace) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not empty. Give a new or an empty folder.")
    if shutil.which("git") is None:
        raise UserError("A project is a git repository, and git is not installed.")
    if args.corpus or args.recipe:
        text = render(_portable(_checked_params(args), folder))
        write_files(folder)
        (folder / "params.yaml").write_bytes(text.encode())
    else:
        backbone = _backbone(args.backbone, load_params(STARTER).backbone.name)
        write_files(folder)
        shutil.copytree(TEMPLATE / "data/starter", folder / "data/starter")
        update_params({"backbone": backbone}, path=shutil.copyfile(STARTER, folder / "params.yaml"))
    _first_commit(folder)


def _checked_params(args: Namespace) -> dict[str, Any]:
    """Their paths are relative to the working folder."""
    with _each_warning_once():
        sections = own_data(args) if args.corpus else experiment(args)
        content = merged(
            with_unlabelled(sections, args.unlabelled) if args.unlabelled else sections
        )
        content["backbone"] |= _backbone(args.backbone, content["backbone"]["name"])
        corpora, datasets = _read_inputs(params := validate_params(content))
    if args.corpus:
        try:
            print(summary(params, corpora["own"], datasets), file=sys.stderr)
        except UserError as error:  # of the cache or the device, which the project does not need
            warn(str(error))
    return content


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """A file is read to make its entry, and again to check that entry."""
    try:
        with redirect_stderr(printed := io.StringIO()):
            yield
    finally:
        sys.stderr.writelines(dict.fromkeys(printed.getvalue().splitlines(keepends=True)))


def _backbone(given: str | None, default: str) -> Entry:
    if not given or given == default:
        return {}
    name = str(Path(given).resolve()) if Path(given).is_dir() else given
    return {"name": name, "revision": latest_revision(given)}


def _read_inputs(params: Params) -> tuple[dict[str, Corpus], Listed]:
    """So that a bad file is reported now, and not after an hour of embedding."""
    later = {translation.output for translation in params.translations.values()}
    corpora = {name: read_corpus(x) for name, x in params.corpora.items() if x.path not in later}
    datasets = {name: list_dataset(entry, quiet=True) for name, entry in params.datasets.items()}
    paired = [pairs.captions(lang) for pairs in params.pairs.values() for lang in pairs.languages]
    for references in {repr(r): r for r in (*params.references.values(), *paired)}.values():
        read_references(references, list(datasets[references.dataset]))
    return corpora, datasets


def _portable(content: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths become relative to the project, so that it can be cloned along with its data."""
    for section, name, key in list(raw_inputs(content)):
        entry = content[section][name]
        if folder.resolve().is_relative_to(path := Path(entry[key]).resolve()):
            raise UserError(f"The project cannot be inside its own data, {entry[key]}.")
        entry[key] = relative_path(path, folder.resolve())
    for translation in content["translations"].values():
        if translation["name"]:  # pinned, so that a team gets the same translations
            translation["revision"] = latest_revision(translation["name"])
    return content


def _first_commit(folder: Path) -> None:
    """`dvc exp run` needs one."""
    for command in (["init", "--quiet"], ["add", "--all"], ["commit", "-qm", "Create the project"]):
        done = subprocess.run(["git", *command], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            reason = (done.stderr.strip().splitlines() or ["no reason given"])[-1]
            warn(f"`git {command[0]}` failed ({reason}). Commit before you use `dvc exp run`.")
            return
