"""The commands that read files of captions: `score`, `words` and `inspect`."""

import json
from argparse import Namespace
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

from .arguments import AddCommand, choice_of, column_arguments, count, encoding_argument


def register(command: AddCommand) -> None:
    scoring, counting, inspecting = map(command, (score, words, inspect))
    for parser in scoring, counting, inspecting:  # in `score`, these are of the references
        encoding_argument(parser)
        column_arguments(parser.add_argument)
        parser.add_argument("--split", metavar="NAME", help="only the rows of this split")

    add = scoring.add_argument
    add("--references", type=Path, required=True, action="append", help="may be repeated")
    add("--predictions", type=Path, required=True)
    column_arguments(add, "predictions")
    add("--lang", default="en", help="the language of both (default: en)")
    add("--no-meteor", action="store_true", help="skip the slowest metric")
    add("--spice", action="store_true", help="add SPICE; downloads CoreNLP once")
    add("--json", action="store_true", help="print one JSON object")

    add = counting.add_argument
    add("file", type=Path, metavar="FILE")
    add("--lang", help="default: those that the file names, or en")
    add("--top", type=count, default=10, help="words of each class (default: 10)")
    add("--parser", help="a spaCy model (default: the language's small one)")
    add("--json", action="store_true", help="print one JSON object")

    add = inspecting.add_argument
    add("file", type=Path, metavar="FILE")
    add("--rows", action="store_true", help="print each row as a JSON object")


def score(args: Namespace) -> None:
    """Score captions against references."""
    from ..languages import language
    from ..scoring import files, metrics

    lang = language(args.lang)
    choices = choice_of(args, "predictions"), choice_of(args)
    pairs = files.pair_files(
        args.predictions, args.references, lang, args.encoding, choices, args.split
    )
    scores = metrics.score(*pairs, lang, meteor=not args.no_meteor, spice=args.spice)
    table = "\n".join(f"{name:<14}{value}" for name, value in scores.items())
    print(json.dumps(scores) if args.json else table)


def words(args: Namespace) -> None:
    """Count a corpus's commonest nouns, verbs and adjectives, in each of its languages."""
    from ..languages import language
    from ..reading.captions import in_language, in_split, read_captions
    from ..text.word_counts import commonest_words

    captions, found = read_captions(args.file, args.encoding, choice_of(args)), {}
    captions = replace(captions, rows=in_split(captions.rows, args.split, args.file))
    languages = dict.fromkeys(row.lang or "en" for row in captions.rows if row.text)
    for lang in [language(args.lang)] if args.lang else languages:
        sentences = [row.text for row in in_language(captions, lang, args.file)]
        found[lang] = commonest_words(sentences, lang, args.top, args.parser)
    lines = [
        f"{lang} {name}: " + ", ".join(f"{word} {count}" for word, count in counts.items())
        for lang, classes in found.items()
        for name, counts in classes.items()
    ]
    print(json.dumps(found, ensure_ascii=False) if args.json else "\n".join(lines))


def inspect(args: Namespace) -> None:
    """Show how a corpus or annotation file is read."""
    from ..reading.captions import in_split, read_captions

    captions = read_captions(args.file, args.encoding, choice_of(args))
    every = in_split(captions.rows, args.split, args.file)
    rows = [row for row in every if row.text]
    if not args.rows:
        print(*captions.described(), sep="\n")
        print(f"captions: {len(rows):,}, and {len(every) - len(rows):,} blank")
        print(f"items: {len({name for row in rows for name in row.pictures}):,}")
        for label, field in (("languages", "lang"), ("splits", "split")):
            if counts := Counter(filter(None, (getattr(row, field) for row in rows))):
                print(f"{label}: " + ", ".join(f"{key} {n:,}" for key, n in counts.items()))
    for row in rows if args.rows else rows[:5]:
        fields = {key: x for key, x in asdict(row).items() if x not in (None, ()) and key != "line"}
        print(json.dumps(fields, ensure_ascii=False))
