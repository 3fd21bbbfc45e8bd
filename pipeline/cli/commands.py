"""One function per command. Its docstring is its help, and it returns the exit status."""

import json
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, fields
from importlib.util import find_spec
from pathlib import Path

from ..errors import UserError

Command = Callable[[Namespace], int]

# Each option of `init`, and the one that it needs.
_NEEDS = dict.fromkeys(("lang", "media", "pairs", "translate", "split_sentences"), "corpus")
_NEEDS |= dict.fromkeys(("data", "size", "study", "also_test", "limit"), "recipe")
_NEEDS |= {"references": "media", "recipe": "data"}


def init(args: Namespace) -> int:
    """Create a project: the starter, one for your own text, or one for a benchmark."""
    from ..project.create import create_project
    from ..project.experiment import experiment
    from ..project.own_data import OwnData, own_data

    for option, needed in _NEEDS.items():
        if getattr(args, option) and not getattr(args, needed):
            raise UserError(f"--{option.replace('_', '-')} needs --{needed}.")
    changes = {}
    if args.corpus:
        changes = own_data(OwnData(**{f.name: getattr(args, f.name) for f in fields(OwnData)}))
    elif args.recipe:
        others = [(recipe, Path(data)) for recipe, data in args.also_test]
        size = args.size or "small"
        changes = experiment(args.recipe, args.data, size, args.study, others, args.limit)
    create_project(args.folder, changes, args.backbone)
    print(f"Created {args.folder}. Run `multicap repro` in it.", file=sys.stderr)
    return 0


def repro(args: Namespace) -> int:
    """Run the stages whose inputs have changed. Other arguments go to `dvc repro`."""
    from ..project.repro import reproduce

    return reproduce(args.dvc_arguments)


def upgrade(args: Namespace) -> int:
    """Replace this project's copy of the code with the installed release's."""
    from ..project.upgrade import upgrade_project

    upgrade_project()
    print("Upgraded. Review it with `git diff`, commit, and run `multicap repro`.", file=sys.stderr)
    return 0


def results(args: Namespace) -> int:
    """Print a project's scores as a Markdown table."""
    from ..params import load_params
    from ..project.results import captions_list, scores_table

    params = load_params()
    if args.captions:
        print(captions_list(params, args.captions), end="\n\n")
    print(scores_table(params, args.metrics))
    return 0


def caption(args: Namespace) -> int:
    """Caption pictures and videos with a trained model, or write sentences in its languages."""
    from tqdm import tqdm

    from ..captioning.captioner import Captioner, Unreadable
    from .outputs import output_files, print_result

    if args.overwrite and not (args.csv or args.metadata or args.txt):
        raise UserError("--overwrite needs --csv, --metadata or --txt.")
    if args.text:
        if args.csv or args.metadata or args.txt:
            raise UserError("--csv, --metadata and --txt are for files, not for --text.")
        captioner = Captioner.load(args.model, backbone=args.backbone)
        for written in captioner.caption_text(args.paths, args.lang):
            print(json.dumps(asdict(written), ensure_ascii=False) if args.json else written.caption)
        return 0
    # The folders are walked twice, so as to hold no list.
    total = sum(1 for _ in _expand_folders(args.paths, quiet=False))
    status = 0
    with output_files(args) as writers:
        captioner = Captioner.load(args.model, backbone=args.backbone)
        files = _expand_folders(args.paths, quiet=True)
        stream = captioner.stream(files, args.lang, frames=args.frames)
        for result in tqdm(stream, "caption", total, delay=2, disable=total < 10):
            status |= isinstance(result, Unreadable)
            print_result(result, args.json)
            for write in writers:
                write(result)
    return status


def _expand_folders(paths: list[str], quiet: bool) -> Iterator[str]:
    from ..reading.dataset import media_files

    for path in paths:
        yield from map(str, media_files(Path(path), quiet)) if Path(path).is_dir() else [path]


def serve(args: Namespace) -> int:
    """Caption uploads, on a web page and over HTTP."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    if find_spec("gradio") is None:
        raise UserError("`serve` needs Gradio. Install multicap with its extra `serve`.")
    from ..captioning.captioner import Captioner
    from ..serving import server

    captioner = Captioner.load(args.model, backbone=args.backbone)
    server.serve(captioner, args.host, args.port, args.max_upload)
    return 0


def score(args: Namespace) -> int:
    """Score captions against references."""
    from ..languages import language
    from ..scoring import files, metrics

    lang = language(args.lang)
    pairs = files.pair_files(args.predictions, args.references, lang, args.encoding)
    scores = metrics.score(*pairs, lang, meteor=not args.no_meteor, spice=args.spice)
    table = "\n".join(f"{name:<14}{value}" for name, value in scores.items())
    print(json.dumps(scores) if args.json else table)
    return 0


def words(args: Namespace) -> int:
    """Count a corpus's commonest nouns, verbs and adjectives, in each of its languages."""
    from ..languages import language
    from ..reading.captions import in_language, read_captions
    from ..text.word_counts import commonest_words

    captions = read_captions(args.file, args.encoding)
    found = {}
    for lang in [language(args.lang)] if args.lang else captions.languages or ["en"]:
        sentences = [row.text for row in in_language(captions, lang, args.file)]
        found[lang] = commonest_words(sentences, lang, args.top, args.parser)
    lines = [
        f"{lang} {name}: " + ", ".join(f"{word} {count}" for word, count in counts.items())
        for lang, classes in found.items()
        for name, counts in classes.items()
    ]
    print(json.dumps(found, ensure_ascii=False) if args.json else "\n".join(lines))
    return 0


def inspect(args: Namespace) -> int:
    """Show how a corpus or annotation file is read."""
    from ..reading.captions import read_captions

    captions = read_captions(args.file, args.encoding)
    rows = [row for row in captions.rows if row.text]
    if not args.rows:
        print(f"format: {captions.format}")
        if captions.columns:
            print(f"columns: {captions.columns}")
        print(f"captions: {len(rows):,}, and {len(captions.rows) - len(rows):,} blank")
        print(f"items: {len({row.item for row in rows} - {None}):,}")
        for label, field in (("languages", "lang"), ("splits", "split")):
            if counts := Counter(filter(None, (getattr(row, field) for row in rows))):
                print(f"{label}: " + ", ".join(f"{key} {n:,}" for key, n in counts.items()))
        for reason in captions.skipped:
            print(f"skipped: {reason}")
    for row in rows if args.rows else rows[:5]:
        fields = {key: value for key, value in asdict(row).items() if value is not None}
        print(json.dumps(fields, ensure_ascii=False))
    return 0
