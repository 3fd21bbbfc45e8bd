"""A corpus: source sentences that the backbone reads, and their aligned translations."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..entries import CorpusParams
from ..errors import UserError, warn
from ..languages import closest_language, other_language
from ..storage import text_hash
from ..text.row import Columns
from .captions import (
    Captions,
    in_language,
    in_split,
    items_of,
    read_captions,
    read_line_ids,
    require_same_length,
)
from .columns import Choice
from .dataset import rows_with_pictures
from .ids import match, without_suffix
from .rows import ItemId, Row, by_picture, has_items
from .sentences import split_rows
from .table import plain_name
from .values import corpus_columns

# How the names of splits start. Karpathy's `restval` is for training.
TRAINING, HELD_OUT = ("train", "restval"), ("test", "val", "dev", "eval")


@dataclass(frozen=True)
class Corpus:
    source: list[str]
    targets: dict[str, list[str]]  # by language, the source's too; "" where there is no translation
    items: list[ItemId] = field(default_factory=list)  # those that the sentences describe
    facts: dict[str, list[str]] = field(default_factory=dict)  # by column; "" for a blank cell
    rows: list[Row] = field(default_factory=list)  # the one that each sentence is from
    captions: Captions | None = None  # the source language's whole file
    left_out: tuple[str, ...] = ()  # which rows are not learnt, in words
    columns: Columns = field(default_factory=Columns)  # to fill beside the caption


def read_corpus(params: CorpusParams) -> Corpus:
    root = Path(params.path)
    files = (_read_files if params.files or params.ids else _read_one)(root, params)
    paths = {lang: root / params.files.get(lang, "") for lang in files}
    columns = {lang: in_language(captions, lang, paths[lang]) for lang, captions in files.items()}
    if params.files:
        require_same_length({paths[k]: rows for k, rows in columns.items() if not has_items(rows)})
    source_path, source = paths[params.source], columns[params.source]
    rows = [row for row in source if row.text]
    if params.numbers:
        rows = [row for row in rows if row.item is not None and row.number in params.numbers]
    described: dict[int | None, str] = {}  # by line
    if not params.ids:
        rows = in_split(rows, params.split, source_path)
    elif not has_items(source) and not params.split:
        described = read_line_ids(root / params.ids, {source_path: source}, params.encoding)
    else:
        listed = read_captions(root / params.ids, params.encoding, needs_text=False).rows
        listed = in_split(listed, params.split, root / params.ids)
        listed = listed if params.split else in_training(listed)
        matches = match((row.item for row in rows if row.item is not None), items_of(listed))
        matches.warn(params.ids)
        rows = [row for row in rows if row.item in matches.files]
    if not rows:
        raise UserError(f"{source_path}: no sentence is left. Check its ids, split and numbers.")
    rows, left_out = _learnt(rows, params)
    if params.limit:  # the smallest hashes, so that additions never reshuffle the rest
        chosen = sorted(range(len(rows)), key=lambda i: text_hash(rows[i].text))[: params.limit]
        rows = [rows[i] for i in sorted(chosen)]

    targets = {}
    for lang, column in columns.items():
        targets[lang] = _translations(rows, source, column, lang, paths[lang])
        if found := other_language(targets[lang], lang):
            warn(
                f"{paths[lang]} is taken for {lang}, but reads like {found}. "
                "Name its language, with --lang or in params.yaml."
            )
    origins = rows
    if params.split_sentences:
        targets, counts = split_rows(targets, params.source)
        origins = [row for row, count in zip(rows, counts, strict=True) for _ in range(count)]
    facts = {name: [row.facts[i] for row in origins] for i, name in enumerate(params.facts)}
    if blank := [name for name, values in facts.items() if not any(values)]:
        raise UserError(f"{source_path}: the fact {blank[0]} is blank beside every sentence.")
    items = dict.fromkeys(described.get(row.number, row.item) for row in by_picture(rows))
    named, captions = [item for item in items if item is not None], files[params.source]
    lists = corpus_columns(params, captions.catalogue, [row.line for row in origins])
    return Corpus(targets[params.source], targets, named, facts, origins, captions, left_out, lists)


def _read_one(path: Path, params: CorpusParams) -> dict[str, Captions]:
    """One file, or a folder that is read as one table."""
    captions = read_captions(path, params.encoding, Choice.of(params, params.facts))
    named = closest_language(params.source, captions.languages)
    others = [lang for lang in captions.languages if lang != named]
    spoken = captions.roles.lang
    if spoken is not None and others and not _are_translations(captions):
        counts = Counter(row.lang for row in captions.rows if row.text and row.lang in others)
        warn(
            f"{path}: by its column {captions.catalogue.table.name(spoken)}, some rows are not "
            f"in {params.source}, and are left out: {_listed(counts)}. To learn every row as "
            f"{params.source}, use --column {params.source}=NAME."
        )
        others = []
    if named and spoken is None and any(r.text and not r.lang for r in captions.rows):
        warn(
            f"{path}: a column of text names no language, and is left out. "
            "Give its language with --lang, or each column's as in --column de=NAME."
        )
    return dict.fromkeys([params.source, *others], captions)


def _are_translations(captions: Captions) -> bool:
    """An item's one row in each language. Of several, nothing says which belong together."""
    rows = [row for row in captions.rows if row.text]
    single = all(row.item is not None and not row.number and row.lang for row in rows)
    shared = len({row.item for row in rows}) < len(rows)
    return single and shared and "und" not in captions.languages


def _read_files(root: Path, params: CorpusParams) -> dict[str, Captions]:
    if root.is_file() or params.source not in params.files:
        raise UserError(
            f"{root}: a corpus with `files` or `ids` needs a folder, and its `files` must name a "
            f"file in it for the source language, {params.source}."
        )
    choices = {x: Choice.of(params, params.facts * (x == params.source)) for x in params.files}
    return {x: read_captions(root / params.files[x], params.encoding, choices[x]) for x in choices}


def in_training(rows: list[Row]) -> list[Row]:
    """The rows of the training split and those of none. All, if every row is held out."""
    splits = {row.split for row in rows if row.split}
    learnt = {split for split in splits if plain_name(split).startswith(TRAINING)}
    learnt = learnt or {split for split in splits if not plain_name(split).startswith(HELD_OUT)}
    return [row for row in rows if not row.split or row.split in learnt] or rows


def _learnt(rows: list[Row], params: CorpusParams) -> tuple[list[Row], tuple[str, ...]]:
    """Without those that a model may be scored on. And what was left out."""
    told = []
    if not params.split:
        kept = in_training(rows)
        if held := Counter(row.split for row in rows) - Counter(row.split for row in kept):
            told.append(f"{_listed(held)}: only training rows are learnt. `--split all` takes all.")
        rows = kept
    if params.without:
        path, choice = Path(params.path), Choice.of(params)
        pictured = rows_with_pictures(path, params.encoding, choice, Path(params.without))
        scored = {row.line for row in pictured}
        if not (kept := [row for row in rows if row.line not in scored]):
            raise UserError(
                f"Every row of {path} describes a picture in {params.without} and is scored, so "
                "none is left to learn from. Keep only some of the pictures in that folder, or "
                "add a column `split` that says train or test."
            )
        told.append(f"{len(rows) - len(kept):,} that are scored: they describe {params.without}.")
        rows = kept
    return rows, tuple(told)


def _listed(counts: Counter[str] | Counter[str | None]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _keyed(rows: list[Row]) -> Iterator[tuple[object, Row]]:
    """Rows of one id and number, as those of `a.jpg` and `a.png`, align in their order."""
    seen: Counter[object] = Counter()
    for row in rows:
        key = without_suffix(str(row.item)), row.number
        yield (key, seen[key]), row
        seen[key] += 1


def _translations(
    rows: list[Row], source: list[Row], column: list[Row], lang: str, path: Path
) -> list[str]:
    """Of `rows`, which are some of `source`."""
    if column is source:
        return [row.text for row in rows]
    by_key = {key: row.text for key, row in _keyed(column)}
    by_row = {id(row): by_key.get(key, "") for key, row in _keyed(source)}
    texts = [by_row[id(row)] for row in rows]
    if not any(texts):
        raise UserError(
            f"{path}: no {lang} sentence aligns with the source. Aligned files must both be "
            "plain lines, or both have the same ids."
        )
    if missing := texts.count(""):
        warn(f"{path}: {missing:,} of {len(texts):,} sentences have no {lang} translation.")
    return texts
