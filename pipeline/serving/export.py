"""A review's captions, written as `caption` would write them."""

import base64
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import BaseModel

from ..errors import UserError, printable
from ..reading.values import indexes_of
from ..writing.fill import Fill
from ..writing.outputs import Outputs, Result, Writer
from .review import Review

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
        self._review, self._named, self._level = review, named, named.min_certainty
        names = printable(", ".join(named.names()))
        self.offers: dict[str, Any] = {"named": names, "level": self._level, "columns": []}
        if facts := review.facts:
            table, chosen = facts.table, Fill(facts, named.fill, [review.lang], review.lists)
            self._predicted = [i for x in review.lists.cells for i in indexes_of(table, x)[:1]]
            free = [i for i in range(table.width) if i not in (facts.ids, *self._predicted)]
            self.offers.update(table=printable(table.path.name), columns=[*map(table.name, free)])
            self.offers["column"] = next(map(table.name, chosen.captions.values()), None)

    def export(self, choices: Choices) -> dict[str, Any]:
        """A message for the page and, if the format is a table, the file for it to download."""
        if not (results := self._review.entries(choices.reviewed_only, self._level)):
            state = "reviewed" if choices.reviewed_only else "ready"
            raise UserError(f"No caption is {state} yet.")
        with TemporaryDirectory() as scratch:
            outputs, file = self._outputs(choices, Path(scratch)), None
            outputs = replace(outputs, overwrite=outputs.overwrite or choices.overwrite)
            writer, report = self._write(replace(outputs, control=REPLACE), results)
            if outputs.csv and choices.format != "named":
                content = base64.b64encode(outputs.csv.read_bytes()).decode()
                file = {"name": printable(outputs.csv.name), "base64": content}
        message = printable("\n".join(report + writer.faults))
        return {"message": message, "file": file, "written": len(writer.written)}

    def finish(self) -> list[str]:
        """Write the decisions into the named files. Returns the lines for the terminal."""
        if not self._named.names() or not (results := self._review.entries(True, self._level)):
            return []
        writer, report = self._write(self._named, results)
        if writer.faults:
            raise UserError("\n".join([*writer.faults, *report]))
        return report

    def _write(self, outputs: Outputs, results: list[Result]) -> tuple[Writer, list[str]]:
        review = self._review
        outputs = replace(outputs, corrections=review.file.path.name, min_certainty=self._level)
        writer = Writer(replace(outputs, lists=review.lists), [review.lang], review.facts)
        return writer, writer.write(results, len(review.items))

    def _outputs(self, choices: Choices, scratch: Path) -> Outputs:
        match choices.format:
            case "named":
                return self._named
            case "fill" if self._review.facts:
                table = self._review.facts.table
                name = f"{table.path.stem}-filled{table.path.suffix if table.sheet else '.csv'}"
                return Outputs(scratch / name, [choices.column, *map(table.name, self._predicted)])
            case "fill" | "csv":
                return Outputs(scratch / "captions.csv")
            case "metadata":
                return Outputs(metadata=self._review.folder)
            case kind:
                return Outputs(txt=kind == "txt", xmp=kind == "xmp", embed=kind == "embed")
