"""What `caption` prints, and the options for the files that it and `review` write."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UserError
from ..languages import language

if TYPE_CHECKING:
    from ..captioning.captioner import Captioner
    from ..captioning.facts_table import FactsTable
    from ..captioning.options import Options
    from ..captioning.result import Caption, Unreadable
    from ..writing.outputs import Outputs

WORKBOOKS = (".xlsx", ".xlsm")
NOT_CSV = (*WORKBOOKS, ".xls", ".ods", ".parquet", ".json", ".jsonl", ".gz")


def output_arguments(parser: ArgumentParser, title: str = "to write files too") -> None:
    add = parser.add_argument_group(title).add_argument
    add("--csv", type=Path, metavar="FILE", help="a table, for a spreadsheet")
    add(
        "--fill",
        action="append",
        metavar="COLUMN",
        help="make --csv the table of --facts, with the captions in this column's blank cells; "
        "repeat it for predicted columns, and as LANG=COLUMN for several languages",
    )
    add("--xmp", action="store_true", help="an XMP sidecar with alt text, beside each file")
    add("--embed", action="store_true", help="the same, into each picture's own metadata")
    add("--txt", action="store_true", help="a .txt file beside each picture or video")
    add("--metadata", action="store_true", help="the folder's metadata.jsonl, for Hugging Face")
    add("--overwrite", action="store_true", help="also replace texts that multicap did not write")
    parser.add_argument(
        "--min-certainty",
        metavar="P",
        help="from 0 to 1: write only the texts that reach it, and leave the rest for review",
    )


def outputs_of(args: Namespace, paths: Sequence[str], downloads: bool = False) -> "Outputs":
    """A command that `downloads` a filled table needs no file named for it."""
    from ..captioning.result import certainty_level
    from ..writing.outputs import Outputs

    if args.metadata and (len(paths) > 1 or not Path(paths[0]).is_dir()):
        raise UserError("--metadata describes one folder. Give that folder alone.")
    if args.fill and not (args.facts and (args.csv or downloads)):
        raise UserError("--fill needs --facts TABLE, to read, and --csv FILE, to write.")
    if args.fill and args.csv:
        kind, given = Path(args.facts).suffix.lower(), args.csv.suffix.lower()
        if kind in WORKBOOKS and given != kind:
            raise UserError(f"A workbook stays one. Give --csv a {kind} file, not {args.csv}.")
        if kind not in WORKBOOKS and given in NOT_CSV:
            raise UserError(f"--fill writes plain text. Name a .csv file, not {args.csv}.")
    if args.csv and args.corrections and args.csv.resolve() == args.corrections.resolve():
        raise UserError(f"{args.csv} holds the corrections. Give --csv another file.")
    folder = Path(paths[0]) if args.metadata else None
    flags = args.txt, args.xmp, args.embed, args.overwrite
    author = args.corrections.name if args.corrections else ""
    level = certainty_level(args.min_certainty)
    outputs = Outputs(args.csv, args.fill or (), folder, *flags, author, min_certainty=level)
    if args.overwrite and not outputs.names():
        raise UserError("--overwrite needs --csv, --metadata, --txt, --xmp or --embed.")
    return outputs


def languages_of(given: Sequence[str] | None, captioner: "Captioner") -> list[str]:
    """From `--lang`, which may be repeated, hold commas, or be `all`."""
    codes = [code.strip() for text in given or captioner.languages[:1] for code in text.split(",")]
    if codes == ["all"]:
        return captioner.languages
    for code in codes:
        captioner.caption([], code)  # refuses one that the model does not write
    return list(dict.fromkeys(map(language, codes)))


def table_of(options: "Options") -> "FactsTable | None":
    facts = options.get("facts")
    return None if isinstance(facts, Mapping) else facts


def tell(message: str) -> None:
    from tqdm import tqdm

    tqdm.write(message, sys.stderr)


def print_result(result: "Caption | Unreadable", as_json: bool) -> None:
    from tqdm import tqdm

    from ..captioning.result import Unreadable

    if isinstance(result, Unreadable):
        tell(f"error: {result.path}: {result.error}")
    elif result.doubtful:
        doubt = f"the training text has little like it (confidence {result.confidence})"
        tell(f"warning: {result.path}: {doubt}.")
    if as_json:
        tqdm.write(json.dumps(asdict(result), ensure_ascii=False))
    elif not isinstance(result, Unreadable):
        row = [f"{name}: {own.value}" for name, own in result.columns.items()]
        keywords = "; ".join(keyword.value for keyword in result.keywords)
        tqdm.write("\t".join([result.path, result.caption, *filter(None, [*row, keywords])]))
