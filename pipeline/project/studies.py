"""The papers' experiments. Each is more entries of params.yaml, beside those of a recipe."""

from collections.abc import Callable

from .. import layout
from ..entries import DatasetParams
from ..errors import UserError
from ..reading.dataset import list_dataset
from ..settings import FINE_TUNING
from .benchmark import Benchmark
from .sections import (
    Entry,
    Sections,
    bert_for,
    concepts_entry,
    evaluations,
    joined,
    model_entry,
    paired_model_entry,
    translation_entry,
)
from .sizes import SIZES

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
NIC: Entry = {
    "vocabulary": "words",
    "decoder": {"kind": "lstm", "layers": 1, "width": 512, "dropout": 0.3},
    "training": {"learning_rate": 2e-3, "schedule": "linear", "label_smoothing": 0.0},
}


def supervised(benchmark: Benchmark, size: str) -> Sections:
    """CapCLIP: `base`, trained on pictures with their captions."""
    languages = benchmark.languages
    model = paired_model_entry("train", vocabulary=bert_for(languages))
    pairs = {"train": benchmark.pairs("train", languages)}
    entries = _from_pairs(benchmark, size, pairs, {"supervised": model})
    return joined([entries, benchmark.evaluate(["supervised"], languages)])


def few_shot(benchmark: Benchmark, size: str) -> Sections:
    """Figure 2: `tuned-<items>-seed<n>` starts from `paper`, `supervised-…` from nothing."""
    languages = benchmark.languages[:1]
    total = len(list_dataset(DatasetParams(**_training_set(benchmark, size))))
    counts = [count for parts in (10_000, 1_000, 100, 10) if (count := total // parts)]
    if not counts:
        raise UserError(f"The study few-shot needs 10 training items, and there are {total}.")
    # Captioning all of the validation split after each epoch would outlast the training.
    held_out = benchmark.splits["val"].dataset | ({"limit": 200} if size == "small" else {})
    pairs = {"val": benchmark.pairs("val", languages, dataset="val-pairs")}
    models = {}
    for count in counts:
        schedule = _few_shot_schedule(count) if size == "small" else {}
        for seed in SEEDS:
            name = f"{count}-seed{seed}"
            pairs[f"train-{name}"] = benchmark.pairs("train", languages)
            pairs[f"train-{name}"] |= {"limit": count, "seed": seed}
            entry = paired_model_entry(f"train-{name}", validation=layout.pairs("val").as_posix())
            models[f"tuned-{name}"] = entry | {
                "start": layout.model("paper").as_posix(),
                "training": schedule | FINE_TUNING | {"seed": seed},
            }
            models[f"supervised-{name}"] = entry | {
                "vocabulary": bert_for(languages),
                "training": schedule | {"seed": seed},
            }
    entries = _from_pairs(benchmark, size, pairs, models)
    entries["datasets"]["val-pairs"] = held_out
    return joined([entries, benchmark.evaluate(models, languages)])


def _few_shot_schedule(items: int) -> Entry:
    """At the small size's batch, a few pictures would be one step an epoch."""
    if items < 500:
        return {"epochs": 8, "batch_size": 4 if items < 50 else 16}
    return {"epochs": 4, "batch_size": 32}


def ablation(benchmark: Benchmark, size: str) -> Sections:
    """Table 5, in the benchmark's first language."""
    full = joined([SIZES[size], getattr(benchmark, size)])["methods"]["paper"]
    concepts, methods, models = {}, {}, {}
    for row, (prompts, ia, fa, kind) in ABLATION.items():
        name, words = f"ablation-{row}", f"ablation-{kind.replace('+', '-')}"
        neighbours, noise = full["neighbours"] if ia else 1, full["noise"] if fa else 0.0
        concepts[words] = concepts_entry("ablation", kind)
        methods[name] = {"prompts": prompts, "neighbours": neighbours, "noise": noise}
        models[name] = model_entry("ablation", words, name, benchmark.languages[:1])
    corpora = {"ablation": _screening_corpus(benchmark, size)}
    entries = {"corpora": corpora, "concepts": concepts, "methods": methods, "models": models}
    return entries | benchmark.evaluate(models, benchmark.languages[:1])


def tuning(benchmark: Benchmark, size: str) -> Sections:
    """`trial` is the method `paper` in one language, scored on the validation split."""
    languages = benchmark.languages[:1]
    scoring = benchmark.evaluate(["trial"], languages, "val")
    if size == "small":
        scoring["datasets"]["val"] = scoring["datasets"]["val"] | {"limit": 500}
    return {
        "corpora": {"trial": _screening_corpus(benchmark, size)},
        "concepts": {"trial": concepts_entry("trial")},
        "models": {"trial": model_entry("trial", "trial", "paper", languages)},
    } | scoring


def _screening_corpus(benchmark: Benchmark, size: str) -> Entry:
    corpus = benchmark.corpus
    return corpus | {"limit": min(corpus["limit"], 10_000)} if size == "small" else corpus


def nic(benchmark: Benchmark, size: str) -> Sections:
    """Tables 3 to 5 of the Flickr8k-CN paper."""
    _require_recipe("nic", benchmark, "flickr8k")
    crowd = {"lang": "zh", "path": f"{benchmark.folder}/flickr8kzhc.caption.txt"}
    pairs = {
        "nic": benchmark.pairs("train", ["en"]),
        "et-nic": benchmark.pairs("train", ["zh"]),
        "cs-nic": benchmark.pairs("train", ["zh"]) | {"path": crowd["path"]},
    }
    models = {name: paired_model_entry(name, **NIC) for name in pairs}
    chinese = ["et-nic", "cs-nic", "lt-nic"]
    scoring = [
        benchmark.evaluate(["nic"], ["en"]),
        benchmark.evaluate(chinese, ["zh"]),
        evaluations(chinese, {"test-zh-crowd": {"dataset": "test"} | crowd}, "-crowd"),
    ]
    sections = joined([_from_pairs(benchmark, size, pairs, models), *scoring, {"translations": {}}])
    for name in ("lt-nic-zh", "lt-nic-zh-crowd"):
        sections["evaluations"][name] |= {"model": "nic", "output": "untranslated"}
        files = layout.untranslated(name).as_posix(), layout.predictions(name).as_posix()
        translator = layout.model("paper").as_posix()
        sections["translations"][name] = translation_entry(files, ("en", "zh"), folder=translator)
    return sections


def translation(benchmark: Benchmark, size: str) -> Sections:
    """Early translation into German, beside people's translations of the same sentences."""
    _require_recipe("translation", benchmark, "multi30k")
    human = benchmark.corpus | {"limit": min(benchmark.corpus["limit"] or 5_000, 5_000)}
    files = layout.source("human").as_posix(), layout.translation("machine").as_posix()
    translator = translation_entry(files, ("en", "de"), name="google-t5/t5-small")
    if size == "small":
        translator["beam_size"] = 1
    models = {name: model_entry(name, "human", "paper", ["de"]) for name in ("human", "machine")}
    entries: Sections = {
        "corpora": {"human": human, "machine": {"path": files[1], "source": "en"}},
        "translations": {"machine": translator},
        "concepts": {"human": concepts_entry("human")},
        "models": models,
    }
    return joined([entries, benchmark.evaluate(models, ["de"])])


def _from_pairs(benchmark: Benchmark, size: str, pairs: Entry, models: Entry) -> Sections:
    datasets = {"train": _training_set(benchmark, size)}
    return {"datasets": datasets, "pairs": pairs, "paired_models": models}


def _training_set(benchmark: Benchmark, size: str) -> Entry:
    dataset = benchmark.splits["train"].dataset
    return dataset | {"limit": benchmark.small_items} if size == "small" else dataset


def _require_recipe(study: str, benchmark: Benchmark, recipe: str) -> None:
    if benchmark.name != recipe:
        raise UserError(f"The study {study} is for the recipe {recipe}, not {benchmark.name}.")


STUDIES: dict[str, Callable[[Benchmark, str], Sections]] = {
    "supervised": supervised,
    "few-shot": few_shot,
    "ablation": ablation,
    "tuning": tuning,
    "nic": nic,
    "translation": translation,
}
