"""Benchmarks, from their files as distributed. docs/experiments.md lists those files."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from .benchmark import Benchmark, Split
from .sections import Sections, dataset_entry

SPLITS = ("train", "val", "test")
# Video's own constants for `plus`, from MSR-VTT's validation clips.
VIDEO: Sections = {"decoding": {"voters": 200, "likelihood": 0.0, "copy_penalty": 0.0}}
CLIPS = {"skip_missing": True}  # some of them can no longer be downloaded


def flickr8k(data: str) -> Benchmark:
    """English, and Chinese learnt from Baidu's translations and scored against people's."""
    files = {"en": "flickr8kenc.caption.txt", "zh": "flickr8kzhb.caption.txt"}
    corpus = {"path": data, "source": "en", "files": files, "ids": "flickr8ktrain.txt"}
    splits = {}
    for split in SPLITS:  # people translated the test split only
        chinese = "flickr8kzhmtest.captions.txt" if split == "test" else files["zh"]
        dataset = dataset_entry(f"{data}/images", f"{data}/flickr8k{split}.txt")
        splits[split] = Split(dataset, {"en": [files["en"]], "zh": [chinese]})
    return Benchmark("flickr8k", data, corpus, ["en", "zh"], splits)


def multi30k(data: str) -> Benchmark:
    """German is scored against five independent descriptions, French against one translation."""
    files = {lang: f"train.{lang}" for lang in ("en", "de", "fr")}
    splits = {}
    for split in SPLITS:
        captions = {lang: [f"{split}.{lang}"] for lang in files}
        if split != "train":
            captions["de"] = [f"{split}.{number}.de" for number in range(1, 6)]
        dataset = dataset_entry(f"{data}/images", f"{data}/{split}.images")
        splits[split] = Split(dataset, captions, f"{split}.images")
    corpus = {"path": data, "source": "en", "files": files, "ids": "train.images"}
    # Multilingual BERT cuts German and French finer than English: 20 pieces would end many early.
    lengths: Sections = {"decoding": {"max_length": {"default": 30}}}
    return Benchmark("multi30k", data, corpus, ["de", "fr"], splits, small=lengths)


def coco(data: str) -> Benchmark:
    """Karpathy's split, which trains on what it leaves of val2014 too."""
    media = [data, f"{data}/val2014", f"{data}/val2014"]
    benchmark = _karpathy("coco", data, media, ["train", "restval"], [113_287, 5_000, 5_000])
    benchmark.paper["methods"] = {"paper": {"prompts": 16, "neighbours": 5, "noise": 0.1}}
    return benchmark


def flickr30k(data: str) -> Benchmark:
    media = [f"{data}/flickr30k-images"] * 3
    return _karpathy("flickr30k", data, media, ["train"], [29_000, 1_014, 1_000])


def _karpathy(
    name: str, data: str, media: list[str], train: list[str], counts: list[int]
) -> Benchmark:
    file, splits = f"dataset_{name}.json", {}
    for split, folder, count in zip(SPLITS, media, counts, strict=True):
        label = train if split == "train" else split
        dataset = dataset_entry(folder, f"{data}/{file}", split=label, expected=count)
        splits[split] = Split(dataset, {"en": [file]})
    corpus = {"path": f"{data}/{file}", "source": "en", "split": train}
    return Benchmark(name, data, corpus, ["en"], splits)


def msrvtt(data: str) -> Benchmark:
    splits = {}
    for split, count in zip(SPLITS, (6_513, 497, 2_990), strict=True):
        file, label = _msrvtt_annotations(data, split), split.replace("val", "validate")
        official = "TestVideo" if split == "test" else "TrainValVideo"
        media = f"{data}/{official if Path(data, official).is_dir() else 'videos'}"
        dataset = dataset_entry(media, f"{data}/{file}", split=label, expected=count)
        splits[split] = Split(dataset | CLIPS, {"en": [file]})
    corpus = {"path": splits["train"].dataset["ids"], "source": "en", "split": "train"}
    benchmark = Benchmark("msrvtt", data, corpus, ["en"], splits, VIDEO, VIDEO, small_items=400)
    return replace(benchmark, small_sentences=20_000)


def msrvtt_cn(data: str) -> Benchmark:
    """A corpus only. Its own training split holds official test clips, which are left out."""
    stem = "msrvtt10kcntrain"
    files = {"en": f"{stem}.caption.txt", "zh": f"{stem}_google_enc2zh.caption.txt"}
    corpus = {"path": data, "source": "en", "files": files}
    corpus |= {"ids": _msrvtt_annotations(data, "train"), "split": "train"}
    return Benchmark("msrvtt-cn", data, corpus, ["zh"], {}, VIDEO, VIDEO)


def _msrvtt_annotations(data: str, split: str) -> str:
    """One file for all splits where there is one, and otherwise the official pair."""
    if Path(data, "videodatainfo.json").is_file():
        return "videodatainfo.json"
    return f"{'test' if split == 'test' else 'train_val'}_videodatainfo.json"


def vatex(data: str) -> Benchmark:
    """The test split has no public Chinese captions, so the validation clips are divided."""
    train, held_out = "vatex_training_v1.0.json", "vatex_validation_v1.0.json"
    own_lists = any(Path(data, f"{split}_ids.txt").exists() for split in ("val", "test"))
    samples = {"val": {"offset": 1_500}, "test": {"limit": 1_500}}
    splits = {}
    for split, count in zip(SPLITS, (25_006, 1_393, 1_500), strict=True):
        file = train if split == "train" else held_out
        ids = f"{split}_ids.txt" if own_lists and split != "train" else file
        dataset = dataset_entry(f"{data}/videos", f"{data}/{ids}", expected=count) | CLIPS
        if ids == held_out:
            dataset |= samples[split] | {"seed": 0}
        splits[split] = Split(dataset, {"en": [file], "zh": [file]})
    # Of a clip's ten captions in each language, only the last five translate each other.
    corpus = {"path": f"{data}/{train}", "source": "en", "numbers": [5, 6, 7, 8, 9]}
    return Benchmark("vatex", data, corpus, ["zh"], splits, VIDEO, VIDEO, small_items=3_000)


RECIPES: dict[str, Callable[[str], Benchmark]] = {
    "flickr8k": flickr8k,
    "multi30k": multi30k,
    "msrvtt": msrvtt,
    "msrvtt-cn": msrvtt_cn,
    "coco": coco,
    "flickr30k": flickr30k,
    "vatex": vatex,
}
