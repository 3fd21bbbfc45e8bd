"""A recipe at one size, and the entries that follow from it. recipes/README.md has its keys."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ..errors import UserError
from ..raw_inputs import raw_inputs
from .sections import Entry, Sections, dataset_entry, evaluations, joined
from .sizes import SIZES

RECIPES = {file.stem: file for file in sorted(Path(__file__).parent.glob("recipes/*.yaml"))}


class Benchmark:
    """Its paths are relative to its folder, until they are `placed`."""

    def __init__(self, name: str, folder: Path, size: str) -> None:
        if name not in RECIPES:
            raise UserError(f"Unknown recipe {name!r}; use: {', '.join(RECIPES)}.")
        if not folder.is_dir():
            raise UserError(f"There is no folder {folder} with the files of {name}.")
        self.name, self.folder, self.small = name, folder, size == "small"
        recipe = YAML(typ="safe", pure=True).load(RECIPES[name])
        present = [
            x for file, x in recipe.pop("if_present", {}).items() if (folder / file).exists()
        ]
        sized = recipe.pop("sizes").get(size, {})
        self.sections = recipe = joined([SIZES[size], recipe, sized, *present])
        self.corpus: Entry = recipe["corpora"][name]
        self.splits = {split: dataset_entry(**x) for split, x in recipe.pop("datasets").items()}
        self.languages: list[str] = recipe.pop("languages")
        self.studies: dict[str, Sections] = recipe.pop("studies", {})
        self.by_line: bool = recipe.pop("by_line", False)
        in_ids = {split: {"en": [dataset["ids"]]} for split, dataset in self.splits.items()}
        self.captions: dict[str, dict[str, list[str]]] = recipe.pop("captions", in_ids)

    def placed(self, sections: Sections) -> Sections:
        """A copy, whose paths are relative to the working folder."""
        sections = joined([sections])
        for section, name, key in raw_inputs(sections):
            sections[section][name][key] = str(self.folder / sections[section][name][key])
        return sections

    def evaluate(
        self, models: Iterable[str], languages: Sequence[str], split: str = "test", name: str = ""
    ) -> Sections:
        """`name` is that of the data set, and ends those of the evaluations unless it is `test`."""
        name, files = name or split, self.captions[split]
        references = {
            f"{name}-{x}": {"dataset": name, "lang": x} | self._reading(split, files[x], files[x])
            for x in languages
        }
        return evaluations(models, references, "" if name == "test" else f"-{name}")

    def pairs(self, split: str, languages: Sequence[str]) -> Entry:
        files = {lang: self.captions[split][lang] for lang in languages}
        names = [name for names in files.values() for name in names]
        return {"dataset": split, "languages": list(languages)} | self._reading(split, names, files)

    def _reading(self, split: str, names: list[str], files: Any) -> Entry:
        """One file where that will do: DVC hashes all of a folder that a stage depends on."""
        if self.by_line:
            return {"path": ".", "files": files, "ids": self.splits[split]["ids"]}
        return {"path": names[0]} if len(set(names)) == 1 else {"path": ".", "files": files}
