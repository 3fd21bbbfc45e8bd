"""Giving an existing project captioned pictures, and the model that is fine-tuned on them all."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import Path

from .. import layout, storage
from ..captioning.cells import row_of
from ..captioning.corrections import Correction, read_corrections
from ..entries import ReferenceParams
from ..errors import UserError, some_of, warn
from ..languages import closest_language
from ..params import Params, load_params
from ..reading.captions import NO_CHOICE, read_captions
from ..reading.dataset import files_in, find_references, media_files, rows_about
from ..reading.values import KEYWORDS, rows_of_items
from ..text.row import Columns, Row
from .added import (
    CAPTIONS,
    FOLDER,
    HEADER,
    KEY_LENGTH,
    MEDIA,
    Added,
    Cells,
    key_of,
    load_added,
    save_added,
)
from .params_file import update_params
from .sections import Entry, Sections, dataset_entry, paired_model_entry

NAME = "added"  # of the data set and the pairs, in params.yaml

Given = Mapping[tuple[str, Path], list[str]]  # by language and file; no captions withdraws one


def add_corrections(path: Path, media: Path | None, encoding: str) -> str:
    """Accepted and edited captions count alike, and unchecked ones not. Returns what was done."""
    params = load_params()
    first = _base(params)[1][0]
    if media and not media.is_dir():
        raise UserError(f"The media folder {media} is missing.")
    folders = [media] if media else [Path(entry.media) for entry in params.datasets.values()]
    folders = [folder for folder in folders if folder.is_dir() and folder != MEDIA]
    rows, hash_of = read_corrections(path, folders, encoding).rows, cache(storage.file_hash)
    checked = [row for row in rows if row.checked]
    in_place = [(row, row.file) for row in checked if row.file and hash_of(row.file) == row.hash]
    moved = [r for r in checked if r.hash and not (r.file and hash_of(r.file) == r.hash)]
    by_hash = {hash_of(file): file for file in files_in(folders)} if moved else {}
    found = [(row, by_hash[row.hash]) for row in moved if row.hash in by_hash] + in_place
    given = {(r.lang or first, file): [r.caption] if r.caption else [] for r, file in found}
    if lost := [row.image for row in moved if row.hash not in by_hash]:
        warn(f"{path}: {len(lost):,} pictures are missing or have changed: {some_of(lost)}.")

    table = _relative(path)
    outdated = _outdated([row for row in load_added() if row.table == table], rows, first)
    if rows and not checked and not outdated:
        raise UserError(f"{path} has only unchecked captions, and nothing is learnt from those.")
    if not given and not outdated:
        raise UserError(f"{path} names no picture that was found. Give their folder with --media.")
    keys = _row_keys(params)
    names = filter(None, [*keys.get("predict", []), keys.get("keywords")])
    lists = Columns({name: [] for name in names}, keys.get("keywords", ""))
    values = {file: row_of(row.values, lists) for row, file in found}
    return _add(params, given, values, table, outdated)


def _outdated(earlier: list[Added], rows: Sequence[Correction], first: str) -> set[Added]:
    """Of what a file of corrections gave before, the part that its present `rows` replace.

    That is nearly all, since `review` withdraws a decision by deleting its row. But a picture that
    is only missing keeps its copy, and a file with none of its old pictures was begun anew.
    """
    keys = {row.hash[:KEY_LENGTH] for row in rows}
    files = {_relative(row.file) for row in rows if row.file}
    if rows and not any(row.key in keys or row.file in files for row in earlier):
        return set()
    last = {(row.lang or first, row.hash[:KEY_LENGTH]): row for row in rows}
    missing = {pair for pair, row in last.items() if row.caption and not row.file}
    return {
        row
        for row in earlier
        if (row.lang, row.key) not in missing
        # A row with neither a picture nor a hash may be for any file that is gone.
        and ((row.lang, "") not in missing or Path(row.file).exists())
    }


def add_pairs(media: Path, path: Path, encoding: str) -> str:
    params = load_params()
    languages = _base(params)[1]
    files = [file.relative_to(media).as_posix() for file in media_files(media)]
    captions = read_captions(path, encoding)
    unnamed = any(row.text and not row.lang for row in captions.rows)  # taken for the first
    given: dict[tuple[str, Path], list[str]] = {}
    for lang in languages:
        if closest_language(lang, captions.languages) or (unnamed and lang == languages[0]):
            rows = rows_about(files, path, lang, encoding, NO_CHOICE)
            found = find_references(rows, files, path)
            given |= {(lang, media / str(item)): texts for item, texts in found.items()}
    if not given:
        raise UserError(f"{path} has no caption in {', '.join(languages)} for a file in {media}.")
    entry: Entry = {"dataset": NAME, "path": str(path), "lang": languages[0], "encoding": encoding}
    values = rows_of_items(ReferenceParams(**entry, **_row_keys(params)), files)
    return _add(params, given, {media / str(item): row for item, row in values.items()}, table="")


def _row_keys(params: Params) -> Entry:
    """Those by which pairs are read for the columns that the project's models fill."""
    corpora = params.corpora.values()
    keywords = [x.keywords or KEYWORDS for x in corpora if x.keywords or x.terms]
    keys = {
        "predict": [name for x in corpora for name in x.predict],
        "keywords": "".join(keywords[:1]),
    }
    return {key: value for key, value in keys.items() if value}


def _cells(row: Row, keywords: str | None) -> Cells:
    """A keyword ends in a semicolon, so that even a single one shows which the separator is."""
    ends = {name: ";" * (name == keywords) for name in row if row[name] and name not in HEADER}
    return tuple((name, " ".join(value + end for value in row[name])) for name, end in ends.items())


def _relative(path: Path) -> str:
    """To the project, so that the two can be moved together. Windows has none to another drive."""
    same_drive = path.absolute().drive == Path.cwd().drive
    return Path(os.path.relpath(path) if same_drive else path).as_posix()


def _base(params: Params) -> tuple[str, list[str]]:
    """The model without pairs that is built on, and its languages."""
    sources = {name: entry.model for name, entry in params.adapted_models.items()}
    sources |= {name: name for name in params.models}
    if not sources:
        raise UserError("This project has no model under `models` to fine-tune.")
    name = "plus" if "plus" in sources else next(iter(sources))
    return name, params.models[sources[name]].languages


def _add(
    params: Params,
    given: Given,
    values: Mapping[Path, Row],
    table: str,
    outdated: Collection[Added] = (),
) -> str:
    before, keywords = load_added(), _row_keys(params).get("keywords")
    cells = {file: _cells(values.get(file, {}), keywords) for _, file in given}
    rows = _updated([row for row in before if row not in outdated], given, cells, table)
    if not rows and not before:
        raise UserError("There is no caption to add.")
    pictures = defaultdict(set)
    for row in rows:
        pictures[row.lang].add(row.copy)
    gone = {row.key for row in before} - {row.key for row in rows}
    told = f"Taken out, as withdrawn or replaced: {len(gone):,} pictures. " * bool(gone)
    if not rows:
        update_params({}, remove=_entries_on_added(params))
        save_added(rows, before)
        return f"{told}None is left, so params.yaml no longer has a model that learns from them."

    first = max(pictures, key=lambda lang: len(pictures[lang]))
    languages = sorted(lang for lang in pictures if pictures[lang] >= pictures[first])
    if partial := [lang for lang in pictures if lang not in languages]:
        warn(
            f"The captions in {', '.join(partial)} are kept, but are learnt only once every "
            f"picture with a caption in {first} has one in that language too."
        )
    model, sections = _sections(params, languages)
    save_added(rows, before)
    start = update_params(sections).paired_models[model].start
    return (
        f"{told}The project now has {len(pictures[first]):,} added pictures, in {FOLDER}. "
        f"Run `multicap repro`, and then use {layout.model(model)}, which starts from {start}."
    )


def _updated(
    stored: list[Added], given: Given, cells: Mapping[Path, Cells], table: str
) -> list[Added]:
    """A file keeps only its newest captions. Identical files are one picture, with those of all."""
    key = cache(key_of)
    copies = {row.key: row.copy for row in stored}
    new = []
    for (lang, file), texts in given.items():
        copy = copies.setdefault(key(file), f"{key(file)}/{file.name}")
        new += [Added(lang, copy, text, _relative(file), table, cells[file]) for text in texts]
    keys = {_relative(file): key(file) for _, file in given}
    contents, names = set(keys.values()), {(lang, _relative(file)) for lang, file in given}
    described = {(lang, key(file)) for lang, file in given}

    def is_replaced(row: Added) -> bool:
        if (row.lang, row.key) in described:  # unless it is an identical file, and still there
            return (row.lang, row.file) in names or key(Path(row.file)) != row.key
        return row.file in keys and row.key not in contents  # it has been retouched

    return [row for row in stored if not is_replaced(row)] + new


def _entries_on_added(params: Params) -> dict[str, list[str]]:
    models = [name for name, entry in params.paired_models.items() if entry.pairs == NAME]
    scored = [name for name, entry in params.evaluations.items() if entry.model in models]
    return {"datasets": [NAME], "pairs": [NAME], "paired_models": models, "evaluations": scored}


def _sections(params: Params, languages: list[str]) -> tuple[str, Sections]:
    """The fine-tuned model's name, and the entries that params.yaml needs."""
    files = {lang: [f"{lang}.csv"] for lang in languages}
    pairs = {"dataset": NAME, "path": CAPTIONS.as_posix(), "languages": languages, "files": files}
    dataset = dataset_entry(MEDIA.as_posix(), (CAPTIONS / f"{languages[0]}.csv").as_posix())
    if NAME in params.datasets:
        if params.datasets[NAME].media != dataset["media"]:
            raise UserError(f"`add` needs the name datasets.{NAME}. Rename it in params.yaml.")
        dataset = {"ids": dataset["ids"]}  # the rest is the user's to change
    sections: Sections = {"datasets": {NAME: dataset}, "pairs": {NAME: pairs | _row_keys(params)}}
    if earlier := _entries_on_added(params)["paired_models"]:
        return earlier[0], sections
    # What `init --pairs` has taught is kept.
    has_tuned = "tuned" in params.paired_models
    model, base = (NAME, "tuned") if has_tuned else ("tuned", _base(params)[0])
    training = {"epochs": 0}
    start = layout.model(base).as_posix()
    sections["paired_models"] = {model: paired_model_entry(NAME, start=start, training=training)}
    sections["evaluations"] = {
        f"{model}-{name.removeprefix(f'{base}-')}": entry.model_dump() | {"model": model}
        for name, entry in params.evaluations.items()
        if entry.model == base and entry.output == "predictions"
    }
    return model, sections
