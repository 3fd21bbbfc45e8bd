"""The pieces that a model writes: BERT's, learnt ones or whole words, as far as its text uses them.

BERT's tokenizers do not round-trip: they lose case, accents and spacing, and unknown characters.
So a tokenizer only says where to cut. A piece is the sentence's own text between two cuts, with
the space before it, and a caption is its pieces joined.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import regex
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

from .. import storage
from ..errors import UserError, warn
from ..hub import hub_errors, hub_file
from ..languages import CJK, primary, tidy
from .facts import Cells, Facts, Usage, learn_facts
from .segment import SLOT, UNSPACED, word_starts

END = 0  # ends a caption, and also starts one
WORDS = "words"  # the name of the vocabulary of whole words
LEARNT = "learnt"  # and of the one that byte-pair encoding finds in the text itself
MIN_WORD_COUNT = 5  # a rarer word is spelt out, so that no caption holds an unknown-word mark
MERGES = 4000  # the most that are learnt for each language

Texts = Mapping[str, Sequence[str]]  # by language


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer | None  # None cuts between words
    pieces: list[str]  # by token id
    languages: dict[str, list[int]]  # the ids that each language uses, ascending from END
    facts: Facts = field(default_factory=Facts)  # their slots are among the pieces

    @cached_property
    def _ids(self) -> dict[str, dict[str, int]]:
        return {lang: {self.pieces[i]: i for i in ids} for lang, ids in self.languages.items()}

    @cached_property
    def positions(self) -> dict[str, dict[str, int]]:
        """By language: each of its pieces, in order, with its position among them."""
        return {lang: {p: n for n, p in enumerate(ids)} for lang, ids in self._ids.items()}

    def spell(self, phrase: str, lang: str) -> tuple[str, tuple[int, ...]]:
        """Any phrase as it joins a caption, and its `positions`. What no piece has is left out."""
        known, (parts,) = self.positions[lang], self._cut([phrase], lang)
        if not any(piece.startswith(" ") for piece in known) or regex.match(UNSPACED, phrase):
            parts[0] = parts[0].lstrip()
        tokens = []
        for rest in parts:
            while rest:
                size = next((n for n in range(len(rest), 0, -1) if rest[:n] in known), 0)
                tokens += [known[rest[:size]]] if size else []
                rest = rest[size or 1 :]
        return "".join(parts), tuple(tokens)

    def encode(self, sentences: Sequence[str], lang: str) -> list[list[int]]:
        """For the sentences that the vocabulary was built from."""
        ids = self._ids[lang]
        return [
            [ids[part] for piece in pieces for part in ([piece] if piece in ids else piece)]
            for pieces in self._cut(sentences, lang)
        ]

    def decode(self, ids: Iterable[int], lang: str) -> str:
        return tidy("".join(self.pieces[index] for index in ids), lang)

    def extended(self, texts: Texts) -> "Vocabulary":
        """With the pieces and languages of `texts` added. Those already here keep their numbers."""
        used = {lang: self._used(sentences, lang) for lang, sentences in texts.items()}
        pieces = [*self.pieces, *sorted(set().union(*used.values()) - set(self.pieces))]
        languages = dict(self.languages)
        for lang, wanted in used.items():
            ids = (index for index, piece in enumerate(pieces) if piece in wanted)
            languages[lang] = sorted({END, *self.languages.get(lang, ()), *ids})
        return replace(self, pieces=pieces, languages=languages)

    def save(self, path: Path) -> None:
        storage.save(
            path,
            "vocabulary",
            pieces=self.pieces,
            languages=self.languages,
            tokenizer=self.tokenizer and self.tokenizer.to_str(),
            facts=asdict(self.facts),
        )

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        content = storage.load(path, "vocabulary")
        tokenizer = content["tokenizer"] and Tokenizer.from_str(content["tokenizer"])
        facts = content.get("facts", {"usage": {}})  # version 1 has none
        facts["usage"] = {lang: Usage(**usage) for lang, usage in facts["usage"].items()}
        return cls(tokenizer, content["pieces"], content["languages"], Facts(**facts))

    def _used(self, sentences: Sequence[str], lang: str) -> set[str]:
        counts = Counter(chain.from_iterable(self._cut(sentences, lang)))
        least = 1 if self.tokenizer else MIN_WORD_COUNT
        return {part for piece, n in counts.items() for part in ([piece] if n >= least else piece)}

    def _cut(self, sentences: Sequence[str], lang: str) -> Iterable[list[str]]:
        for sentence in sentences:
            text = tidy(sentence, lang)
            if text and not CJK.match(text):
                text = f" {text}"  # so that a first word is the same piece as anywhere else
            if self.tokenizer:
                starts = [
                    start + offset
                    for start, part in _stretches(text, lang)
                    for offset, _ in self.tokenizer.encode(part, add_special_tokens=False).offsets
                ]
            else:
                starts = word_starts(text, lang)
            for slot in SLOT.finditer(text):  # a piece of its own, whatever the tokenizer does
                starts += [slot.start(), slot.end() + text.startswith(" ", slot.end())]
            cuts = {start - (text[start - 1] == " ") for start in starts if start > 0}
            yield [text[start:end] for start, end in pairwise(sorted(cuts | {0, len(text)}))]


def build_vocabulary(
    name: str, targets: Texts, languages: Sequence[str], cells: Cells | None = None
) -> Vocabulary:
    """`name` is `words`, `learnt`, or the hub name or folder of a model with a tokenizer.json.

    `cells` are the values of the corpus's facts.
    """
    if missing := [lang for lang in languages if lang not in targets]:
        raise UserError(
            f"The model's languages include {', '.join(missing)}, but its corpus has only: "
            f"{', '.join(targets)}."
        )
    facts = learn_facts({lang: targets[lang] for lang in languages}, cells or {})
    texts = {lang: facts.templates(targets[lang], lang, cells) for lang in languages}
    tokenizer = None
    if name != WORDS:
        tokenizer = _learn_tokenizer(texts) if name == LEARNT else _load_tokenizer(name)
        _check_scripts(name, tokenizer, texts)
    return Vocabulary(tokenizer, [""], {}, facts).extended(texts)


def _check_scripts(name: str, tokenizer: Tokenizer, texts: Texts) -> None:
    """Nothing is lost where a tokenizer knows no pieces, but each such word becomes one token."""
    unknown = getattr(tokenizer.model, "unk_token", "")
    for lang, sentences in texts.items():
        sample = [SLOT.sub(" ", text) for text in [*filter(None, sentences)][:1000]]
        tokens = [t for cut in tokenizer.encode_batch(sample, False, False) for t in cut.tokens]
        if (share := tokens.count(unknown) / max(len(tokens), 1)) > 0.05:
            warn(
                f"The vocabulary {name} lacks {share:.0%} of the {lang} text's words or "
                f"characters. Set the model's vocabulary to `{LEARNT}`, which fits any script."
            )


def _stretches(text: str, lang: str) -> list[tuple[int, str]]:
    """Chinese word by word, and any other text whole, each part with its position."""
    starts = word_starts(text, lang) if primary(lang) == "zh" else [0]
    return [(start, text[start:end]) for start, end in pairwise([*starts, len(text)])]


def _learn_tokenizer(texts: Texts) -> Tokenizer:
    """Merges stay within a word: pieces that are whole phrases make captions short and copied.

    In Japanese a change of script stands in for a word's end, and in Thai only a space or a mark.
    """
    parts = [
        part
        for lang, lines in texts.items()
        for text in lines
        for _, part in _stretches(SLOT.sub(" ", tidy(text, lang)), lang)
    ]
    tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
    kana = pre_tokenizers.Split(Regex(r"\p{Hiragana}+|[\p{Katakana}\x{30FC}]+"), "isolated")
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.BertPreTokenizer(), kana])
    trainer = trainers.BpeTrainer(
        vocab_size=len(set().union(*parts)) + MERGES * len(texts),
        min_frequency=3,
        special_tokens=["[UNK]"],
        show_progress=False,
    )
    tokenizer.train_from_iterator(parts, trainer)
    return tokenizer


def _load_tokenizer(name: str) -> Tokenizer:
    with hub_errors(name):
        tokenizer = Tokenizer.from_buffer(hub_file(name, "tokenizer.json").read_bytes())
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
