"""Giving an existing project captioned pictures, and the model that is fine-tuned on them all."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from .. import layout, storage
from ..captioning.cells import row_of
from ..captioning.corrections import Correction
from ..entries import ReferenceParams
from ..errors import UserError, some_of, warn
from ..params import Params, load_params
from ..raw_inputs import relative_path
from ..reading.captions import NO_CHOICE, read_captions
from ..reading.dataset import files_in, find_references, media_files, rows_about
from ..reading.values import KEYWORDS, rows_of_items
from ..text.row import Columns
from ..writing.corrections_file import read_corrections
from . import added
from .added import CAPTIONS, KEY_LENGTH, MEDIA, Added, cells_of
from .own_data import languages_in
from .params_file import update_params
from .sections import Entry, Sections, dataset_entry, keeper

NAME = "added"  # of the data set and the pairs, in params.yaml


def add_corrections(path: Path, media: Path | None, encoding: str) -> str:
    """Accepted and edited captions count alike, and unchecked ones not. Returns what was done."""
    params = load_params()
    first, table = _base(params)[1][0], relative_path(path)
    if media and not media.is_dir():
        raise UserError(f"The media folder {media} is missing.")
    folders = [media] if media else [Path(entry.media) for entry in params.datasets.values()]
    folders = [folder for folder in folders if folder.is_dir() and folder != MEDIA]
    rows = read_corrections(path, folders, encoding).rows
    found = _with_files([row for row in rows if row.checked], folders)
    outdated = _outdated([row for row in added.load() if row.table == table], rows, first)
    if not found and not outdated:
        if rows and not any(row.checked for row in rows):
            raise UserError(
                f"{path} has only unchecked captions, and nothing is learnt from those."
            )
        raise UserError(f"{path} names no picture that was found. Give their folder with --media.")
    keys = _row_keys(params)
    names = filter(None, [*keys.get("predict", []), keys.get("keywords")])
    lists = Columns({name: [] for name in names}, keys.get("keywords", ""))
    cells = {file: cells_of(row_of(row.values, lists), lists.keywords) for row, file in found}
    last = {(row.lang or first, file): row.caption for row, file in found}
    new = [Added.of(file, lang, text, cells[file], table) for (lang, file), text in last.items()]
    return _add(params, new, outdated)


def _with_files(rows: list[Correction], folders: list[Path]) -> list[tuple[Correction, Path]]:
    """A picture that has moved is found by its hash."""
    hash_of = cache(storage.file_hash)
    in_place = [(row, row.file) for row in rows if row.file and hash_of(row.file) == row.hash]
    moved = [row for row in rows if row.hash and not (row.file and hash_of(row.file) == row.hash)]
    by_hash = {hash_of(file): file for file in files_in(folders)} if moved else {}
    if lost := [row.image for row in moved if row.hash not in by_hash]:
        warn(f"{len(lost):,} corrected pictures are missing or have changed: {some_of(lost)}.")
    return [(row, by_hash[row.hash]) for row in moved if row.hash in by_hash] + in_place


def _outdated(earlier: list[Added], rows: Sequence[Correction], first: str) -> set[Added]:
    """Of what a file of corrections gave before, the part that its present `rows` replace.

    That is nearly all, since `review` withdraws a decision by deleting its row. But a picture that
    is only missing keeps its copy, and a file with none of its old pictures was begun anew.
    """
    keys = {row.hash[:KEY_LENGTH] for row in rows}
    files = {relative_path(row.file) for row in rows if row.file}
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
    keys, new = _row_keys(params), []
    entry: Entry = {"dataset": NAME, "path": str(path), "lang": languages[0], "encoding": encoding}
    values = rows_of_items(ReferenceParams(**entry, **keys), files)
    for lang in languages_in(read_captions(path, encoding), languages):
        rows = rows_about(files, path, lang, encoding, NO_CHOICE)
        for file, texts in find_references(rows, files, path).items():
            cells = cells_of(values.get(file, {}), keys.get("keywords"))
            new += [Added.of(media / str(file), lang, text, cells) for text in texts]
    if not new:
        raise UserError(f"{path} has no caption in {', '.join(languages)} for a file in {media}.")
    return _add(params, new, set())


def _row_keys(params: Params) -> Entry:
    """Those by which pairs are read for the columns that the project's models fill."""
    corpora = params.corpora.values()
    keywords = next((x.keywords or KEYWORDS for x in corpora if x.keywords or x.terms), None)
    keys = {"predict": [name for x in corpora for name in x.predict], "keywords": keywords}
    return {key: value for key, value in keys.items() if value}


def _base(params: Params) -> tuple[str, list[str]]:
    """The model without pairs that is built on, and its languages."""
    sources = {name: entry.model for name, entry in params.adapted_models.items()}
    sources |= {name: name for name in params.models}
    if not sources:
        raise UserError("This project has no model under `models` to fine-tune.")
    name = "plus" if "plus" in sources else next(iter(sources))
    return name, params.models[sources[name]].languages


def _add(params: Params, new: list[Added], outdated: set[Added]) -> str:
    before = added.load()
    rows = added.updated([row for row in before if row not in outdated], new)
    if not rows and not before:
        raise UserError("There is no caption to add.")
    gone = {row.key for row in before} - {row.key for row in rows}
    told = f"Taken out, as withdrawn or replaced: {len(gone):,} pictures. " * bool(gone)
    models = [name for name, entry in params.paired_models.items() if entry.pairs == NAME]
    if not rows:
        scored = [name for name, entry in params.evaluations.items() if entry.model in models]
        own = {"datasets": [NAME], "pairs": [NAME], "paired_models": models, "evaluations": scored}
        update_params({}, remove=own)
        added.save(rows, before)
        return f"{told}None is left, so params.yaml no longer has a model that learns from them."
    languages = _whole_languages(rows)
    model, sections = (models[0], {}) if models else _new_model(params)
    sections |= _pairs(params, languages)
    added.save(rows, before)
    start = update_params(sections).paired_models[model].start
    count = len({row.key for row in rows if row.lang in languages})
    return (
        f"{told}The project now has {count:,} added pictures, in {added.FOLDER}. "
        f"Run `multicap repro`, and then use {layout.model(model)}, which starts from {start}."
    )


def _whole_languages(rows: list[Added]) -> list[str]:
    """Pairs need a caption of each picture in each of their languages."""
    pictures = defaultdict(set)
    for row in rows:
        pictures[row.lang].add(row.key)
    first = max(pictures, key=lambda lang: len(pictures[lang]))
    if partial := [lang for lang in pictures if pictures[lang] != pictures[first]]:
        warn(
            f"The captions in {', '.join(partial)} are kept, but are learnt only once every "
            f"picture with a caption in {first} has one in that language too."
        )
    return sorted(pictures.keys() - partial)


def _pairs(params: Params, languages: list[str]) -> Sections:
    files = {lang: [f"{lang}.csv"] for lang in languages}
    pairs = {"dataset": NAME, "path": CAPTIONS.as_posix(), "languages": languages, "files": files}
    dataset = dataset_entry(MEDIA.as_posix(), (CAPTIONS / f"{languages[0]}.csv").as_posix())
    if NAME in params.datasets:
        if params.datasets[NAME].media != dataset["media"]:
            raise UserError(f"`add` needs the name datasets.{NAME}. Rename it in params.yaml.")
        dataset = {"ids": dataset["ids"]}  # the rest is the user's to change
    return {"datasets": {NAME: dataset}, "pairs": {NAME: pairs | _row_keys(params)}}


def _new_model(params: Params) -> tuple[str, Sections]:
    """Its name and its entries. What `init --pairs` has taught is kept."""
    model, base = (
        (NAME, "tuned") if "tuned" in params.paired_models else ("tuned", _base(params)[0])
    )
    evaluations = {
        f"{model}-{name.removeprefix(f'{base}-')}": entry.model_dump() | {"model": model}
        for name, entry in params.evaluations.items()
        if entry.model == base and entry.output == "predictions"
    }
    return model, {"paired_models": {model: keeper(NAME, base)}, "evaluations": evaluations}
