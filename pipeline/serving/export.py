"""A review's captions, written as `caption` would write them."""

import base64
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import BaseModel

from ..errors import UserError
from ..reading.table import Table
from ..reading.values import indexes_of
from ..writing.fill import fill_columns
from ..writing.outputs import Outputs, Writer
from .review import Review
from .server import printable

REPLACE = "“Replace existing texts”"  # the dialog's --overwrite


class Choices(BaseModel):
    """The fields of the page's dialog."""

    format: Literal["named", "fill", "csv", "xmp", "embed", "txt", "metadata"]
    column: str = ""
    reviewed_only: bool = True
    overwrite: bool = False


class Exporter:
    def __init__(self, review: Review, named: Outputs) -> None:
        """`named` are the files that the command line asks for."""
        self._review, self._named = review, named

    def offers(self) -> dict[str, Any]:
        """For the page's dialog."""
        named = printable(", ".join(self._named.names()))
        offers: dict[str, Any] = {"named": named, "level": self._named.min_certainty, "columns": []}
        if not (facts := self._review.facts):
            return offers
        table, lang = facts.table, self._review.lang
        chosen = fill_columns(facts, self._named.fill, [lang], self._review.lists)
        taken = [facts.ids, *self._predicted(table)]
        return offers | {
            "table": printable(table.path.name),
            "columns": [table.name(index) for index in range(table.width) if index not in taken],
            "column": table.name(chosen[lang]) if chosen else None,
        }

    def _predicted(self, table: Table) -> list[int]:
        return [i for name in self._review.lists.cells for i in indexes_of(table, name)[:1]]

    def export(self, choices: Choices) -> dict[str, Any]:
        """A message for the page and, if the format is a table, the file for it to download."""
        with TemporaryDirectory() as scratch:
            outputs = self._outputs(choices, Path(scratch))
            outputs = replace(outputs, overwrite=outputs.overwrite or choices.overwrite)
            writer, report = self._write(replace(outputs, control=REPLACE), choices.reviewed_only)
            file = None
            if outputs.csv and choices.format != "named":
                content = base64.b64encode(outputs.csv.read_bytes()).decode()
                file = {"name": printable(outputs.csv.name), "base64": content}
        message = printable("\n".join(report + writer.faults))
        return {"message": message, "file": file, "written": len(writer.written)}

    def finish(self) -> list[str]:
        """Write the decisions into the named files. Returns the lines for the terminal."""
        if not (self._named.names() and self._review.entries(True, self._named.min_certainty)):
            return []
        writer, report = self._write(self._named, reviewed_only=True)
        if writer.faults:
            raise UserError("\n".join([*writer.faults, *report]))
        return report

    def _write(self, outputs: Outputs, reviewed_only: bool) -> tuple[Writer, list[str]]:
        review, level = self._review, self._named.min_certainty
        if not (results := review.entries(reviewed_only, level)):
            raise UserError(f"No caption is {'reviewed' if reviewed_only else 'ready'} yet.")
        outputs = replace(outputs, corrections=review.file.path.name, min_certainty=level)
        writer = Writer(replace(outputs, lists=review.lists), [review.lang], review.facts)
        return writer, writer.write(results, len(review.items))

    def _outputs(self, choices: Choices, scratch: Path) -> Outputs:
        match choices.format:
            case "named":
                return self._named
            case "fill" if self._review.facts:
                table = self._review.facts.table
                name = f"{table.path.stem}-filled{table.path.suffix if table.sheet else '.csv'}"
                values = map(table.name, self._predicted(table))
                return Outputs(scratch / name, fill=[choices.column, *values])
            case "fill" | "csv":
                return Outputs(scratch / "captions.csv")
            case "metadata":
                return Outputs(metadata=self._review.folder)
            case kind:
                return Outputs(txt=kind == "txt", xmp=kind == "xmp", embed=kind == "embed")
