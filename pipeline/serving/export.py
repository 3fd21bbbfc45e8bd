"""A review's captions, written as `caption` would write them."""

import base64
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, Literal

from pydantic import BaseModel

from ..captioning.facts_table import read_facts
from ..errors import UserError
from ..writing.fill import fill_columns
from ..writing.outputs import Outputs
from .review import Review
from .server import printable

MOST_NOTES = 3


class Choices(BaseModel):
    """The fields of the page's dialog."""

    format: Literal["named", "fill", "csv", "xmp", "txt", "metadata"]
    column: str = ""
    reviewed_only: bool = True
    overwrite: bool = False


class Exporter:
    def __init__(self, review: Review, named: Outputs) -> None:
        """`named` are the files that the command line asks for."""
        self._review, self._named, self._turn = review, named, Lock()

    def offers(self) -> dict[str, Any]:
        """For the page's dialog."""
        offers = {"named": printable(", ".join(self._named.names())), "columns": []}
        if not (facts := self._review.facts):
            return offers
        table, lang = facts.table, self._review.lang
        chosen = fill_columns(facts, self._named.fill, [lang])
        return offers | {
            "table": printable(table.path.name),
            "columns": [table.name(index) for index in range(table.width) if index != facts.ids],
            "column": table.name(chosen[lang]) if chosen else None,
        }

    def export(self, choices: Choices) -> dict[str, Any]:
        """A message for the page and, if the format is a table, the file for it to download."""
        with TemporaryDirectory() as scratch:
            outputs = self._outputs(choices, Path(scratch))
            notes = self.write(outputs, choices.reviewed_only)
            file = None
            if outputs.csv and choices.format != "named":
                content = base64.b64encode(outputs.csv.read_bytes()).decode()
                file = {"name": printable(outputs.csv.name), "base64": content}
        if len(notes) > MOST_NOTES + 1:
            notes[MOST_NOTES:] = [f"And {len(notes) - MOST_NOTES:,} more such notes."]
        return {"message": printable("\n".join(notes)), "file": file}

    def write(self, outputs: Outputs, reviewed_only: bool) -> list[str]:
        """Returns what there is to say about it."""
        review, facts = self._review, self._review.facts
        entries = review.entries(reviewed_only)
        count = sum(not entry.error for entry in entries)
        if not count:
            raise UserError(f"No caption is {'reviewed' if reviewed_only else 'ready'} yet.")
        if facts and outputs.fill:  # anew, as the user may have changed it since the start
            items = review.items.values()
            names = dict.fromkeys(name for item in items for name in item.facts)
            paths = [item.path for item in items]
            facts = read_facts(facts.table.path, [*names], paths, facts.encoding)
        notes = [f"Exported the captions of {count:,} of {len(review.items):,} files."]
        with self._turn, outputs.writer([review.lang], facts, notes.append) as write:
            for entry in entries:
                write(entry)
        return notes

    def _outputs(self, choices: Choices, scratch: Path) -> Outputs:
        review, chosen = self._review, Outputs(overwrite=choices.overwrite)
        match choices.format:
            case "named":
                return replace(self._named, overwrite=self._named.overwrite or choices.overwrite)
            case "fill":
                stem = review.facts.table.path.stem if review.facts else "table"
                return replace(chosen, csv=scratch / f"{stem}-filled.csv", fill=[choices.column])
            case "csv":
                return replace(chosen, csv=scratch / "captions.csv")
            case "metadata":
                (chosen := replace(chosen, metadata=review.folder)).refuse_existing()
                return chosen
            case _:
                return replace(chosen, txt=choices.format == "txt", xmp=choices.format == "xmp")
