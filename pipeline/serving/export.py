"""A review's captions, written as `caption` would write them."""

import base64
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, Literal

from pydantic import BaseModel

from ..errors import UserError
from ..writing.fill import fill_columns
from ..writing.outputs import Outputs, Writer
from .review import Review
from .server import printable

MOST_FAULTS = 3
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
            writer, report = self._write(outputs, choices.reviewed_only)
            file = None
            if outputs.csv and choices.format != "named":
                content = base64.b64encode(outputs.csv.read_bytes()).decode()
                file = {"name": printable(outputs.csv.name), "base64": content}
        report += writer.faults[:MOST_FAULTS]
        if more := writer.faults[MOST_FAULTS:]:
            report.append(f"And {len(more):,} more such faults.")
        return {
            "message": printable("\n".join(report)),
            "file": file,
            "written": len(writer.written),
        }

    def write(self, outputs: Outputs, reviewed_only: bool) -> list[str]:
        """Returns the lines for the terminal."""
        writer, report = self._write(outputs, reviewed_only)
        if writer.faults:
            raise UserError("\n".join([*writer.faults, *report]))
        return report

    def _write(self, outputs: Outputs, reviewed_only: bool) -> tuple[Writer, list[str]]:
        review = self._review
        with self._turn:
            if not (results := review.entries(reviewed_only)):
                raise UserError(f"No caption is {'reviewed' if reviewed_only else 'ready'} yet.")
            outputs = replace(outputs, corrections=review.file.path.name)
            writer = Writer(outputs, [review.lang], review.facts)
            return writer, writer.write(results, len(review.items))

    def _outputs(self, choices: Choices, scratch: Path) -> Outputs:
        review, chosen = self._review, Outputs(overwrite=choices.overwrite, control=REPLACE)
        match choices.format:
            case "named":
                overwrite = self._named.overwrite or choices.overwrite
                return replace(self._named, overwrite=overwrite, control=REPLACE)
            case "fill" if review.facts:
                table = review.facts.table
                name = f"{table.path.stem}-filled{table.path.suffix if table.sheet else '.csv'}"
                return replace(chosen, csv=scratch / name, fill=[choices.column])
            case "fill" | "csv":
                return replace(chosen, csv=scratch / "captions.csv")
            case "metadata":
                return replace(chosen, metadata=review.folder)
            case kind:
                return replace(chosen, txt=kind == "txt", xmp=kind == "xmp", embed=kind == "embed")
