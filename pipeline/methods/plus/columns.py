"""How `plus` fills a row. A column's value is one more claim, and the voters' rows vote on it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from ...text.claims import ClaimReader
from ...text.paths import STEP, parts
from ...text.row import Columns, Keyword, Value
from ..interface import Candidate
from .recall import Recalled

BOLDNESS = 1.25  # the power of the shares that makes them probabilities
IN_CAPTION = 20.0  # times more, a value counts that the caption states, so that the two agree
RUNNERS_UP = 3
CERTAIN = 0.75  # the probability of a parent that stands in for a less certain path
KEYWORD_PANEL = 2.0  # a keyword is true if one of so many voters has it
LIKELY = 0.5  # the probability from which it is given


def predicted_values(caption: Candidate, recalled: Recalled, familiar: float) -> dict[str, Value]:
    """`familiar` is the probability that the model knows the kind of thing at all."""
    columns, read = recalled.memory.columns, recalled.wording.reader.read
    said, found = set(read(caption.template).words), {}
    for column in (column for column in columns.cells if column != columns.keywords):
        if given := recalled.row.get(column):
            found[column] = Value(given[0], 1.0)
            continue
        odds = {value: share**BOLDNESS for value, share in _shares(recalled, column).items()}
        stated = {v for v in odds if (own := set(read(_last(v)).words)) and own <= said}
        ranked = sorted(odds, key=lambda value: -odds[value] * IN_CAPTION ** (value in stated))
        if ranked:
            value, share = _certain_part(ranked[0], odds)
            others = [other for other in ranked if other != value][:RUNNERS_UP]
            found[column] = Value(value, round(share * familiar, 3), others)
    return found


def predicted_keywords(ranked: Sequence[Candidate], recalled: Recalled) -> list[Keyword]:
    columns, reader = recalled.memory.columns, recalled.wording.reader
    if not columns.keywords:
        return []
    shares = _shares(recalled, columns.keywords)
    found = {value: 1 - (1 - min(share, 1)) ** KEYWORD_PANEL for value, share in shares.items()}
    # A term that no row has is a claim of the sentences alone.
    said = {stem for candidate in ranked for stem in reader.read(candidate.template).words}
    for stem in said:
        for term in _unused_terms(columns, reader).get(stem, []):
            found[term] = max(found.get(term, 0.0), recalled.judge(_last(term))[0])
    found |= dict.fromkeys(recalled.row.get(columns.keywords, ()), 1.0)
    likely = sorted(
        (value for value in found if found[value] >= LIKELY), key=lambda v: (-found[v], v)
    )
    return [Keyword(value, round(found[value], 3)) for value in likely]


def _shares(recalled: Recalled, column: str) -> dict[str, float]:
    """Among the voters whose cell is filled."""
    votes, total = defaultdict[str, float](float), 0.0
    for row, weight in zip(recalled.rows, recalled.weights.tolist(), strict=True):
        if weight and (cell := row.get(column)):
            total += weight
            for value in cell:
                votes[value] += weight
    return {value: weight / total for value, weight in votes.items()}


def _certain_part(path: str, odds: dict[str, float]) -> tuple[str, float]:
    """The path or, if only that is certain, a parent of it; with its probability."""
    found, total = [], sum(odds.values())
    for start in [path, *(path[: step.start()] for step in [*STEP.finditer(path)][::-1])]:
        own = parts(start)
        found.append(
            (start, sum(x for v, x in odds.items() if parts(v)[: len(own)] == own) / total)
        )
    return next((own for own in found if own[1] >= CERTAIN), found[0])


@lru_cache(maxsize=4)
def _unused_terms(columns: Columns, reader: ClaimReader) -> dict[str, list[str]]:
    """By the stem of their first word."""
    found: dict[str, list[str]] = {}
    for term in columns.terms:
        stems = [*reader.read(_last(term)).words]
        if stems and not columns.sentences_with(columns.keywords, term):
            found.setdefault(stems[0], []).append(columns.spelt(columns.keywords, term))
    return found


def _last(path: str) -> str:
    return parts(path)[-1]
