"""What `caption` and `review` make of their arguments: a model, its options, and the outputs."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from ..captioning.facts_table import read_facts
from ..captioning.options import Options
from ..captioning.result import certainty_level
from ..errors import UserError
from ..languages import language
from ..reading.dataset import files_in
from ..writing.outputs import Outputs

WORKBOOKS = (".xlsx", ".xlsm")
NOT_CSV = (*WORKBOOKS, ".xls", ".ods", ".parquet", ".json", ".jsonl", ".gz")
STEERING = ("must", "never", "min_chars", "max_chars", "alternatives")


class Job:
    def __init__(self, args: Namespace, paths: Sequence[str], review: bool = False) -> None:
        """`review` can fill a table from its page, so it needs neither --fill nor --csv for it."""
        if args.fill and not (args.facts and (args.csv or review)):
            raise UserError("--fill needs --facts TABLE, to read, and --csv FILE, to write.")
        outputs = _outputs(args, paths)
        from .model import load_captioner  # late, so that those refusals do not wait for torch

        self.captioner = captioner = load_captioner(args)
        self.outputs = replace(outputs, lists=captioner.lists)
        codes = [x.strip() for x in ",".join(args.lang or captioner.languages[:1]).split(",")]
        codes = captioner.languages if codes == ["all"] else codes
        for code in codes:
            captioner.caption([], code)  # refuses one that the model does not write
        self.langs, self.facts = list(dict.fromkeys(map(language, codes))), None
        if args.facts:
            if not (captioner.facts or captioner.columns or args.fill or review):
                advice = "Train one with `multicap init --fact COLUMN`, or give words with --must."
                raise UserError(f"This model has no facts. {advice}")
            self.facts = read_facts(args.facts, captioner.facts, files_in(paths), args.encoding)
            self.facts.check()
        given = {name: getattr(args, name) for name in (*STEERING, "frames")}
        self.options = cast(Options, given | {"facts": self.facts})


def _outputs(args: Namespace, paths: Sequence[str]) -> Outputs:
    if args.metadata and (len(paths) > 1 or not Path(paths[0]).is_dir()):
        raise UserError("--metadata describes one folder. Give that folder alone.")
    if args.fill and args.csv:
        kind, given = args.facts.suffix.lower(), args.csv.suffix.lower()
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
    outputs = Outputs(args.csv, args.fill, folder, *flags, author, min_certainty=level)
    if args.overwrite and not outputs.names():
        raise UserError("--overwrite needs --csv, --metadata, --txt, --xmp or --embed.")
    return outputs
