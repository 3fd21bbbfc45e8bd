"""The papers' experiments that suit any recipe. Each is more entries of params.yaml."""

from itertools import product

from .. import layout
from ..entries import DatasetParams
from ..errors import UserError
from ..reading.dataset import list_dataset
from ..settings import FINE_TUNING
from .benchmark import Benchmark
from .sections import Entry, Sections, bert_for, concepts_entry, paired_model, text_model

SEEDS = (0, 1, 2)
# Table 5, in its order: K, then whether IA and FA are on, then the kind of concept.
ABLATION = {
    "base": (0, False, False, "noun"),
    "cp": (16, False, False, "noun"),
    "ia": (0, True, False, "noun"),
    "fa": (0, False, True, "noun"),
    "ia-fa": (0, True, True, "noun"),
    "k4": (4, True, True, "noun"),
    "k8": (8, True, True, "noun"),
    "full": (16, True, True, "noun"),
    "k32": (32, True, True, "noun"),
    "verb": (16, True, True, "verb"),
    "noun-verb": (16, True, True, "noun+verb"),
}


def study(benchmark: Benchmark, name: str) -> Sections:
    general = {
        "supervised": supervised,
        "few-shot": few_shot,
        "ablation": ablation,
        "tuning": tuning,
    }
    if not benchmark.splits:
        raise UserError(f"{benchmark.name} has no pictures or videos, and so no studies.")
    if name not in (known := [*general, *benchmark.studies]):
        raise UserError(f"{benchmark.name} has no study {name!r}; use: {', '.join(known)}.")
    return benchmark.studies.get(name) or general[name](benchmark)


def supervised(benchmark: Benchmark) -> Sections:
    """CapCLIP: `base`, trained on pictures with their captions."""
    languages = benchmark.languages
    return {
        "pairs": {"train": benchmark.pairs("train", languages)},
        "paired_models": {"supervised": paired_model("train", vocabulary=bert_for(languages))},
    } | benchmark.evaluate(["supervised"], languages)


def few_shot(benchmark: Benchmark) -> Sections:
    """Figure 2: `tuned-<items>-seed<n>` starts from `paper`, `supervised-…` from nothing."""
    languages, splits = benchmark.languages[:1], benchmark.placed({"datasets": benchmark.splits})
    if (total := len(list_dataset(DatasetParams(**splits["datasets"]["train"])))) < 10:
        raise UserError(f"The study few-shot needs 10 training items, and there are {total}.")
    # Captioning all of the validation split after each epoch would outlast the training.
    held_out = benchmark.splits["val"] | ({"limit": 200} if benchmark.small else {})
    pairs = {"val": benchmark.pairs("val", languages) | {"dataset": "val-pairs"}}
    models: Entry = {}
    counts = [count for parts in (10_000, 1_000, 100, 10) if (count := total // parts)]
    for count, seed in product(counts, SEEDS):
        name, sample = f"{count}-seed{seed}", {"limit": count, "seed": seed}
        pairs[f"train-{name}"] = benchmark.pairs("train", languages) | sample
        training = (_few_shot_schedule(count) if benchmark.small else {}) | {"seed": seed}
        entry = paired_model(f"train-{name}", validation=layout.pairs("val").as_posix())
        tuned = {"start": layout.model("paper").as_posix(), "training": FINE_TUNING | training}
        scratch = {"vocabulary": bert_for(languages), "training": training}
        models |= {f"tuned-{name}": entry | tuned, f"supervised-{name}": entry | scratch}
    entries = {"datasets": {"val-pairs": held_out}, "pairs": pairs, "paired_models": models}
    return entries | benchmark.evaluate(models, languages)


def _few_shot_schedule(items: int) -> Entry:
    """At the small size's batch, a few pictures would be one step an epoch."""
    if items < 500:
        return {"epochs": 8, "batch_size": 4 if items < 50 else 16}
    return {"epochs": 4, "batch_size": 32}


def ablation(benchmark: Benchmark) -> Sections:
    """Table 5, in the benchmark's first language."""
    full, languages = benchmark.sections["methods"]["paper"], benchmark.languages[:1]
    concepts, methods, models = {}, {}, {}
    for row, (prompts, ia, fa, kind) in ABLATION.items():
        name, words = f"ablation-{row}", f"ablation-{kind.replace('+', '-')}"
        neighbours, noise = full["neighbours"] if ia else 1, full["noise"] if fa else 0.0
        concepts[words] = concepts_entry("ablation", kind)
        methods[name] = {"prompts": prompts, "neighbours": neighbours, "noise": noise}
        models[name] = text_model("ablation", words, name, languages)
    corpora = {"ablation": _screening_corpus(benchmark)}
    entries = {"corpora": corpora, "concepts": concepts, "methods": methods, "models": models}
    return entries | benchmark.evaluate(models, languages)


def tuning(benchmark: Benchmark) -> Sections:
    """`trial` is the method `paper` in one language, scored on the validation split."""
    languages = benchmark.languages[:1]
    return {
        "corpora": {"trial": _screening_corpus(benchmark)},
        "concepts": {"trial": concepts_entry("trial")},
        "models": {"trial": text_model("trial", "trial", "paper", languages)},
        "datasets": {"val": {"limit": 500} if benchmark.small else {}},
    } | benchmark.evaluate(["trial"], languages, "val")


def _screening_corpus(benchmark: Benchmark) -> Entry:
    return benchmark.corpus | ({"limit": 10_000} if benchmark.small else {})
