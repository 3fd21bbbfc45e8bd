"""Sentences to the lower-cased words, without punctuation, that the metrics compare."""

import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import regex
from pycocoevalcap.tokenizer import ptbtokenizer

from ..errors import UserError
from ..languages import primary, tidy
from ..text.segment import WORD, cut_chinese

# As near to the Penn Treebank's rules as one expression gets: `man 's`, `do n't`, `3.5`.
_ENGLISH_WORD = regex.compile(
    r"\w+?(?=n't\b)|n't\b|(?<=[\w ])'(?:s|re|ve|ll|d|m)\b|\d+(?:[.,:]\d+)+|\w+(?:[-/]\w+)*|[&$%#]"
)


@cache
def has_java() -> bool:
    try:  # macOS has a `java` on PATH even without Java, so run it
        return subprocess.run(["java", "-version"], capture_output=True).returncode == 0
    except OSError:
        return False


def tokenizer_name(lang: str) -> str:
    if primary(lang) == "zh":
        return "jieba"
    return "ptb" if primary(lang) == "en" and has_java() else "regex"


def to_words(sentences: Sequence[str], lang: str) -> list[str]:
    """Each sentence as its words, joined by single spaces."""
    # The Java tools work by lines, so a line break of any kind would shift all that follows.
    lines = [" ".join(sentence.split()) for sentence in sentences]
    return _penn_treebank(lines) if tokenizer_name(lang) == "ptb" else plain_words(lines, lang)


def plain_words(lines: Sequence[str], lang: str) -> list[str]:
    """As `to_words`, but never with Java, so the same on every machine."""
    if primary(lang) == "zh":
        cut = (cut_chinese(tidy(line, "zh").lower()) for line in lines)
        return [" ".join(word for word in words if regex.search(r"\w", word)) for words in cut]
    word = _ENGLISH_WORD if primary(lang) == "en" else WORD
    return [" ".join(word.findall(line.lower().replace("\u2019", "'"))) for line in lines]


def _penn_treebank(lines: list[str]) -> list[str]:
    # pycocoevalcap's jar and options, through a pipe: its wrapper writes into site-packages.
    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    command = ["java", "-cp", str(jar), "edu.stanford.nlp.process.PTBTokenizer"]
    command += ["-preserveLines", "-lowerCase", "-encoding", "utf-8"]
    done = subprocess.run(
        command, input="\n".join(lines) + "\n", capture_output=True, encoding="utf-8"
    )
    output = done.stdout.split("\n")[:-1]
    if done.returncode or len(output) != len(lines):
        raise UserError(f"Java could not run the PTB tokenizer: {done.stderr.strip()}")
    return [
        " ".join(word for word in line.split(" ") if word and word not in ptbtokenizer.PUNCTUATIONS)
        for line in output
    ]
