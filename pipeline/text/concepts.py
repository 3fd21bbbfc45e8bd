"""Visual concepts (Section 2.3): the commonest noun phrases of the source sentences."""

from collections import Counter
from collections.abc import Sequence

from tqdm import tqdm

from ..errors import UserError
from ..languages import primary


def extract_concepts(sentences: Sequence[str], lang: str, count: int, parser: str) -> list[str]:
    """Lower-cased noun chunks with their determiners, commonest first."""
    if count == 0:
        return []
    from .spacy_model import load_spacy

    nlp = load_spacy(parser)
    if nlp.lang != primary(lang):
        raise UserError(
            f"The parser {parser} reads {nlp.lang}, but the corpus's source is {lang}. Name a "
            f"spaCy model for {lang}, or set the concepts' count and the method's prompts to 0."
        )
    if nlp.vocab.get_noun_chunks is None:
        raise UserError(f"spaCy finds no noun phrases in {lang}: set the concepts' count to 0.")
    repeats = Counter(sentences)
    parsed = tqdm(nlp.pipe(repeats), "concepts", total=len(repeats), unit=" sentences", delay=1)
    counts: Counter[str] = Counter()
    for document, times in zip(parsed, repeats.values(), strict=True):
        for chunk in document.noun_chunks:
            counts[chunk.text.lower()] += times
    return sorted(counts, key=lambda concept: (-counts[concept], concept))[:count]
