"""What every writer is given."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Entry:
    """One file's caption in one language, or why it has none. The fields are `--csv`'s columns."""

    path: str
    lang: str = ""
    caption: str = ""
    confidence: float | None = None
    concepts: list[str] = field(default_factory=list)
    error: str = ""

    @classmethod
    def of(cls, result: Any) -> "Entry":
        """From a `Caption` or an `Unreadable`."""
        return cls(
            **{f.name: getattr(result, f.name) for f in fields(cls) if f.name in vars(result)}
        )


Writer = Callable[[Entry], None]
Tell = Callable[[str], None]  # takes a line for the user
