"""The files that `caption` and `review` can write, and the two new tables among them."""

import csv
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TextIO

from ..captioning.facts_table import FactsTable
from ..errors import UserError
from ..storage import atomic
from .entry import Entry, Tell, Writer
from .fill import fill_columns, filled_table
from .sidecars import text_sidecars, xmp_sidecars
from .table_draft import inert

METADATA = "metadata.jsonl"


@dataclass(frozen=True)
class Outputs:
    csv: Path | None = None
    fill: Sequence[str] = ()  # with these columns, `csv` is the table of facts again
    metadata: Path | None = None  # the folder that it describes
    txt: bool = False
    xmp: bool = False
    overwrite: bool = False

    def names(self) -> list[str]:
        """Of what is written."""
        tables = self.csv, self.metadata and self.metadata / METADATA
        sidecars = self.txt and "text sidecars", self.xmp and "XMP sidecars"
        return [str(name) for name in (*tables, *sidecars) if name]

    def refuse_existing(self) -> None:
        """To be called before any work. `writer` itself replaces tables."""
        for path in filter(None, [self.csv, self.metadata and self.metadata / METADATA]):
            if path.is_dir():
                raise UserError(f"{path} is a folder. Name a file.")
            if os.path.lexists(path) and not self.overwrite:
                if self.fill and path == self.csv:
                    raise UserError(
                        f"{path} exists. Remove it, or name another file. --overwrite would "
                        "replace it, and also the texts that the column already has."
                    )
                raise UserError(f"{path} exists. Pass --overwrite to replace it.")

    def check(self, langs: Sequence[str], facts: FactsTable | None) -> dict[str, int]:
        """Returns the column to fill for each language."""
        if len(langs) > 1 and (self.txt or self.metadata):
            raise UserError("--txt and --metadata hold one language. Give one --lang with them.")
        if not self.fill:
            return {}
        if not facts:
            raise UserError("--fill needs the table to fill: --facts TABLE.")
        return fill_columns(facts, self.fill, langs)

    @contextmanager
    def writer(
        self, langs: Sequence[str], facts: FactsTable | None, tell: Tell
    ) -> Iterator[Writer]:
        """A table appears only once it is whole."""
        columns = self.check(langs, facts)
        with ExitStack() as stack:
            writers = []
            # Sidecars first, so that the tables are whole before they report any fault.
            if self.txt:
                writers.append(stack.enter_context(text_sidecars(self.overwrite, tell)))
            if self.xmp:
                writers.append(stack.enter_context(xmp_sidecars(langs[0], self.overwrite, tell)))
            if self.csv and facts and columns:
                table = filled_table(self.csv, facts, columns, self.overwrite, tell)
                writers.append(stack.enter_context(table))
            elif self.csv:  # without the byte-order mark, Excel garbles all but ASCII
                writers.append(_csv(stack.enter_context(_created(self.csv, "utf-8-sig"))))
            if self.metadata:
                file = stack.enter_context(_created(self.metadata / METADATA, "utf-8"))
                writers.append(_metadata(file, self.metadata))

            def write(entry: Entry) -> None:
                for write_one in writers:
                    write_one(entry)

            yield write


@contextmanager
def _created(path: Path, encoding: str) -> Iterator[TextIO]:
    with (
        atomic(path) as scratch,
        scratch.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        yield file


def _csv(file: TextIO) -> Writer:
    # Quoted throughout: a spreadsheet that splits at `;` must not find a new cell within one.
    table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    table.writerow(column.name for column in fields(Entry))

    def write(entry: Entry) -> None:
        row = asdict(entry) | {"concepts": "; ".join(entry.concepts)}
        table.writerow(inert(cell) if isinstance(cell, str) else cell for cell in row.values())

    return write


def _metadata(file: TextIO, folder: Path) -> Writer:
    def write(entry: Entry) -> None:
        if not entry.error:
            name = Path(entry.path).relative_to(folder).as_posix()
            row = {"file_name": name, "text": entry.caption}
            file.write(json.dumps(row, ensure_ascii=False) + "\n")

    return write
