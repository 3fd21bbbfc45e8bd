"""A result's columns as cells: each is decided, judged certain and written by itself."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from ..reading.rows import clean
from ..reading.table import plain_name
from ..text.row import Columns, Keyword, Row, Value
from .result import Caption

Join = Callable[[list[str]], str]


class Partial(Caption):
    """It says nothing of the values that it lacks, so those that were written earlier stay."""


def row_of(texts: Mapping[str, str], lists: Columns) -> Row:
    """Of the model's columns, under its spelling. Keywords stand between semicolons."""
    names, row = {plain_name(name): name for name in lists.cells}, {}
    for given, text in texts.items():
        if name := names.get(plain_name(given)):
            values = text.split(";") if name == lists.keywords else [text]
            row[name] = [*filter(None, map(clean, values))]
    return row


def decided(result: Caption, texts: Mapping[str, str], guess: object, lists: Columns) -> Caption:
    """A corrected caption with the values of `texts`, and with the model's `guess` elsewhere."""
    if isinstance(guess, Caption):
        result = replace(result, columns=guess.columns, keywords=guess.keywords)
    elif lists.cells:
        result = Partial(**vars(result))
    for name, values in row_of(texts, lists).items():
        if name == lists.keywords:
            result = replace(result, keywords=[Keyword(value, 1.0) for value in values])
        else:
            result = replace(result, columns=result.columns | {name: Value("".join(values), 1.0)})
    return result


def certain(result: Caption, level: float | None) -> Caption:
    """The caption and each value are blank if they are below `level`, and such keywords go."""
    least = level or 0
    columns = {
        name: own if own.certainty >= least else replace(own, value="")
        for name, own in result.columns.items()
    }
    keywords = [keyword for keyword in result.keywords if keyword.certainty >= least]
    caption = result.caption if result.reaches(level) else ""
    return replace(result, caption=caption, columns=columns, keywords=keywords)


def is_blank(result: Caption) -> bool:
    return not (result.caption or result.keywords or any(x.value for x in result.columns.values()))


def cell_of(result: Caption, column: str, lists: Columns, join: Join = "; ".join) -> Caption:
    """With that column's text and certainty in the caption's place, for a `Record` to settle."""
    found = result.keywords if column == lists.keywords else [result.columns.get(column)]
    if not (values := [own for own in found if own and own.value]):
        return replace(result, caption="", certainty=None, corrected=isinstance(result, Partial))
    texts, least = [own.value for own in values], min(own.certainty for own in values)
    text = join(texts) if column == lists.keywords else texts[0]
    return replace(result, caption=text, certainty=least, corrected=result.corrected and least == 1)
