"""Which of a table's columns hold the text and the ids: as the user says, or as their names do."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import Self

from ..entries import CorpusParams, TableParams
from ..errors import UserError, some_of, warn
from ..languages import find_language, fits_script, other_language, primary
from . import names
from .catalogue import picture_columns, spellings
from .cells import cell_text, is_file, is_prose, is_words, mostly
from .ids import names_in
from .table import Roles, Table

Texts = list[tuple[int, str | None]]  # columns, each with its language if it has one
NEARLY_EMPTY = 0.25  # of the rows, for a column that has no rival
SENTENCE_BYTES = 20  # shorter texts are names, such as a type or a colour


@dataclass(frozen=True)
class Choice:
    """What the user says of a file's columns. Each is a name, or a number from 1."""

    texts: Sequence[str] = ()  # each may start with `LANG=`
    ids: Sequence[str] = ()
    facts: Sequence[str] = ()
    prefix: str = "--"  # of the options that say so for this file, such as `--pairs-`
    lang: str | None = None  # of a field's columns that name none; by default, its fullest one's
    one_kind: bool = False  # the texts will be learnt together, so they must be of one kind

    @classmethod
    def of(cls, entry: TableParams, facts: Sequence[str] = ()) -> Self:
        def listed(given: object) -> list[str]:
            return [*map(str, given if isinstance(given, list) else [given])] if given else []

        lang = entry.source if isinstance(entry, CorpusParams) else None
        return cls(listed(entry.column), listed(entry.id_column), facts, lang=lang)

    @property
    def names(self) -> list[str]:
        return [*(_parse(text)[0] for text in self.texts), *self.ids, *self.facts]


def choose_roles(table: Table, choice: Choice, needs_text: bool = True) -> Roles:
    """Without `needs_text`, a table of ids is taken whether its text is clear or not."""
    split = _first(table, names.SPLIT_COLUMNS, names.SPLIT_NAME.fullmatch)
    roles = table.roles or Roles(
        ids=_default_ids(table),
        split=next(iter(table.filled(["split"])), split),
        lang=_first(table, names.LANGUAGE_COLUMNS, find_language),
    )
    if choice.ids:
        advice = f"Give one's name or number to {choice.prefix}id-column."
        roles = replace(roles, ids=[table.column(name, advice) for name in choice.ids], file=None)
    if choice.facts:
        advice = "Give one's name or number to --fact."
        roles = replace(roles, facts=[table.column(name, advice) for name in choice.facts])
    if roles.ids and not needs_text:
        return replace(roles, texts=[], lang=None)
    texts = _given_texts(table, choice) or list(roles.texts) or _guess_texts(table, roles, choice)
    if facts := [table.name(index) for index, _ in texts if index in roles.facts]:
        raise UserError(f"{table.place}: {facts[0]} is the text, so it cannot be a fact too.")
    if needs_text:
        _warn_of_other_languages(table, texts, choice)
    ids = roles.ids if choice.ids else [index for index in roles.ids if index not in dict(texts)]
    return replace(roles, texts=texts, ids=ids, lang=None if texts[0][1] else roles.lang)


def id_columns(table: Table) -> list[int]:
    """Those that may name each row's picture, the likeliest first."""
    pictures = [i for i in range(table.width) if mostly(_names_a_file, table.sample(i))]
    pictures.sort(key=lambda index: -len(set(table.sample(index, len(table.records)))))
    named = picture_columns(table)[:1] + table.filled(names.FILE_COLUMNS)
    return list(dict.fromkeys([*named, *pictures, *table.filled(names.KEY_COLUMNS)]))


def _names_a_file(cell: str) -> bool:
    return any(map(is_file, names_in(cell)))


def _default_ids(table: Table) -> list[int]:
    """A shop's own keys are left out: most files that have them are meant as plain text."""
    if table.width == 1:
        return []
    if table.width == 2 and table.header and table.dialect and table.dialect.separator == "\t":
        unnamed = not any(names.is_known(x) or names.language_in(x)[1] for x in table.header[1:])
        if unnamed and not any(" " in cell for cell in table.sample(0)):
            return [0]  # a word, a tab and a caption, as without the header
    keys = set(table.filled(names.KEY_COLUMNS)) - set(table.filled(["id"]))
    columns = id_columns(table)
    return [i for i in columns if i not in keys or mostly(_names_a_file, table.sample(i))][:1]


def _first(table: Table, wanted: Sequence[str], test: Callable[[str], object]) -> int | None:
    return next((i for i in table.filled(wanted) if mostly(test, table.sample(i))), None)


def _has_words(table: Table, index: int) -> bool:
    return mostly(is_words, [cell for cell in table.sample(index) if cell_text(cell)])


def _filled(table: Table, index: int) -> int:
    """A short cell may be blank in other words, as `NULL` and `<p></p>` are."""
    cells = (row.cells[index] for row in table.records if index < len(row.cells))
    return sum(len(cell) > 20 or bool(cell and cell_text(cell)) for cell in cells)


def _parse(text: str) -> tuple[str, str | None]:
    start, _, name = text.partition("=")
    return (name, lang) if name and (lang := find_language(start)) else (text, None)


def _given_texts(table: Table, choice: Choice) -> Texts:
    texts = []
    for name, lang in map(_parse, choice.texts):
        if spelt := _spelt(table, name, lang or choice.lang):
            texts += spelt
            continue
        index = table.column(name, f"Give one's name or number to {choice.prefix}column.")
        if not _has_words(table, index):
            raise _ask(table, choice, f"has no text in its column {table.name(index)}")
        named = names.language_in(table.header[index])[1] if table.header else None
        texts.append((index, lang or named))
    for (one, lang), (other, its_lang) in combinations(dict.fromkeys(texts), 2):
        if choice.one_kind and lang == its_lang and not _are_alike(table, one, other):
            option = f"{choice.prefix}column"
            raise table.refusal(
                f"has different kinds of text in its columns {table.name(one)} and "
                f"{table.name(other)}, and each cell of both would be learnt as a caption",
                f"Give {option} only the captions' column, and a value such as a brand or a type "
                f"to --fact. For translations, write {option} en=NAME {option} de=NAME. Several "
                "captions of one picture go together if named as caption_1 and caption_2 are.",
            )
    return list(dict.fromkeys(texts))


def _spelt(table: Table, field: str, lang: str | None) -> Texts:
    """All the columns of a field that has one for each spelling of a language, or else none."""
    columns = [index for index in spellings(table, field) if table.sample(index, 1)]
    named = {i: primary(own) for i in columns if (own := names.language_in(table.header[i])[1])}
    fullest = max(named, key=lambda index: _filled(table, index), default=None)
    default = None if fullest is None else primary(lang or named[fullest])
    return [(index, named.get(index, default)) for index in columns]


def _are_alike(table: Table, *columns: int) -> bool:
    """Their names differ only in a number, or all hold sentences of one length and language."""
    stems = {re.sub(r"\d", "", names.language_in(table.name(index))[0]) for index in columns}
    if len(stems) == 1 and stems != {""}:
        return True
    samples = [table.sample(index, 200) for index in columns]
    lengths = [fmean(len(cell.encode()) for cell in cells) for cells in samples]
    varied = all(2 * len(set(cells)) > len(cells) for cells in samples)
    languages = {(other_language(cells, "en"), fits_script(cells, "en")) for cells in samples}
    sentences = min(lengths) >= max(SENTENCE_BYTES, max(lengths) / 2)
    return sentences and varied and len(languages) == 1 and stems.isdisjoint(names.TITLE_COLUMNS)


def _guess_texts(table: Table, roles: Roles, choice: Choice) -> Texts:
    taken = (*roles.ids, *roles.facts, roles.split, roles.lang)
    free = [index for index in range(table.width) if index not in taken]
    if table.width == 1:
        return [(0, names.language_in(table.header[0])[1] if table.header else None)]
    groups = _text_groups(table, [i for i in free if _has_words(table, i)])
    likely = [name for name in names.LIKELY_TEXT_COLUMNS if name in groups]
    sure = [name for name in (*names.TEXT_COLUMNS, "", "translation") if name in groups]
    if not sure and len(likely) != 1:
        if table.width == 2 and roles.ids == [0] and mostly(is_prose, table.sample(1)):
            return [(1, None)]
        if all(record.is_blank for record in table.records):
            raise UserError(f"{table.place} holds no captions.")
        for index in free if table.header else ():
            if names.stem(table.header[index]) in names.TEXT_COLUMNS:
                fault = f"has a column {table.name(index)}, but it is blank or is not text"
                raise _ask(table, choice, fault)
        raise _ask(table, choice, "has several columns, and no header says which holds the text")
    texts = groups[(sure or likely)[0]]
    texts = _spelt(table, table.header[texts[0][0]].partition("[")[0], choice.lang) or texts
    if sure[1:] == [""] and all(lang is None for _, lang in texts):  # `caption` beside `German`
        texts = texts + groups[""]
    rivals = [
        index
        for name in (*sure, *likely, *names.TITLE_COLUMNS)
        for index, _ in groups.get(name, [])[:1]
        if index not in dict(texts)
    ]
    _check_against(table, texts, rivals, choice)
    return texts


def _text_groups(table: Table, columns: Sequence[int]) -> dict[str, Texts]:
    """By the stem of their names, so that `caption` and `caption_de` are together."""
    groups: dict[str, Texts] = {}
    for index in columns if table.header else ():
        name = table.header[index]
        stem, lang = (names.stem(name), None) if names.is_known(name) else names.language_in(name)
        groups.setdefault(stem, []).append((index, lang))
    # A bare code such as `cat` or `kg` is a language beside another, or above sentences.
    bare = groups.pop("", [])
    if len(bare) < 2 or any(name in groups for name in names.TEXT_COLUMNS):
        bare = [(i, lang) for i, lang in bare if mostly(is_prose, table.sample(i))]
    bare = [(index, lang) for index, lang in bare if lang]
    return groups | ({"": bare} if bare else {})


def _check_against(table: Table, texts: Texts, rivals: list[int], choice: Choice) -> None:
    """Say which was chosen, and never choose a nearly empty column in silence."""
    filled = sum(_filled(table, index) for index, _ in texts)
    rows, name = sum(not record.is_blank for record in table.records), table.name(texts[0][0])
    fault = f"has text in only {filled:,} of the {rows:,} rows of its column {name}"
    titles = table.filled(names.TITLE_COLUMNS)  # every row has one, so they are no measure
    if fuller := [i for i in rivals if i not in titles and _filled(table, i) > 2 * filled]:
        raise _ask(table, choice, fault, fuller[0])
    if rivals:
        others = some_of([table.name(index) for index in rivals])
        warn(
            f"{table.place}: the text is taken from the column {name}, and not from {others}. "
            f"{choice.prefix}column chooses."
        )
    if filled < NEARLY_EMPTY * rows:
        warn(f"{table.place} {fault}. {choice.prefix}column chooses another.")


def _warn_of_other_languages(table: Table, texts: Texts, choice: Choice) -> None:
    used = dict(texts)
    stems = {"", *(names.language_in(table.name(index))[0] for index in used)}
    for index, name in enumerate(table.header):
        stem, lang = names.language_in(name)
        is_other = lang and lang not in used.values() and stem in stems and index not in used
        if is_other and mostly(is_prose, table.sample(index)):
            option = f"{choice.prefix}column {shlex.quote(f'{lang}={table.name(index)}')}"
            warn(f"{table.place}: the column {name} is not read. For that language, add {option}.")


def _ask(table: Table, choice: Choice, fault: str, example: int | None = None) -> UserError:
    def likelihood(index: int) -> tuple[bool, int]:
        cells = table.sample(index)
        return mostly(is_prose, cells), sum(min(len(cell), 100) for cell in cells)

    if example is None:
        example = max(range(table.width), key=likelihood)
    option = f"{choice.prefix}column"
    return table.refusal(
        fault,
        f"Name the text's column, as in {option} {shlex.quote(table.name(example))}, or one for "
        f"each language, as in {option} en=NAME {option} de=NAME. In params.yaml, set `column`.",
    )
