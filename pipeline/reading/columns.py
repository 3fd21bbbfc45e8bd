"""Which of a table's columns hold the text and the ids: as the user says, or as their names do."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import Self

from ..entries import CorpusParams, TableParams
from ..errors import UserError, some_of, warn
from ..languages import find_language, fits_script, other_language, primary
from .catalogue import Catalogue, picture_columns, spellings
from .cells import cell_text, is_file, is_prose, is_words, mostly
from .header import NAMES, SPLIT_NAME, language_in
from .ids import Index, names_in
from .rows import ItemId
from .table import Roles, Table

Texts = list[tuple[int, str | None]]  # columns, each with its language if it has one
NEARLY_EMPTY = 0.25  # of the rows, for a column that has no rival
SENTENCE_BYTES = 20  # shorter texts are names, such as a type or a colour
_GIVE = "Give one's name or number to"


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


def choose_roles(
    table: Table, choice: Choice, needs_text: bool, files: Sequence[ItemId] | None
) -> Roles:
    """Without `needs_text`, a table of ids is taken whether its text is clear or not."""
    splits = _holding(SPLIT_NAME.fullmatch, table, table.filled(NAMES["likely_split"]))
    roles = table.roles or Roles(
        # A shop's own keys are left out: most files that have them are meant as plain text.
        ids=id_columns(table, keys=["id"])[:1] if table.width > 1 else [],
        split=next(iter(table.filled(NAMES["split"]) or splits), None),
        lang=next(iter(_holding(find_language, table, table.filled(NAMES["language"]))), None),
    )
    if ids := [table.column(name, f"{_GIVE} {choice.prefix}id-column.") for name in choice.ids]:
        roles = replace(roles, ids=ids, file=None)
    if facts := [table.column(name, f"{_GIVE} --fact.") for name in choice.facts]:
        roles = replace(roles, facts=facts)
    texts: Texts = []
    if needs_text or not roles.ids:
        texts = _given_texts(table, choice) or [*roles.texts] or _guess_texts(table, roles, choice)
    if both := [table.name(index) for index, _ in texts if index in roles.facts]:
        raise UserError(f"{table.place}: {both[0]} is the text, so it cannot be a fact too.")
    if needs_text:
        _warn_of_other_languages(table, texts, choice)
    others = [] if files is None or table.roles else id_columns(table)
    unused = [index for index in dict.fromkeys([*roles.ids, *others]) if index not in dict(texts)]
    lang = roles.lang if texts and not texts[0][1] else None
    return replace(roles, texts=texts, ids=ids or _naming(table, unused, files or []), lang=lang)


def id_columns(table: Table, keys: Sequence[str] = NAMES["key"]) -> list[int]:
    """Those that may name each row's picture, the likeliest first."""
    pictures = _holding(lambda cell: any(map(is_file, names_in(cell))), table, range(table.width))
    pictures.sort(key=lambda index: -len(set(table.sample(index, len(table.records)))))
    named = picture_columns(table)[:1] + table.filled(NAMES["file"])
    return list(dict.fromkeys([*named, *pictures, *table.filled(keys)]))


def _naming(table: Table, columns: list[int], files: Sequence[ItemId]) -> list[int]:
    """The first that names any of `files`: a shop may name those after addresses, or numbers."""
    if len(columns) > 1:
        index, rows = Index(files), table.rows(free_text=table.width - 1)
        for column in columns:
            named = Catalogue(table, [column], rows).pictures(None).values()
            if any(index.closest(name)[1] for names in named for name in names):
                return [column]
    return columns[:1]


def _holding(test: Callable[[str], object], table: Table, columns: Sequence[int]) -> list[int]:
    return [index for index in columns if mostly(test, table.sample(index))]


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
        index = table.column(name, f"{_GIVE} {choice.prefix}column.")
        if not _has_words(table, index):
            raise _ask(table, choice, f"has no text in its column {table.name(index)}")
        texts.append((index, lang or language_in(table.name(index))[1]))
    for (one, lang), (other, its_lang) in combinations(dict.fromkeys(texts), 2):
        if choice.one_kind and lang == its_lang and not _are_alike(table, one, other):
            option, names = f"{choice.prefix}column", f"{table.name(one)} and {table.name(other)}"
            raise table.refusal(
                f"has different kinds of text in its columns {names}, and would teach them as one",
                f"Give {option} only the captions' column, and a value such as a brand or a type "
                f"to --fact. For translations, write {option} en=NAME {option} de=NAME. Several "
                "captions of one picture go together if named as caption_1 and caption_2 are.",
            )
    return list(dict.fromkeys(texts))


def _spelt(table: Table, field: str, lang: str | None) -> Texts:
    """All the columns of a field that has one for each spelling of a language, or else none."""
    columns = [index for index in spellings(table, field) if table.sample(index, 1)]
    named = {i: primary(own) for i in columns if (own := language_in(table.header[i])[1])}
    fullest = max(named, key=lambda index: _filled(table, index), default=None)
    default = None if fullest is None else primary(lang or named[fullest])
    return [(index, named.get(index, default)) for index in columns]


def _are_alike(table: Table, *columns: int) -> bool:
    """Their names differ only in a number, or all hold sentences of one length and language."""
    stems = {re.sub(r"\d", "", language_in(table.name(index))[0]) for index in columns}
    if len(stems) == 1 and stems != {""}:
        return True
    samples = [table.sample(index, 200) for index in columns]
    lengths = [fmean(len(cell.encode()) for cell in cells) for cells in samples]
    varied = all(2 * len(set(cells)) > len(cells) for cells in samples)
    languages = {(other_language(cells, "en"), fits_script(cells, "en")) for cells in samples}
    sentences = min(lengths) >= max(SENTENCE_BYTES, max(lengths) / 2)
    return sentences and varied and len(languages) == 1 and stems.isdisjoint(NAMES["title"])


def _guess_texts(table: Table, roles: Roles, choice: Choice) -> Texts:
    """Say which was chosen, and never choose a nearly empty column in silence."""
    if table.width == 1:
        return [(0, language_in(table.name(0))[1])]
    if all(record.is_blank for record in table.records):
        raise UserError(f"{table.place} holds no captions.")
    groups = _text_groups(table, taken=(*roles.ids, *roles.facts, roles.split, roles.lang))
    likely = [name for name in NAMES["likely_text"] if name in groups]
    sure = [name for name in (*NAMES["text"], "", "translation") if name in groups]
    if not sure and len(likely) != 1:
        if table.width == 2 and roles.ids == [0] and mostly(is_prose, table.sample(1)):
            return [(1, None)]
        cause = "no header says which it is, or that column is blank or is not text"
        raise _ask(table, choice, f"has no clear column of text: {cause}")
    texts = groups[(sure or likely)[0]]
    texts = _spelt(table, table.header[texts[0][0]].partition("[")[0], choice.lang) or texts
    if sure[1:] == [""] and all(lang is None for _, lang in texts):  # `caption` beside `German`
        texts = texts + groups[""]
    filled = sum(_filled(table, index) for index, _ in texts)
    rows, name = sum(not record.is_blank for record in table.records), table.name(texts[0][0])
    fault = f"has text in only {filled:,} of the {rows:,} rows of its column {name}"
    rivals = [i for stem in (*sure, *likely) for i, _ in groups[stem][:1] if i not in dict(texts)]
    if fuller := [index for index in rivals if _filled(table, index) > 2 * filled]:
        raise _ask(table, choice, fault, fuller)
    # Every row has a title, so that is offered, but is no measure.
    rivals += [groups[stem][0][0] for stem in NAMES["title"] if stem in groups]
    if others := some_of([*map(table.name, rivals)]):
        taken = f"the text is taken from the column {name}, and not from {others}"
        warn(f"{table.place}: {taken}. {choice.prefix}column chooses.")
    if filled < NEARLY_EMPTY * rows:
        warn(f"{table.place} {fault}. {choice.prefix}column chooses another.")
    return texts


def _text_groups(table: Table, taken: Sequence[int | None]) -> dict[str, Texts]:
    """By the stem of their names, so that `caption` and `caption_de` are together."""
    groups: dict[str, Texts] = defaultdict(list)
    for index, name in enumerate(table.header):
        stem, lang = language_in(name)
        if index not in taken and (stem or lang) and _has_words(table, index):
            groups[stem].append((index, lang))
    # A bare code such as `cat` or `kg` is a language beside another, or above sentences.
    if len(groups[""]) < 2 or any(name in groups for name in NAMES["text"]):
        groups[""] = [(i, lang) for i, lang in groups[""] if mostly(is_prose, table.sample(i))]
    return {stem: columns for stem, columns in groups.items() if columns}


def _warn_of_other_languages(table: Table, texts: Texts, choice: Choice) -> None:
    used = dict(texts)
    stems = {"", *(language_in(table.name(index))[0] for index in used)}
    for index, name in enumerate(table.header):
        stem, lang = language_in(name)
        is_other = lang and lang not in used.values() and stem in stems and index not in used
        if is_other and mostly(is_prose, table.sample(index)):
            option = f"{choice.prefix}column {shlex.quote(f'{lang}={table.name(index)}')}"
            warn(f"{table.place}: the column {name} is not read. For that language, add {option}.")


def _ask(table: Table, choice: Choice, fault: str, among: Sequence[int] = ()) -> UserError:
    def prose(index: int) -> int:
        return sum(min(len(cell), 100) for cell in table.sample(index) if is_prose(cell))

    example = shlex.quote(table.name(max(among or range(table.width), key=prose)))
    option = f"{choice.prefix}column"
    return table.refusal(
        fault,
        f"Name the text's column, as in {option} {example}, or one for each language, as in "
        f"{option} en=NAME {option} de=NAME. In params.yaml, set `column`.",
    )
