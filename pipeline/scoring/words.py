"""Sentences to the lower-cased words, without punctuation, that the metrics compare."""

import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pycocoevalcap.tokenizer import ptbtokenizer
from tqdm import tqdm

from ..errors import UserError
from ..languages import primary
from ..text.words import plain_words

# In the user's locale, METEOR cannot read its own decimal points, and Turkish lowers I to ı.
JAVA = ["java", "-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]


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
    if tokenizer_name(lang) == "ptb":
        return _penn_treebank(lines)
    return plain_words(tqdm(lines, "words", unit=" sentences", delay=1, leave=False), lang)


def _penn_treebank(lines: list[str]) -> list[str]:
    # pycocoevalcap's jar and options, through a pipe: its wrapper writes into site-packages.
    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    command = [*JAVA, "-Xmx256m", "-cp", str(jar), "edu.stanford.nlp.process.PTBTokenizer"]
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
