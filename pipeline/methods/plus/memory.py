"""The memory: what `plus` keeps of its training text, in its model folder."""

import json
import zlib
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from ... import storage
from ...encoding.index import BLOCK
from ...text.row import Columns
from ..interface import Precedents
from .bank import Bank
from .confidence import Calibration
from .values import Values
from .wording import Wording


@dataclass(frozen=True, eq=False)
class Memory:
    bank: Bank  # a sentence that the corpus repeats is repeated
    sentences: dict[str, list[str]]  # by language, one for each row; blank where there is none
    words: dict[str, list[str]]  # by language, the commonest
    word_vectors: dict[str, Tensor]  # [words, d]: what each adds to the feature of a sentence
    calibration: Calibration  # of the confidence
    values: Values | None = None  # of the facts. The sentences then have slots in their place
    pairs: dict[str, Precedents] = field(default_factory=dict)  # by language
    nouns: list[str] = field(default_factory=list)  # everyday ones, as rivals to the sentences
    noun_features: Tensor = field(default_factory=lambda: torch.zeros(0))  # [nouns, d]
    columns: Columns = field(default_factory=Columns)
    _wordings: dict[str, Wording] = field(default_factory=dict, init=False)

    def wording(self, lang: str) -> Wording:
        if lang not in self._wordings:  # it reads all the sentences
            parts = self.sentences[lang], self.words[lang], self.word_vectors[lang]
            self._wordings[lang] = Wording(lang, *parts)
        return self._wordings[lang]

    @cached_property
    def centre(self) -> Tensor:
        """[d]: the mean feature, to which a sentence's word vectors add."""
        rows = torch.linspace(0, len(self.bank) - 1, min(BLOCK, len(self.bank))).long().tolist()
        return self.bank.vectors(rows).mean(dim=0)

    @cached_property
    def written(self) -> dict[str, Tensor]:
        """By language, [rows]: whether each has a sentence."""
        return {lang: torch.tensor([*map(bool, texts)]) for lang, texts in self.sentences.items()}


def save_memory(memory: Memory, folder: Path) -> None:
    tensors = {f"words.{lang}": vectors for lang, vectors in memory.word_vectors.items()}
    text: dict[str, Any] = {"sentences": memory.sentences, "words": memory.words}
    text["nouns"], tensors["nouns"] = memory.nouns, memory.noun_features.half()
    if memory.bank.basis is not None:  # so large that the text is worth compressing too
        packed = zlib.compress(json.dumps(text.pop("sentences"), ensure_ascii=False).encode())
        tensors["sentences"] = torch.frombuffer(bytearray(packed), dtype=torch.uint8)
    if values := memory.values:
        text["values"] = {key: x for key, x in vars(values).items() if isinstance(x, list | float)}
        tensors |= {"values.rows": values.rows, "values.vectors": values.vectors}
    for lang, pairs in memory.pairs.items():
        text.setdefault("pairs", {})[lang] = pairs.captions
        text.setdefault("pair_rows", {})[lang] = pairs.rows
        tensors[f"pairs.{lang}"] = pairs.pictures.half()
    text["columns"] = {own.name: getattr(memory.columns, own.name) for own in fields(Columns)}
    storage.save(folder / "memory.json", "memory", calibration=asdict(memory.calibration), **text)
    (folder / "memory.safetensors").write_bytes(save(tensors | memory.bank.pack()))


def load_memory(folder: Path) -> Memory:
    content = _migrated(storage.load(folder / "memory.json", "memory"))
    tensors = load_file(folder / "memory.safetensors")
    if "sentences" in tensors:
        content["sentences"] = json.loads(zlib.decompress(tensors["sentences"].numpy().data))
    bank, sentences, words = Bank.unpack(tensors), content["sentences"], content["words"]
    vectors = {lang: tensors[f"words.{lang}"] for lang in sentences}
    for lang, texts in sentences.items():
        if (len(texts), len(words[lang])) != (len(bank), len(vectors[lang])):
            raise RuntimeError("memory.json and memory.safetensors are of different models")
    values = content.get("values") and Values(
        **content["values"], rows=tensors["values.rows"], vectors=tensors["values.vectors"]
    )
    rows = content.get("pair_rows", {})
    pairs = {
        lang: Precedents(tensors[f"pairs.{lang}"].float(), captions, rows.get(lang, ()))
        for lang, captions in content.get("pairs", {}).items()
    }
    calibration = Calibration(**content["calibration"])
    columns = Columns(**content.get("columns", {}))
    nouns = content.get("nouns", []), tensors.get("nouns", torch.zeros(0)).float()
    return Memory(bank, sentences, words, vectors, calibration, values, pairs, *nouns, columns)


def _migrated(content: dict[str, Any]) -> dict[str, Any]:
    """Before version 4, a memory might have only the contrast of a typical sentence."""
    if "calibration" not in content:
        typical = max(content["contrast"], 1e-3)
        content["calibration"] = asdict(Calibration("contrast", 0.37 * typical, 0.03 * typical))
    return content
