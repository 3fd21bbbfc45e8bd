"""How right the predicted columns are, where the references have their true values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from ..text.row import Columns, Row

CONFUSIONS = 3
HEADER = ["column", "items", "right", "commonest confusions (true → predicted)"]


def score_columns(pairs: Sequence[tuple[Row, Row]], keywords: str | None) -> Iterator[list[str]]:
    """From each item's true and predicted row, the rows of a table with that `HEADER`."""
    for column in dict.fromkeys(name for _, predicted in pairs for name in predicted):
        known = [(true[column], said.get(column, [])) for true, said in pairs if column in true]
        lists = Columns({column: [[*cell] for pair in known for cell in pair]})
        confusions: Counter[tuple[str, str]] = Counter()
        right = wanted = given = 0
        for cells in known:
            true, said = ({lists.spelt(column, value) for value in cell} for cell in cells)
            right, wanted, given = right + len(true & said), wanted + len(true), given + len(said)
            missed, wrong = sorted(true - said), sorted(said - true)
            # No wrong keyword stands for a particular missed one.
            wrong = ["none"] * len(missed) + wrong if column == keywords else wrong
            confusions.update(zip_longest(missed, wrong, fillvalue="none"))
        if known:
            share = f"{right / wanted:.1%}"
            if column == keywords:
                share = f"precision {right / max(given, 1):.1%}, recall {share}"
            common = (f"{a} → {b} ({n})" for (a, b), n in confusions.most_common(CONFUSIONS))
            yield [column, str(len(known)), share, "; ".join(common)]
