"""The sections of params.yaml for a user's own sentences, and perhaps their own media."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import layout
from ..entries import NO_FILE, CorpusParams
from ..errors import UserError, warn
from ..languages import is_language, language, primary
from ..reading.captions import read_captions
from ..reading.corpus import read_corpus
from ..settings import FINE_TUNING
from .sections import (
    Entry,
    Sections,
    dataset_entry,
    evaluations,
    joined,
    paired_model_entry,
    plus_model,
    translation_entry,
)
from .sizes import SIZES

MULTILINGUAL_BACKBONE = {
    "name": "google/siglip2-base-patch16-224",
    "revision": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
}


@dataclass(frozen=True)
class OwnData:
    corpus: Path
    lang: str | None = None
    media: Path | None = None
    references: Path | None = None
    pairs: tuple[Path, Path] | None = None  # a folder of media, and their captions
    translate: tuple[str, str] | None = None  # a language, and the translator's name or folder
    encoding: str = "utf-8"
    split_sentences: bool = False
    column: str | None = None
    fact: Sequence[str] = ()


def own_data(given: OwnData) -> Sections:
    lang = language(given.lang) if given.lang else None
    entry: Entry
    if given.column:
        entry = {"path": str(given.corpus), "source": lang or "en", "column": given.column}
    else:
        entry = _corpus_entry(given.corpus, lang, given.encoding)
    if given.fact:
        entry["facts"] = list(given.fact)
    if given.split_sentences:
        entry["split_sentences"] = True
    targets = read_corpus(CorpusParams(**entry)).targets
    source = entry["source"]
    examples = {lang: sum(map(bool, texts)) for lang, texts in targets.items()}
    parts: list[Sections] = [SIZES["small"], {"corpora": {"own": entry}}]
    corpus = "own"
    if given.translate:
        corpus, target = "translated", language(given.translate[0])
        if target in examples:
            raise UserError(f"{given.corpus} already has {target} text.")
        examples[target] = examples[source]
        parts.append(_early_translation(corpus, source, target, given.translate[1]))
    languages = [source, *(other for other in examples if other != source)]
    parts += [plus_model(corpus, languages), {"training": _schedule(examples[source])}]
    if primary(source) != "en":
        parts.append({"backbone": MULTILINGUAL_BACKBONE})
    if given.pairs:
        parts.append(_fine_tuning(*given.pairs, languages, given.encoding))
    if given.media:
        parts.append(_test(given, ["plus", "tuned"] if given.pairs else ["plus"], languages))
    return joined(parts)


def _early_translation(name: str, source: str, target: str, translator: str) -> Sections:
    files = layout.targets("own").as_posix(), layout.translation(name).as_posix()
    model = {"folder" if Path(translator).is_dir() else "name": translator}
    return {
        "translations": {name: translation_entry(files, (source, target), **model)},
        "corpora": {name: {"path": files[1], "source": source}},
    }


def _fine_tuning(media: Path, captions: Path, languages: Sequence[str], encoding: str) -> Sections:
    """Without a validation set, so for a fixed number of epochs."""
    described = _described(captions, languages, encoding)
    pairs = {"dataset": "pairs", "path": str(captions), "languages": described}
    training = FINE_TUNING | {"epochs": 8, "batch_size": 16}
    start = layout.model("plus").as_posix()
    return {
        "datasets": {"pairs": _captioned(media, captions, encoding)},
        "pairs": {"own": pairs | {"encoding": encoding}},
        "paired_models": {"tuned": paired_model_entry("own", start=start, training=training)},
    }


def _test(given: OwnData, models: Sequence[str], languages: Sequence[str]) -> Sections:
    paths = dict.fromkeys(languages, NO_FILE)
    dataset = dataset_entry(str(given.media), NO_FILE)
    if given.media and given.references:
        dataset = _captioned(given.media, given.references, given.encoding)
        for lang in _described(given.references, languages, given.encoding):
            paths[lang] = str(given.references)
    references = {
        f"test-{lang}": {"dataset": "test", "lang": lang, "path": path, "encoding": given.encoding}
        for lang, path in paths.items()
    }
    return {"datasets": {"test": dataset}} | evaluations(models, references)


def _captioned(media: Path, captions: Path, encoding: str) -> Entry:
    # A file of captions often covers more pictures than the folder at hand.
    return dataset_entry(str(media), str(captions), skip_missing=True, encoding=encoding)


def _described(captions: Path, languages: Sequence[str], encoding: str) -> list[str]:
    """Those of `languages` that a file has. One that names no language is in the first."""
    found = read_captions(captions, encoding).languages or languages[:1]
    if not (shared := [lang for lang in languages if lang in found]):
        raise UserError(f"{captions} is in none of the languages {', '.join(languages)}.")
    return shared


def _corpus_entry(corpus: Path, lang: str | None, encoding: str) -> Entry:
    entry: Entry = {"path": str(corpus), "encoding": encoding}
    if corpus.is_dir():
        entry["files"] = _files_by_language(corpus)
        found = list(entry["files"])
    else:
        found = read_captions(corpus, encoding).languages
    source = lang or ("en" if "en" in found or not found else found[0])
    if found and source not in found:
        raise UserError(f"{corpus} has no {source!r} text; it has: {', '.join(found)}.")
    return entry | {"source": source}


def _files_by_language(folder: Path) -> dict[str, str]:
    files: dict[str, str] = {}
    for path in sorted(folder.iterdir()):
        if not path.is_file() or path.name.startswith("."):
            continue
        parts = [part.rsplit("_", 1)[-1] for part in path.name.split(".")]  # train.de, train_de.txt
        codes = [p for p in parts if len(p.split("-")[0]) == 2 and is_language(p)]
        if not codes:
            warn(f"{path} is passed over: its name holds no language code.")
        elif files.setdefault(lang := language(codes[-1]), path.name) != path.name:
            raise UserError(f"{folder} has two files in {lang}: {files[lang]} and {path.name}.")
    if not files:
        raise UserError(f"{folder} has no file named for its language, such as train.en or de.txt.")
    return files


def _schedule(sentences: int) -> Entry:
    """A small corpus needs more epochs, but with too many its sentences are learnt by heart."""
    epochs = min(max(round(400 / math.sqrt(sentences)), 4), 40)
    # Below some 300 steps the decoder cannot spell, so a few sentences get small batches.
    size = 64 if sentences > 10_000 else min(max(sentences // 16, 2), 32)
    return {"batch_size": size, "epochs": epochs}
