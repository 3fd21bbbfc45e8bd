"""What `plus` keeps of its training text, in its model folder."""

from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load_file, save
from torch import Tensor

from .. import storage


@dataclass(frozen=True, eq=False)
class Memory:
    features: Tensor  # [sentences, d], float16. A sentence that the corpus repeats is repeated
    sentences: dict[str, list[str]]  # by language, one for each row; blank where there is none
    words: dict[str, list[str]]  # by language, the commonest
    word_vectors: dict[str, Tensor]  # [words, d]: what each adds to the feature of a sentence
    contrast: float  # how far the nearest sentences stand out, for a typical sentence


def contrast(similarities: Tensor) -> Tensor:
    """For each row of [queries, sentences]: the mean of the five highest, less the mean of all."""
    nearest = similarities.topk(min(5, similarities.shape[1])).values
    return nearest.mean(dim=1) - similarities.mean(dim=1)


def save_memory(memory: Memory, folder: Path) -> None:
    text = {"sentences": memory.sentences, "words": memory.words}
    storage.save(folder / "memory.json", "memory", contrast=memory.contrast, **text)
    tensors = {f"words.{lang}": vectors for lang, vectors in memory.word_vectors.items()}
    (folder / "memory.safetensors").write_bytes(save(tensors | {"features": memory.features}))


def load_memory(folder: Path) -> Memory:
    content = storage.load(folder / "memory.json", "memory")
    tensors = load_file(folder / "memory.safetensors")
    features, sentences, words = tensors["features"], content["sentences"], content["words"]
    vectors = {lang: tensors[f"words.{lang}"] for lang in sentences}
    for lang, own in sentences.items():
        if (len(own), len(words[lang])) != (len(features), len(vectors[lang])):
            raise RuntimeError("memory.json and memory.safetensors are of different models")
    return Memory(features, sentences, words, vectors, content["contrast"])
