"""`init --fact`, `--predict` and `--keywords`: the corpus's keys, and what is refused."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError, some_of
from ..reading.captions import Captions
from ..reading.cells import mostly
from ..reading.corpus import Corpus
from ..reading.table import shortened
from ..reading.values import indexes_of
from ..text.facts import learn_facts
from ..text.mentions import find_inflected, key_of
from ..text.paths import parts
from ..text.segment import SLOTS
from .sections import Entry

MOST_WORDS = 6  # in a usual value
MOST_UNIQUE = 0.9  # the share of the rows whose value no other row has
FEWEST_ROWS = 10  # from which that share means something


def row_keys(captions: Captions, predict: Sequence[str], keywords: Sequence[str]) -> Entry:
    """Under the table's own names, by which other tables will be read."""
    table, roles = captions.catalogue.table, captions.roles

    def name_of(given: str) -> str:
        advice = "Give one's name or number. --keywords also takes a file of terms."
        indexes = indexes_of(table, given) or [table.column(given, advice)]
        if {*indexes} & {*roles.facts, *dict(roles.texts)}:
            raise UserError(f"{table.place}: {given} is the text or a fact, and is not predicted.")
        return given if indexes[1:] else table.name(indexes[0])

    files = [given for given in keywords if Path(given).is_file() and not indexes_of(table, given)]
    several = [name_of(given) for given in keywords if given not in files]
    single = list(dict.fromkeys(map(name_of, predict)))
    if files[1:] or several[1:] or {*several} & {*single}:
        raise UserError("--keywords takes one file, and one column that --predict does not name.")
    return {"predict": single, "keywords": "".join(several), "terms": "".join(files)}


def unstated_facts(corpus: Corpus) -> list[str]:
    """Those whose value no sentence holds."""

    def holds(row: int, value: str) -> bool:
        return any(find_inflected(texts[row], key_of(value)) for texts in corpus.targets.values())

    return [name for name, x in corpus.facts.items() if not any(map(holds, range(len(x)), x))]


def check_columns(corpus: Corpus) -> None:
    """Another picture can be given a value only if that stands for a kind of thing."""
    if unstated_facts(corpus) or len(corpus.facts) > len(SLOTS):  # only these can be refused
        learn_facts(corpus.targets, corpus.facts)
    for name in corpus.columns.cells:
        rows = {row.line: corpus.columns.row(n)[name] for n, row in enumerate(corpus.rows)}
        counts = Counter(value for cell in rows.values() for value in cell)
        unique, filled = [*counts.values()].count(1), counts.total()
        if mostly(lambda value: len(parts(value)[-1].split()) > MOST_WORDS, [*counts]):
            reason = f"free text: most of its values have over {MOST_WORDS} words"
        elif name != corpus.columns.keywords and unique > MOST_UNIQUE * max(filled, FEWEST_ROWS):
            reason = f"ids or free text: {unique:,} of its {filled:,} values occur only once"
        else:
            continue
        raise UserError(
            f"The column {name} holds {reason}, as in {some_of([*map(shortened, counts)], 2)}. "
            "A predicted value is one that other rows have, such as a type or a colour."
        )
