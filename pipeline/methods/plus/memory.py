"""The memory: what `plus` keeps of its training text, in its model folder."""

import json
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from ... import storage
from .bank import Bank


@dataclass(frozen=True, eq=False)
class Memory:
    bank: Bank  # a sentence that the corpus repeats is repeated
    sentences: dict[str, list[str]]  # by language, one for each row; blank where there is none
    words: dict[str, list[str]]  # by language, the commonest
    word_vectors: dict[str, Tensor]  # [words, d]: what each adds to the feature of a sentence
    contrast: float  # how far the nearest sentences stand out, for a typical sentence

    @cached_property
    def written(self) -> dict[str, Tensor]:
        """By language, [rows]: whether each has a sentence."""
        return {lang: torch.tensor([*map(bool, texts)]) for lang, texts in self.sentences.items()}


def contrast(similarities: Tensor) -> Tensor:
    """For each row of [queries, sentences]: the mean of the five highest, less the mean of all."""
    nearest = similarities.topk(min(5, similarities.shape[1])).values
    return nearest.mean(dim=1) - similarities.mean(dim=1)


def save_memory(memory: Memory, folder: Path) -> None:
    tensors = {f"words.{lang}": vectors for lang, vectors in memory.word_vectors.items()}
    text = {"sentences": memory.sentences, "words": memory.words}
    if memory.bank.basis is not None:  # so large that the text is worth compressing too
        packed = zlib.compress(json.dumps(text.pop("sentences"), ensure_ascii=False).encode())
        tensors["sentences"] = torch.frombuffer(bytearray(packed), dtype=torch.uint8)
    version = 2 if memory.bank.bias is None else 3  # an older release would overlook the bias
    storage.save(
        folder / "memory.json", "memory", version=version, contrast=memory.contrast, **text
    )
    (folder / "memory.safetensors").write_bytes(save(tensors | memory.bank.pack()))


def load_memory(folder: Path) -> Memory:
    content = storage.load(folder / "memory.json", "memory")
    tensors = load_file(folder / "memory.safetensors")
    if "sentences" in tensors:
        content["sentences"] = json.loads(zlib.decompress(tensors["sentences"].numpy().data))
    bank, sentences, words = Bank.unpack(tensors), content["sentences"], content["words"]
    vectors = {lang: tensors[f"words.{lang}"] for lang in sentences}
    for lang, texts in sentences.items():
        if (len(texts), len(words[lang])) != (len(bank), len(vectors[lang])):
            raise RuntimeError("memory.json and memory.safetensors are of different models")
    return Memory(bank, sentences, words, vectors, content["contrast"])
