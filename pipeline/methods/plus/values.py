"""What `plus` keeps of a corpus's facts: each sentence's values, and what each adds to a feature.

The memory's features have those vectors taken out, so a picture is matched on what it shows. The
user's values are then added to the projection, which tells the decoder whose style to write in.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from ...text.mentions import key_of
from ...text.segment import SLOTS

# A sentence with a given value weighs (1 + 1 / the value's share of the corpus) ** LIFT times more.
LIFT = 0.7
UNSTATED = 2.0  # and e to this more, for a column that is known only for what it says of the thing


@dataclass(frozen=True, eq=False)
class Values:
    columns: list[str]
    names: list[tuple[str, str]]  # each value's column and text, the commonest first
    rows: Tensor  # [sentences, columns]: indexes into `names`, or -1 for a blank cell
    vectors: Tensor  # [values, d], for the first of `names`
    rest: float  # the length of a typical feature without its values
    unstated: Sequence[str] = ()  # the columns whose values stand in no sentence

    def extended(self, count: int) -> "Values":
        """With blank cells for so many more sentences."""
        return replace(self, rows=F.pad(self.rows, (0, 0, 0, count), value=-1))

    def lift(self, facts: Sequence[Mapping[str, str]], device: torch.device) -> Tensor:
        """[items, sentences]: the logarithm of each sentence's gain in weight."""
        lift, rows = torch.zeros(len(facts), len(self.rows), device=device), self.rows.to(device)
        for item, own in enumerate(facts):
            for index in self._indexes(own):
                same = (rows == index).any(dim=1).float()
                more = UNSTATED * (self.names[index][0] in self.unstated)
                lift[item] += same * (LIFT * (1 + 1 / same.mean()).log() + more)
        return lift

    def added(self, projection: Tensor, facts: Mapping[str, str]) -> Tensor:
        """As the feature of a sentence with these values would be."""
        rows = [index for index in self._indexes(facts) if index < len(self.vectors)]
        given = self.vectors[rows].float().sum(dim=0).to(projection)
        return F.normalize(self.rest * projection + given, dim=-1)

    def restored(self, template: str, row: int) -> str:
        """A sentence with its values, or with `[brand]` where its cell was blank."""
        for slot, column, index in zip(SLOTS, self.columns, self.rows[row].tolist(), strict=False):
            template = template.replace(slot, self.names[index][1] if index >= 0 else f"[{column}]")
        return template

    def _indexes(self, facts: Mapping[str, str]) -> list[int]:
        keys = ((column, key_of(value)) for column, value in facts.items())
        return [self._by_key[key] for key in keys if key in self._by_key]

    @cached_property
    def _by_key(self) -> dict[tuple[str, str], int]:
        return {(column, key_of(text)): index for index, (column, text) in enumerate(self.names)}


def numbered(cells: Mapping[str, Sequence[str]]) -> tuple[list[tuple[str, str]], Tensor]:
    """The `names` and `rows` of `Values`. Spellings of one value share the commonest of them."""
    counts = Counter((column, cell) for column in cells for cell in cells[column])
    names: dict[tuple[str, str], tuple[int, str]] = {}  # by column and key: an index and a text
    indexes = {}
    for (column, cell), _ in counts.most_common():
        if key := key_of(cell):
            indexes[column, cell] = names.setdefault((column, key), (len(names), cell))[0]
    rows = [[indexes.get((column, cell), -1) for cell in cells[column]] for column in cells]
    found = [(column, text) for (column, _), (_, text) in names.items()]
    return found, torch.tensor(rows).T.contiguous()
