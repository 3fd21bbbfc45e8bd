"""The runners-up that are worth showing: those that say something else."""

from collections.abc import Sequence

from ..text.words import plain_words

SAME = 0.75  # the share of two captions' words that they have in common, from which they are alike


def different(best: str, others: Sequence[str], count: int, lang: str) -> list[str]:
    """Up to `count` of `others`, in their order: each is unlike `best` and those before it."""
    if not count:
        return []
    shown, *rest = ([_stems(words)] for words in plain_words([best, *others], lang))
    found: list[str] = []
    for caption, (stems,) in zip(others, rest, strict=True):
        if len(found) < count and not any(_alike(stems, earlier) for earlier in shown):
            found.append(caption)
            shown.append(stems)
    return found


def _stems(words: str) -> set[str]:
    """So that `T-shirt` and `Tshirts`, or `runs` and `running`, are mostly one word."""
    stems = {word.replace("-", "").removesuffix("s")[:5] for word in words.split()}
    return stems - {"", "'"}


def _alike(ours: set[str], theirs: set[str]) -> bool:
    return len(ours & theirs) >= SAME * len(ours | theirs)
