"""Language codes, and how each language spaces its sentences."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import langcodes
import regex

from .errors import UserError

# Han and kana, with their punctuation and the full-width forms.
_CJK = r"\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
CJK = re.compile(f"[{_CJK}]")
_SPACE_BESIDE_CJK = re.compile(f"(?<=[{_CJK}]) | (?=[{_CJK}])")
_ARABIC_MARKS = regex.compile("[\u064b-\u0652\u0640]")  # short vowels, and the stretching stroke
_NO_LETTERS = regex.compile(r"\W+")
_SAME_LANGUAGE = 9  # langcodes' distance between two variants of one language is at most this
_WITHOUT_TWO_LETTERS = ("ceb", "ckb", "fil", "haw", "yue")
# Languages in Latin letters, which `fits_script` cannot tell from English.
_LITTLE_WORDS = {
    "en": "a an the of in on with and is are to at for",
    "de": "ein eine einem einer einen der die das und mit auf im in von",
    "es": "un una el la los las de del en con y que",
    "fr": "un une le la les des de du et dans sur avec en",
    "id": "yang dan di dengan seorang sebuah seekor sedang untuk",
    "it": "un una il la di con che e su in sul della",
    "nl": "een de het van en met op in die",
    "pl": "w na z i się do przez po",
    "pt": "um uma o a os de do da em com e na no",
    "tr": "bir ve ile bu için üzerinde",
    "vi": "một và đang trên người của với trong",
}


def is_language(code: str) -> bool:
    return langcodes.tag_is_valid(code)


def language(code: str) -> str:
    """The standard spelling of a BCP 47 code: `ZH`, `zho` and `Chinese` are all `zh`."""
    if is_language(code):
        return langcodes.standardize_tag(code)
    if found := find_language(code):
        return found
    raise UserError(f"Unknown language {code!r}. Use a code such as en, zh, de, fr or ja.")


@lru_cache(maxsize=4096)
def find_language(word: str) -> str | None:
    """The language that a word in a header or a file's name stands for: `de`, `deu` or `German`.

    Most words of three letters are the code of some language, so only widely written ones count.
    """
    word = word.strip()
    if re.fullmatch(r"[A-Za-z]{2,3}([_-][A-Za-z\d]{2,4}){0,2}", word) and is_language(word):
        code = langcodes.standardize_tag(word)
    elif not (code := _named_language(word)):
        return None
    code = re.sub(r"^cmn\b", "zh", code)  # Mandarin
    return code if len(primary(code)) == 2 or primary(code) in _WITHOUT_TWO_LETTERS else None


def _named_language(name: str) -> str:
    """By its name in English or in itself, or in a few other languages of spreadsheets."""
    if not 1 < len(name) < 40 or name.count(" ") > 2:
        return ""
    try:
        found = langcodes.find(name)
    except LookupError:
        return ""
    # `find` also takes a part of a name, and a name in any of hundreds of languages.
    speakers = ("en", found, "de", "es", "fr", "it", "ja", "nl", "pt", "ru", "zh")
    known = {letters(found.display_name(speaker)) for speaker in speakers}
    known |= {letters(found.language_name("en")), "simplifiedchinese", "traditionalchinese"}
    return langcodes.standardize_tag(found) if letters(name) in known else ""


def short_codes(words: Iterable[str]) -> dict[str, str]:
    """The language of each word that names one, without its region unless two differ in that."""
    codes = {word: code for word in dict.fromkeys(words) if (code := find_language(word))}
    kinds = Counter(map(primary, set(codes.values())))
    return {
        word: code if kinds[primary(code)] > 1 else primary(code) for word, code in codes.items()
    }


def closest_language(lang: str, found: Sequence[str]) -> str | None:
    """`lang` itself, or else the only one of `found` that differs from it just in its region."""
    close = [other for other in found if primary(other) == primary(lang)]
    return lang if lang in found else close[0] if len(close) == 1 else None


def closest_code(lang: str, codes: Iterable[str]) -> str | None:
    """`lang` among a pretrained model's own codes, such as NLLB's `deu_Latn` or Marian's `cmn`."""
    if not is_language(lang):
        return None
    # Korean's usual script has the name Kore, and NLLB calls it Hang.
    tags = {code.replace("_Hang", "_Kore"): code for code in codes}
    # Of equally close ones the first is taken, and `cmn_Hans` says more than `cmn`.
    valid = sorted(filter(is_language, tags), key=lambda tag: (-len(tag), tag))
    return tags.get(langcodes.closest_match(lang, valid, _SAME_LANGUAGE)[0])


def primary(lang: str) -> str:
    """The language without its region or script: `zh` for `zh-TW`."""
    return lang.split("-")[0]


def fits_script(sentences: Sequence[str], lang: str) -> bool:
    """English is the default, and tools for it turn other scripts into plausible nonsense."""
    letters = [char for sentence in sentences[:1000] for char in sentence if char.isalpha()]
    return primary(lang) != "en" or 2 * sum(map(str.isascii, letters)) >= len(letters)


def require_script(sentences: Sequence[str], lang: str, path: Path) -> None:
    if not fits_script(sentences, lang):
        raise UserError(f"{path} is not English. Name its language, with --lang or in params.yaml.")


def tidy(sentence: str, lang: str) -> str:
    """Undo the spacing of pre-tokenized text, as in `a man 's dog .` or segmented Chinese."""
    lang = primary(lang)
    sentence = " ".join(sentence.split())
    if lang in ("zh", "ja"):
        sentence = _SPACE_BESIDE_CJK.sub("", sentence)
    if lang == "en":
        sentence = re.sub(r" (?=(?:'(?:s|re|ve|ll|d|m)|n't)\b)", "", sentence)
    sentence = re.sub(r'"([^"]*)"', lambda quoted: f'"{quoted[1].strip()}"', sentence)
    marks = ".,)" if lang == "fr" else ".,);:!?"  # French keeps a space before the others
    return re.sub(rf"(?<=\() | (?=[{marks}](?!\w))", "", sentence)


def lower(text: str, lang: str) -> str:
    """Lower case as the language has it, without the marks that its writers mostly leave out."""
    if primary(lang) in ("tr", "az"):
        text = text.replace("I", "ı")
    elif primary(lang) == "ar":
        text = _ARABIC_MARKS.sub("", text)
    return text.replace("İ", "i").lower()  # `lower` would keep its dot as a second character


def letters(sentence: str) -> str:
    """What is left of a sentence without its case, spaces and punctuation."""
    return _NO_LETTERS.sub("", sentence.lower())


def other_language(sentences: Sequence[str], lang: str) -> str | None:
    """The language that the little words point to, where that is clearly not `lang`."""
    words = Counter(re.findall(r"\w+", " ".join(sentences[:1000]).lower()))
    counts = {code: sum(map(words.__getitem__, few.split())) for code, few in _LITTLE_WORDS.items()}
    best, stated = max(counts, key=counts.__getitem__), counts.get(primary(lang))
    clear = stated is not None and counts[best] > max(2 * stated, words.total() / 10)
    return best if clear else None
