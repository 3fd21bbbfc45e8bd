"""BERT's word pieces, cut down to those that the corpus uses.

BERT's tokenizers do not round-trip: they lose case, accents and spacing, and unknown characters.
So the tokenizer only says where to cut. A piece is the sentence's own text between two cuts, with
the space before it, and a caption is its pieces joined.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from tokenizers import Tokenizer

from .. import storage
from ..errors import UserError
from ..hub import hub_errors, hub_file
from ..languages import CJK, tidy

END = 0  # ends a caption, and also starts one


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer
    pieces: list[str]  # by token id
    languages: dict[str, list[int]]  # the ids that each language uses, ascending from END

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {piece: index for index, piece in enumerate(self.pieces)}

    def encode(self, sentences: Sequence[str], lang: str) -> list[list[int]]:
        """For the sentences that the vocabulary was built from."""
        return [[self._ids[p] for p in pieces] for pieces in _cut(self.tokenizer, sentences, lang)]

    def decode(self, ids: Iterable[int], lang: str) -> str:
        return tidy("".join(self.pieces[index] for index in ids), lang)

    def save(self, path: Path) -> None:
        storage.save(
            path,
            "vocabulary",
            pieces=self.pieces,
            languages=self.languages,
            tokenizer=self.tokenizer.to_str(),
        )

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        content = storage.load(path, "vocabulary")
        return cls(
            Tokenizer.from_str(content["tokenizer"]), content["pieces"], content["languages"]
        )


def build_vocabulary(
    name: str, targets: Mapping[str, Sequence[str]], languages: Sequence[str]
) -> Vocabulary:
    """`name` is the hub name or folder of a model with a tokenizer.json."""
    if missing := [lang for lang in languages if lang not in targets]:
        raise UserError(
            f"The model's languages include {', '.join(missing)}, but its corpus has only: "
            f"{', '.join(targets)}."
        )
    with hub_errors(name):
        tokenizer = Tokenizer.from_buffer(hub_file(name, "tokenizer.json").read_bytes())
    tokenizer.no_truncation()
    tokenizer.no_padding()
    used = {
        lang: {piece for pieces in _cut(tokenizer, targets[lang], lang) for piece in pieces}
        for lang in languages
    }
    pieces = ["", *sorted(set().union(*used.values()))]
    ids = {
        lang: [END, *(index for index, piece in enumerate(pieces) if piece in own)]
        for lang, own in used.items()
    }
    return Vocabulary(tokenizer, pieces, ids)


def _cut(tokenizer: Tokenizer, sentences: Sequence[str], lang: str) -> Iterable[list[str]]:
    for sentence in sentences:
        text = tidy(sentence, lang)
        if text and not CJK.match(text):
            text = f" {text}"  # so that a first word is the same piece as anywhere else
        offsets = tokenizer.encode(text, add_special_tokens=False).offsets
        cuts = {start - (text[start - 1] == " ") for start, _ in offsets if start > 0}
        yield [text[start:end] for start, end in pairwise(sorted(cuts | {0, len(text)}))]
