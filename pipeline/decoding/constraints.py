"""What one caption must and must not hold. The search tests its drafts against these as text."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from regex import Pattern


class Phrase(NamedTuple):
    text: str  # joins the draft as it is
    tokens: tuple[int, ...]  # what the decoder reads for it, as positions among the language's


@dataclass(frozen=True)
class Need:
    pattern: Pattern[str]  # a draft that matches it has met the need
    phrases: Sequence[Phrase]  # each meets it
    chars: int  # that it adds to a caption, at least


@dataclass(frozen=True)
class Constraints:
    needs: Sequence[Need] = ()
    banned: Pattern[str] | None = None
    min_chars: int = 0
    max_chars: float = math.inf
    growth: Mapping[str, int] = field(default_factory=dict)  # of a caption, for each such character
    # The last word on a finished draft, whose caption may differ from it, as a template's does.
    accepts: Callable[[str], bool] = lambda draft: True

    @property
    def limits_length(self) -> bool:
        return self.min_chars > 0 or self.max_chars < math.inf

    def unmet(self, draft: str) -> list[Need] | None:
        """None for a draft that cannot become a caption."""
        if self.banned and self.banned.search(draft):
            return None
        needs = [need for need in self.needs if not need.pattern.search(draft)]
        if self.max_chars < math.inf:
            grown = sum(more * draft.count(char) for char, more in self.growth.items())
            if len(draft.strip()) + grown + sum(need.chars for need in needs) > self.max_chars:
                return None
        return needs
