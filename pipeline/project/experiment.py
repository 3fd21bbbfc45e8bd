"""`multicap init --recipe`: a benchmark at a size, its studies, and other benchmarks to test on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..errors import UserError
from .benchmark import Benchmark
from .recipes import RECIPES
from .sections import Sections, joined
from .sizes import SIZES
from .studies import STUDIES

T = TypeVar("T")
_SAME_PICTURES = {"flickr8k", "flickr30k", "multi30k"}


def experiment(
    recipe: str,
    data: Path,
    size: str,
    studies: Sequence[str],
    others: Sequence[tuple[str, Path]],
    limit: int | None,
) -> Sections:
    benchmark = _benchmark(recipe, data)
    limit = limit or (benchmark.small_sentences if size == "small" else None)
    benchmark = replace(benchmark, corpus=benchmark.corpus | {"limit": limit})
    if studies and not benchmark.splits:
        raise UserError(f"{recipe} is a corpus without pictures or videos, so it has no studies.")
    parts = [SIZES[size], getattr(benchmark, size), benchmark.text_only_models()]
    parts += [_choose("study", STUDIES, name)(benchmark, size) for name in studies]
    sections = joined(parts)
    tests = [_out_of_domain(sections, recipe, _benchmark(*other)) for other in others]
    return joined([sections, *tests])


def _benchmark(recipe: str, data: Path) -> Benchmark:
    make = _choose("recipe", RECIPES, recipe)
    if not data.is_dir():
        raise UserError(f"There is no folder {data} with the files of {recipe}.")
    return make(str(data))


def _choose(what: str, known: Mapping[str, T], name: str) -> T:
    if name not in known:
        raise UserError(f"Unknown {what} {name!r}; use: {', '.join(known)}.")
    return known[name]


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
    scored = other.splits["test"].captions
    parts = [
        other.evaluate([model], shared, name=other.name)
        for model, languages in written.items()
        if (shared := [lang for lang in languages if lang in scored])
    ]
    if not parts:
        raise UserError(f"{other.name} has references in none of the languages of {recipe}.")
    return joined(parts)
