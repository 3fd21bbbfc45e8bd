"""The sections of params.yaml for a user's own sentences, and perhaps their own media."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import UserError, warn
from ..languages import is_language, language, primary
from ..params import NO_FILE, CorpusParams
from ..reading.captions import read_captions
from ..reading.corpus import read_corpus
from .entries import Sections, dataset_entry, experiment_entries

MULTILINGUAL_BACKBONE = {"name": "google/siglip2-base-patch16-224", "revision": None}
STEPS = 1500  # that a small corpus is trained for, by way of more epochs


def own_data(
    corpus: Path, lang: str | None, media: Path | None, references: Path | None, encoding: str
) -> Sections:
    entry = _corpus_entry(corpus, language(lang) if lang else None, encoding)
    targets = read_corpus(CorpusParams(**entry)).targets
    source = entry["source"]
    languages = [source, *(other for other in targets if other != source)]

    dataset, scored = None, {}
    if media:
        # A file of references often covers more pictures than the folder at hand.
        options = {"skip_missing": True, "encoding": encoding} if references else {}
        dataset = dataset_entry(str(media), str(references or NO_FILE), **options)
        scored = dict.fromkeys(languages, NO_FILE)
    if references:
        described = read_captions(references, encoding).languages or [source]
        if not scored.keys() & described:
            raise UserError(f"{references} is in none of the languages {', '.join(languages)}.")
        scored |= {other: str(references) for other in described if other in scored}

    sections = experiment_entries("own", entry, ["paper"], languages, dataset, scored)
    sections["training"] = _schedule(targets)
    sections["decoding"] = {"min_length": 2, "max_length": {"default": 40}}
    if primary(source) != "en":  # concepts would need a parser for the language
        sections["backbone"] = MULTILINGUAL_BACKBONE
        sections["methods"] = {"paper": {"prompts": 0, "neighbours": 5, "noise": 0.05}}
    return sections


def _corpus_entry(corpus: Path, lang: str | None, encoding: str) -> dict[str, Any]:
    entry: dict[str, Any] = {"path": str(corpus), "encoding": encoding}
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


def _schedule(targets: Mapping[str, Sequence[str]]) -> dict[str, int]:
    examples = sum(bool(text) for sentences in targets.values() for text in sentences)
    batch = 64 if examples > 10_000 else 32
    return {"batch_size": batch, "epochs": min(max(math.ceil(STEPS * batch / examples), 4), 30)}
