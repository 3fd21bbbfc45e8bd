"""A corpus: source sentences that the backbone reads, and their aligned translations."""

from dataclasses import dataclass, field
from pathlib import Path

from ..entries import CorpusParams
from ..errors import UserError, warn
from ..languages import other_language
from ..storage import text_hash
from .captions import (
    in_language,
    in_split,
    read_captions,
    read_items,
    read_line_ids,
    require_same_length,
)
from .ids import IdIndex, without_suffix
from .rows import ItemId, Row, clean
from .sentences import split_rows
from .tables import read_table


@dataclass(frozen=True)
class Corpus:
    source: list[str]
    targets: dict[str, list[str]]  # by language, the source's too; "" where there is no translation
    items: list[ItemId] = field(default_factory=list)  # those that the sentences describe
    facts: dict[str, list[str]] = field(default_factory=dict)  # by column; "" for a blank cell


def read_corpus(params: CorpusParams) -> Corpus:
    root = Path(params.path)
    paths, columns = _read_languages(root, params)
    source_path = paths[params.source]
    rows = [row for row in columns[params.source] if row.text]
    if params.numbers:
        rows = [row for row in rows if row.item is not None and row.number in params.numbers]
    described: dict[int | None, ItemId] = {}  # by line
    if not params.ids:
        rows = in_split(rows, params.split, source_path)
    elif columns[params.source][0].item is None and not params.split:
        lines = {source_path: columns[params.source]}
        ids = read_line_ids(root / params.ids, lines, params.encoding)
        described = {row.number: row.text for row in ids if row.text}
    else:
        listed = read_items(root / params.ids, params.split, params.encoding)
        index = IdIndex(((item, item) for item in listed), params.ids)
        rows = [row for row in rows if row.item is not None and index.find(row.item) is not None]
    if not rows:
        raise UserError(f"{source_path}: no sentence is left. Check its ids, split and numbers.")
    rows = _sample(rows, params.limit)

    targets = {}
    for lang, column in columns.items():
        targets[lang] = (
            [row.text for row in rows]
            if lang == params.source
            else _translations(rows, column, lang, paths[lang])
        )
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
    items = dict.fromkeys(described.get(row.number, row.item) for row in rows)
    return Corpus(targets[params.source], targets, [x for x in items if x is not None], facts)


def _read_languages(
    root: Path, params: CorpusParams
) -> tuple[dict[str, Path], dict[str, list[Row]]]:
    if params.column or params.facts:
        table = read_table(root, params.encoding, [str(params.column), *params.facts])
        text, *facts = map(table.column, [params.column or "caption", *params.facts])
        rows = [
            Row(clean(cells[text]), number=line, facts=tuple(clean(cells[i]) for i in facts))
            for line, cells, _ in table.rows(text)
        ]
        return {params.source: root}, {params.source: rows}
    if not root.is_dir():
        captions = read_captions(root, params.encoding)
        if params.files or params.ids:
            raise UserError(f"{root} is a file; a corpus with `files` or `ids` needs a folder.")
        paths = dict.fromkeys([params.source, *captions.languages], root)
        return paths, {lang: in_language(captions, lang, root) for lang in paths}
    if params.source not in params.files:
        raise UserError(
            f"{root} is a folder, so the corpus's `files` must name a file in it for the source "
            f"language, {params.source}."
        )
    paths = {lang: root / name for lang, name in params.files.items()}
    columns = {
        lang: in_language(read_captions(path, params.encoding), lang, path)
        for lang, path in paths.items()
    }
    require_same_length({paths[k]: rows for k, rows in columns.items() if rows[0].item is None})
    return paths, columns


def _key(row: Row) -> tuple[str, int | None]:
    return without_suffix(str(row.item)), row.number


def _translations(rows: list[Row], column: list[Row], lang: str, path: Path) -> list[str]:
    by_key = {_key(row): row.text for row in column}
    texts = [by_key.get(_key(row), "") for row in rows]
    if not any(texts):
        raise UserError(
            f"{path}: no {lang} sentence aligns with the source. Aligned files must both be "
            "plain lines, or both have the same ids."
        )
    if missing := texts.count(""):
        warn(f"{path}: {missing:,} of {len(texts):,} sentences have no {lang} translation.")
    return texts


def _sample(rows: list[Row], limit: int | None) -> list[Row]:
    """The rows with the smallest hashes, in file order: additions never reshuffle the rest."""
    if limit is None or len(rows) <= limit:
        return rows
    chosen = sorted(range(len(rows)), key=lambda i: text_hash(rows[i].text))[:limit]
    return [rows[i] for i in sorted(chosen)]
