"""`multicap init`: a git and DVC repository of params, stages and the user's own files."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import UserError, warn
from ..hub import latest_revision
from ..params import Params, validate_params
from ..raw_inputs import raw_inputs
from ..reading.corpus import Corpus, read_corpus
from ..reading.dataset import list_dataset, read_references
from ..reading.rows import ItemId
from ..release import TEMPLATE, write_files
from .params_file import HEADER, merged, render, starter_text
from .sections import Sections


@dataclass(frozen=True)
class Inputs:
    """What a project's files hold. Paths are relative to the working folder."""

    params: Params
    corpora: dict[str, Corpus]
    datasets: dict[str, dict[ItemId, str]]


def create_project(folder: Path, changes: Sections, backbone: str | None) -> Inputs | None:
    """Without `changes`, the starter. Paths in them are relative to the working folder."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} exists and is not empty. Give a new or an empty folder.")
    if shutil.which("git") is None:
        raise UserError("A project is a git repository, and git is not installed.")
    content = merged(changes)
    if backbone:
        name = str(Path(backbone).resolve()) if Path(backbone).is_dir() else backbone
        if name != content["backbone"]["name"]:
            content["backbone"] = {"name": name, "revision": latest_revision(name)}
    inputs = None
    if changes:
        inputs = _read_inputs(validate_params(content))
        _rebase_paths(content, folder)
        for translation in content["translations"].values():
            if translation["name"]:  # pinned, so that a team gets the same translations
                translation["revision"] = latest_revision(translation["name"])
    params = (
        HEADER + render(content)
        if changes
        else starter_text(content["backbone"] if backbone else None)
    )

    write_files(folder)
    if not changes:
        shutil.copytree(TEMPLATE / "data/starter", folder / "data/starter")
    (folder / "params.yaml").write_bytes(params.encode())
    _first_commit(folder)
    return inputs


def _read_inputs(params: Params) -> Inputs:
    """So that a bad file is reported now, and not after an hour of embedding."""
    translated = {translation.output for translation in params.translations.values()}
    corpora = {
        name: read_corpus(x) for name, x in params.corpora.items() if x.path not in translated
    }
    datasets = {name: list_dataset(entry, quiet=True) for name, entry in params.datasets.items()}
    paired = [pairs.captions(lang) for pairs in params.pairs.values() for lang in pairs.languages]
    for references in {repr(r): r for r in (*params.references.values(), *paired)}.values():
        read_references(references, list(datasets[references.dataset]))
    return Inputs(params, corpora, datasets)


def _rebase_paths(content: dict[str, Any], folder: Path) -> None:
    """Relative to the project, so that it can move or be cloned along with its data."""
    for section, name, key in list(raw_inputs(content)):
        entry = content[section][name]
        path = Path(entry[key]).resolve()
        if folder.resolve().is_relative_to(path):  # its outputs would be among its inputs
            raise UserError(f"The project cannot be inside its own data, {entry[key]}.")
        if path.drive == folder.resolve().drive:
            path = Path(os.path.relpath(path, folder.resolve()))
        entry[key] = path.as_posix()


def _first_commit(folder: Path) -> None:
    """`dvc exp run` needs one."""
    for command in (["init", "--quiet"], ["add", "--all"], ["commit", "-qm", "Create the project"]):
        done = subprocess.run(["git", *command], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            reason = (done.stderr.strip().splitlines() or ["no reason given"])[-1]
            warn(f"`git {command[0]}` failed ({reason}). Commit before you use `dvc exp run`.")
            return
