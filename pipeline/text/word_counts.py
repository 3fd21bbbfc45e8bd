"""A corpus's commonest nouns, verbs and adjectives (Table 2 of the Flickr8k-CN paper).

Every occurrence of a word is counted, and the word is listed under its most frequent class.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from tqdm import tqdm

from ..errors import UserError
from ..languages import primary, tidy
from .segment import WORD, cut_chinese

CLASSES = ("nouns", "verbs", "adjectives")
_SPACY = {"NOUN": "nouns", "VERB": "verbs", "ADJ": "adjectives"}
_JIEBA = {"n": "nouns", "s": "nouns", "v": "verbs", "a": "adjectives"}  # by a tag's first letter
_COLOUR = re.compile("[黑白红黄蓝绿灰棕粉紫橙褐金银]色")  # nouns to jieba, adjectives to spaCy
SIGHTINGS = 20  # of a word, tagged before its class is settled


def commonest_words(
    sentences: Sequence[str], lang: str, top: int, parser: str | None = None
) -> dict[str, dict[str, int]]:
    """For each class, its `top` words and their counts. `parser` is a spaCy model."""
    if primary(lang) == "zh":
        counts = Counter(word for text in sentences for word in cut_chinese(tidy(text, lang)))
        classes = {word: _chinese_class(word) for word in counts}
    else:
        counts = Counter(word for text in sentences for word in WORD.findall(text.lower()))
        classes = _tagged_classes(sentences, lang, parser)
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    return {
        name: {word: counts[word] for word in [w for w in ranked if classes.get(w) == name][:top]}
        for name in CLASSES
    }


def _chinese_class(word: str) -> str:
    from jieba import posseg

    tag = posseg.dt.word_tag_tab.get(word, "x")
    return "adjectives" if _COLOUR.fullmatch(word) else _JIEBA.get(tag[0], "")


def _tagged_classes(sentences: Sequence[str], lang: str, parser: str | None) -> dict[str, str]:
    from .spacy_model import load_spacy

    code = primary(lang)
    nlp = load_spacy(parser or f"{code}_core_{'web' if code == 'en' else 'news'}_sm")
    if nlp.lang != code:
        raise UserError(f"The parser {parser} reads {nlp.lang}, but the text is in {lang}.")
    seen: Counter[str] = Counter()
    chosen = []
    for sentence in sentences:
        words = WORD.findall(sentence.lower())
        if any(seen[word] < SIGHTINGS for word in words):
            seen.update(words)
            chosen.append(sentence)
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    tagged = nlp.pipe(chosen, disable=["parser"])
    for document in tqdm(tagged, "words", len(chosen), unit=" sentences", delay=2):
        for token in document:
            votes[token.lower_][token.pos_] += 1
    return {word: _SPACY.get(tags.most_common(1)[0][0], "") for word, tags in votes.items()}
