"""`multicap init --recipe`: a benchmark at a size, its studies, and other benchmarks to test on."""

from argparse import Namespace
from pathlib import Path

from ..errors import UserError
from .benchmark import Benchmark
from .learning import with_estimates
from .sections import Sections, concepts_entry, joined, plus_model, text_model
from .studies import study

_SAME_PICTURES = {"flickr8k", "flickr30k", "multi30k"}


def experiment(args: Namespace) -> Sections:
    benchmark = Benchmark(args.recipe, args.data, args.size)
    name, languages, corpus = benchmark.name, benchmark.languages, benchmark.corpus
    corpus["limit"] = args.limit or corpus.get("limit")
    parts = [benchmark.sections, {"datasets": benchmark.splits}, plus_model(name, languages)]
    models = {method: text_model(name, name, method, languages) for method in ("paper", "base")}
    parts.append({"concepts": {name: concepts_entry(name)}, "models": models})
    if benchmark.splits:
        parts.append(benchmark.evaluate(["plus", *models], languages))
        parts.append(benchmark.evaluate([], [corpus["source"]]))  # for the report's map
    sections = benchmark.placed(joined([*parts, *(study(benchmark, x) for x in args.study)]))
    for corpus in sections["corpora"].values():
        if args.limit and "limit" in corpus:  # a study's own may be lower
            corpus["limit"] = min(corpus["limit"], args.limit)
    used = {x["dataset"] for key in ("references", "pairs") for x in sections.get(key, {}).values()}
    sections["datasets"] = {split: x for split, x in sections["datasets"].items() if split in used}
    if isinstance(args.exact, int):
        sections = with_estimates(sections, args.exact, args.limit)
    others = [Benchmark(other, Path(folder), args.size) for other, folder in args.also_test]
    return joined([sections, *(_out_of_domain(sections, name, other) for other in others)])


def _out_of_domain(sections: Sections, recipe: str, other: Benchmark) -> Sections:
    """Table 3: every model, on the other benchmark's test split, as `<model>-<lang>-<other>`."""
    if other.name == recipe or not other.splits:
        raise UserError(f"--also-test needs another benchmark with a test split, not {other.name}.")
    if {recipe, other.name} <= _SAME_PICTURES:
        raise UserError(
            f"{recipe}'s training text describes test pictures of {other.name}, so the scores "
            "would not be out of domain. Choose another benchmark."
        )
    written = {name: entry["languages"] for name, entry in sections["models"].items()}
    for name, entry in sections.get("paired_models", {}).items():
        written[name] = sections["pairs"][entry["pairs"]]["languages"]
    parts = [
        other.evaluate([model], shared, name=other.name)
        for model, languages in written.items()
        if (shared := [lang for lang in languages if lang in other.captions["test"]])
    ]
    if not parts:
        raise UserError(f"{other.name} has references in none of the languages of {recipe}.")
    return other.placed(joined([{"datasets": {other.name: other.splits["test"]}}, *parts]))
