"""Count a corpus's words and sentence lengths for the report. A large one is sampled."""

from collections import Counter

from .. import layout, storage
from ..params import Params
from ..sampling import spread
from ..text.words import plain_words

WORDS = 30


def main(params: Params, name: str) -> None:
    languages = {}
    for lang, texts in storage.load(layout.targets(name), "targets")["sentences"].items():
        written = [*filter(None, texts)]
        sentences = [line.split() for line in plain_words(spread(written), lang)]
        languages[lang] = {
            "sentences": len(written),
            "counted": len(sentences),
            "words": Counter(word for words in sentences for word in words).most_common(WORDS),
            "lengths": sorted(Counter(map(len, sentences)).items()),
        }
    storage.save(layout.exhibit("wording", name), "wording", languages=languages)
