"""What a recipe knows of a benchmark's files, and the entries that follow from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .sections import Entry, Sections, concepts_entry, evaluations, joined, model_entry, plus_model


@dataclass(frozen=True)
class Split:
    dataset: Entry
    captions: dict[str, list[str]]  # by language: files in the benchmark's folder
    ids: str | None = None  # the file that names each line's item, where captions are plain lines


@dataclass(frozen=True)
class Benchmark:
    name: str
    folder: str
    corpus: Entry
    languages: list[str]  # that its models write
    splits: dict[str, Split]  # train, val and test; only those that are used become data sets
    small: Sections = field(default_factory=dict)  # what differs from that size's settings
    paper: Sections = field(default_factory=dict)
    small_sentences: int = 30_000
    small_items: int = 6_000  # pictures or videos to train on: about 30,000 captions

    def text_only_models(self) -> Sections:
        methods = ("paper", "base")
        models = {m: model_entry(self.name, self.name, m, self.languages) for m in methods}
        entries = {
            "corpora": {self.name: self.corpus},
            "concepts": {self.name: concepts_entry(self.name)},
            "models": models,
        }
        parts = [plus_model(self.name, self.languages), entries]
        if self.splits:
            parts.append(self.evaluate(["plus", *methods], self.languages))
            parts.append(self.evaluate([], [self.corpus["source"]]))  # for the report's map
        return joined(parts)

    def evaluate(
        self, models: Iterable[str], languages: Sequence[str], split: str = "test", name: str = ""
    ) -> Sections:
        """`name` is that of the data set, and ends those of the evaluations unless it is `test`."""
        name, chosen = name or split, self.splits[split]
        references = {
            f"{name}-{lang}": {"dataset": name, "lang": lang}
            | self._files(chosen.captions[lang], chosen.captions[lang], chosen.ids)
            for lang in languages
        }
        suffix = "" if name == "test" else f"-{name}"
        return {"datasets": {name: chosen.dataset}} | evaluations(models, references, suffix)

    def pairs(self, split: str, languages: Sequence[str], dataset: str = "") -> Entry:
        chosen = self.splits[split]
        files = {lang: chosen.captions[lang] for lang in languages}
        names = [name for names in files.values() for name in names]
        entry = {"dataset": dataset or split, "languages": list(languages)}
        return entry | self._files(names, files, chosen.ids)

    def _files(self, names: list[str], files: Any, ids: str | None) -> Entry:
        """One file where that will do: DVC hashes all of a folder that a stage depends on."""
        if len(set(names)) == 1 and ids is None:
            return {"path": f"{self.folder}/{names[0]}"}
        return {"path": self.folder, "files": files} | ({"ids": ids} if ids else {})
