"""What `caption` prints, and the files that it writes."""

import csv
import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from ..captioning.captioner import Caption, Unreadable
from ..errors import UserError, warn
from ..storage import atomic

Result = Caption | Unreadable
Writer = Callable[[Result], None]

COLUMNS = ("path", "lang", "caption", "confidence", "concepts", "error")
FORMULA = tuple("=+-@＝＋－＠\t\r\n")  # what a spreadsheet would compute, at a cell's start


def print_result(result: Result, as_json: bool) -> None:
    if isinstance(result, Unreadable):
        tqdm.write(f"error: {result.path}: {result.error}", sys.stderr)
    elif result.doubtful:
        doubt = f"the training text has little like it (confidence {result.confidence})"
        tqdm.write(f"warning: {result.path}: {doubt}.", sys.stderr)
    if as_json:
        tqdm.write(json.dumps(asdict(result), ensure_ascii=False))
    elif isinstance(result, Caption):
        tqdm.write(f"{result.path}\t{result.caption}")


@contextmanager
def output_files(args: Namespace) -> Iterator[list[Writer]]:
    """A table that would be overwritten is refused now, before any picture is read."""
    with ExitStack() as stack:

        def create(path: Path, encoding: str) -> TextIO:
            if path.is_dir():
                raise UserError(f"{path} is a folder. Name a file.")
            if os.path.lexists(path) and not args.overwrite:
                raise UserError(f"{path} exists. Pass --overwrite to replace it.")
            scratch = stack.enter_context(atomic(path))
            file = scratch.open("w", encoding=encoding, errors="backslashreplace", newline="")
            return stack.enter_context(file)

        writers = []
        if args.txt:  # first, so that the tables are whole before it reports any clash
            writers.append(stack.enter_context(_sidecars(args.overwrite)))
        if args.csv:  # without the byte-order mark, Excel garbles all but ASCII
            writers.append(_csv(create(args.csv, "utf-8-sig")))
        if args.metadata:
            folder = Path(args.paths[0])
            if len(args.paths) > 1 or not folder.is_dir():
                raise UserError("--metadata describes one folder. Give that folder alone.")
            writers.append(_metadata(create(folder / "metadata.jsonl", "utf-8"), folder))
        yield writers


def _csv(file: TextIO) -> Writer:
    # Quoted throughout: a spreadsheet that splits at `;` must not find a new cell within one.
    table = csv.DictWriter(file, COLUMNS, extrasaction="ignore", quoting=csv.QUOTE_NONNUMERIC)
    table.writeheader()

    def write(result: Result) -> None:
        row = asdict(result)
        row["concepts"] = "; ".join(row.get("concepts", []))
        table.writerow({key: _inert(value) for key, value in row.items()})

    return write


def _inert(cell: object) -> object:
    live = isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA)
    return f"'{cell}" if live else cell


def _metadata(file: TextIO, folder: Path) -> Writer:
    def write(result: Result) -> None:
        if isinstance(result, Caption):
            name = Path(result.path).relative_to(folder).as_posix()
            row = {"file_name": name, "text": result.caption}
            file.write(json.dumps(row, ensure_ascii=False) + "\n")

    return write


@contextmanager
def _sidecars(overwrite: bool) -> Iterator[Writer]:
    """Existing files are passed over, so that a run can go on where another stopped."""
    owners: dict[Path, Path] = {}
    clashes = []

    def write(result: Result) -> None:
        if isinstance(result, Unreadable):
            return
        media = Path(os.path.abspath(result.path))
        path = media.with_suffix(".txt")
        if path == media or owners.setdefault(path, media) != media:  # a.jpg and a.png
            clashes.append(f"  {result.path}")
        elif path.is_dir() or (os.path.lexists(path) and not overwrite):
            warn(f"{path} exists, and is kept. --overwrite replaces files.")
        else:
            with atomic(path) as scratch:
                scratch.write_bytes(f"{result.caption}\n".encode())

    yield write
    if clashes:
        listed = "\n".join(clashes)
        raise UserError(f"These got no .txt, as its name is taken. Rename them:\n{listed}")
