"""Giving an existing project captioned pictures, and the model that is fine-tuned on all of them.

They are copied into the project, so that they may come from any number of folders and files.
"""

import csv
import shutil
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from .. import layout, storage
from ..captioning.corrections import read_corrections
from ..errors import UserError, some_of, warn
from ..languages import closest_language
from ..params import Params, load_params
from ..reading.captions import NO_CHOICE, read_captions
from ..reading.dataset import find_references, media_files, rows_about
from ..settings import FINE_TUNING
from .params_file import _writer
from .sections import Sections, dataset_entry, paired_model_entry

NAME = "added"  # of the data set and the pairs, in params.yaml
MEDIA, CAPTIONS = layout.DATA / NAME / "media", layout.DATA / NAME / "captions"

Given = Mapping[str, Mapping[Path, list[str]]]  # by language and file; no captions withdraws one


def add_corrections(path: Path, media: Path | None, encoding: str) -> str:
    """Accepted and edited captions count alike. Returns what was done, for the user."""
    params = _project()
    languages = _base(params)[1]
    folders = [media] if media else [Path(entry.media) for entry in params.datasets.values()]
    if media and not media.is_dir():
        raise UserError(f"The media folder {media} is missing.")
    folders = [folder for folder in folders if folder.is_dir() and folder != MEDIA]
    rows = read_corrections(path, folders, encoding).rows
    files = {row.file: storage.file_hash(row.file) for row in rows if row.file}
    if {row.hash for row in rows if row.hash} - set(files.values()):  # some have been renamed
        files |= {f: storage.file_hash(f) for folder in folders for f in media_files(folder, True)}
    by_hash = {digest: file for file, digest in files.items()}
    given: dict[str, dict[Path, list[str]]] = defaultdict(dict)
    for row in rows:
        if file := by_hash.get(row.hash):
            given[row.lang or languages[0]][file] = [row.caption] if row.caption else []
    if not given:
        raise UserError(f"{path} names no picture that was found. Give their folder with --media.")
    if lost := [row.image for row in rows if row.hash and row.hash not in by_hash]:
        warn(f"{path}: {len(lost):,} pictures are missing or have changed: {some_of(lost)}.")
    return _add(params, given)


def add_pairs(media: Path, path: Path, encoding: str) -> str:
    params = _project()
    languages = _base(params)[1]
    files = {file.relative_to(media).as_posix(): file for file in media_files(media)}
    captions = read_captions(path, encoding)
    unnamed = any(row.text and not row.lang for row in captions.rows)  # taken for the first
    given = {}
    for lang in languages:
        if closest_language(lang, captions.languages) or (unnamed and lang == languages[0]):
            rows = rows_about(list(files), path, lang, encoding, NO_CHOICE)
            found = find_references(rows, list(files), path, twins=False)
            given[lang] = {files[str(item)]: texts for item, texts in found.items()}
    if not any(given.values()):
        raise UserError(f"{path} has no caption in {', '.join(languages)} for a file in {media}.")
    return _add(params, given)


def _project() -> Params:
    params = load_params()
    if not Path("pipeline/project/add.py").exists():
        raise UserError("This project's code is too old for `add`. Run `multicap upgrade` first.")
    return params


def _base(params: Params) -> tuple[str, list[str]]:
    """The text-only model that is built on, and its languages."""
    if not params.models:
        raise UserError("This project has no model under `models` to fine-tune.")
    name = "plus" if "plus" in params.models else next(iter(params.models))
    return name, params.models[name].languages


def _add(params: Params, given: Given) -> str:
    """A picture that was added before keeps only its newest captions."""
    stored = {path.stem: _read(path) for path in sorted(CAPTIONS.glob("*.csv"))}
    names = {name.split("/")[0]: name for captions in stored.values() for name in captions}
    copies = {}
    for lang, captions in given.items():
        for file, texts in captions.items():
            folder = storage.file_hash(file)[:16]
            # It keeps its name, by which `score` notices that it is also a test picture.
            name = names.setdefault(folder, f"{folder}/{file.name}")
            stored.setdefault(lang, {})[name], copies[name] = texts, file
    kept = {lang: {name for name, texts in own.items() if texts} for lang, own in stored.items()}
    first = max(kept, key=lambda lang: len(kept[lang]))
    if not kept[first]:
        raise UserError("There is no caption to add.")
    languages = [lang for lang in kept if kept[lang] >= kept[first]]
    if partial := [lang for lang in kept if kept[lang] and lang not in languages]:
        warn(
            f"The captions in {', '.join(partial)} are kept, but are learnt only once every "
            f"picture with a caption in {first} has one in that language too."
        )
    model, sections = _sections(params, first, languages)
    for name, file in copies.items():
        if not (MEDIA / name).exists():
            with storage.atomic(MEDIA / name) as scratch:
                shutil.copyfile(file, scratch)
    for lang, own in stored.items():
        _write(CAPTIONS / f"{lang}.csv", own)
    _update_params(sections)
    return (
        f"The project now has {len(kept[first]):,} added pictures, in {MEDIA.parent}. "
        f"Run `multicap repro`, and then use the model {layout.model(model)}."
    )


def _sections(params: Params, first: str, languages: list[str]) -> tuple[str, Sections]:
    """The fine-tuned model's name, and the entries that params.yaml needs."""
    files = {lang: [f"{lang}.csv"] for lang in languages}
    pairs = {"dataset": NAME, "path": CAPTIONS.as_posix(), "languages": languages, "files": files}
    dataset = dataset_entry(MEDIA.as_posix(), (CAPTIONS / f"{first}.csv").as_posix())
    if NAME in params.datasets and params.datasets[NAME].media != dataset["media"]:
        raise UserError(f"`add` needs the name datasets.{NAME}. Rename that entry in params.yaml.")
    sections: Sections = {"datasets": {NAME: dataset}, "pairs": {NAME: pairs}}
    if earlier := [name for name, entry in params.paired_models.items() if entry.pairs == NAME]:
        return earlier[0], sections
    # What `init --pairs` has taught is kept.
    model, base = (
        (NAME, "tuned") if "tuned" in params.paired_models else ("tuned", _base(params)[0])
    )
    training = FINE_TUNING | {"epochs": 8, "batch_size": 16, "keep_pairs": True}
    start = layout.model(base).as_posix()
    sections["paired_models"] = {model: paired_model_entry(NAME, start=start, training=training)}
    sections["evaluations"] = {
        f"{model}-{name.removeprefix(f'{base}-')}": entry.model_dump() | {"model": model}
        for name, entry in params.evaluations.items()
        if entry.model == base and entry.output == "predictions"
    }
    return model, sections


def _update_params(sections: Sections) -> None:
    """The file keeps its comments, and what the user has added to an entry."""
    path, yaml = Path("params.yaml"), _writer()
    content = yaml.load(path.read_text("utf-8"))
    for section, entries in sections.items():
        if entries and not content.get(section):
            content[section] = {}
        for name, entry in entries.items():
            changed = {key: value for key, value in entry.items() if key != "frames"}
            content[section].setdefault(name, entry).update(changed)
    with storage.atomic(path) as scratch:
        yaml.dump(content, scratch)
        load_params(scratch)


def _read(path: Path) -> dict[str, list[str]]:
    captions = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            captions[row["image"]].append(row["caption"])
    return dict(captions)


def _write(path: Path, captions: Mapping[str, list[str]]) -> None:
    rows = [(name, text) for name, texts in sorted(captions.items()) for text in texts]
    with storage.atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("image", "caption"), *rows])
