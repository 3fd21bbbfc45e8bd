"""Sentences to the lower-cased words, without punctuation, that the metrics compare."""

import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from pycocoevalcap.tokenizer import ptbtokenizer
from tqdm import tqdm

from ..errors import UserError, some_of
from ..languages import primary
from ..reading.rows import ItemId
from ..text.words import plain_words

Predictions = Mapping[ItemId, str]
References = Mapping[ItemId, Sequence[str]]  # with an entry for each prediction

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


def tokenize(
    predictions: Predictions, references: References, lang: str
) -> tuple[list[list[str]], list[str]]:
    """Each prediction's references, and each prediction, as words joined by single spaces."""
    sentences = [*(x for item in predictions for x in references[item]), *predictions.values()]
    # The Java tools work by lines, so a line break of any kind would shift all that follows.
    lines = [" ".join(sentence.split()) for sentence in sentences]
    if tokenizer_name(lang) == "ptb":
        words = iter(_penn_treebank(lines))
    else:
        words = iter(plain_words(tqdm(lines, "words", delay=1, leave=False), lang))
    truth = {item: [*filter(None, islice(words, len(references[item])))] for item in predictions}
    if wordless := [item for item, texts in truth.items() if not texts]:
        raise UserError(f"The references of these items hold no words: {some_of(wordless)}.")
    return [*truth.values()], [*words]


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
