"""Visual concepts (Section 2.3): the commonest noun phrases, or verbs, of the source sentences."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from ..errors import UserError
from ..languages import primary


def everyday_nouns() -> list[str]:
    """The first name of each category of LVIS (Gupta, Dollár and Girshick, 2019; CC BY 4.0)."""
    return Path(__file__).with_name("everyday_nouns.txt").read_text("utf-8").splitlines()


def extract_concepts(
    sentences: Sequence[str], lang: str, count: int, parser: str, kind: str = "noun"
) -> list[str]:
    """Lower-cased, commonest first. A noun phrase keeps its determiner, a verb its inflection."""
    if count == 0 or kind == "everyday":
        return everyday_nouns()[:count]
    from .spacy_model import load_spacy

    nlp = load_spacy(parser)
    if nlp.lang != primary(lang):
        raise UserError(
            f"The parser {parser} reads {nlp.lang}, but the corpus's source is {lang}. Name a "
            f"spaCy model for {lang}, or set the concepts' count and the method's prompts to 0."
        )
    nouns, verbs = (part in kind.split("+") for part in ("noun", "verb"))
    if nouns and nlp.vocab.get_noun_chunks is None:
        raise UserError(f"spaCy finds no noun phrases in {lang}: set the concepts' count to 0.")
    repeats = Counter(sentences)
    parsed = tqdm(nlp.pipe(repeats), "concepts", total=len(repeats), unit=" sentences", delay=1)
    counts: Counter[str] = Counter()
    for document, times in zip(parsed, repeats.values(), strict=True):
        found = list(document.noun_chunks) if nouns else []
        found += [token for token in document if verbs and token.pos_ == "VERB"]
        for concept in found:
            counts[concept.text.lower()] += times
    return sorted(counts, key=lambda concept: (-counts[concept], concept))[:count]
