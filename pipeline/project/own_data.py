"""The sections of params.yaml for a user's own sentences, and perhaps their own media."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path

from .. import layout
from ..entries import NO_FILE, CorpusParams, TranslationParams
from ..errors import UserError, warn
from ..languages import closest_language, language, other_language, primary
from ..reading.captions import NO_CHOICE, in_language, in_split, read_captions, rows_with_pictures
from ..reading.columns import Choice
from ..reading.corpus import Corpus, in_training, read_corpus
from ..reading.folders import files_by_language
from ..text.facts import learn_facts
from ..text.mentions import find_inflected, key_of
from ..text.segment import SLOTS
from ..translation.translate import check_translator
from .learning import decoding_for, training_for, with_everyday_nouns
from .own_columns import require_lists, row_keys
from .sections import (
    Entry,
    Sections,
    dataset_entry,
    evaluations,
    joined,
    paired_model_entry,
    plus_model,
    translation_entry,
)
from .sizes import SIZES

MULTILINGUAL_BACKBONE = {
    "name": "google/siglip2-base-patch16-224",
    "revision": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
}


@dataclass(frozen=True)
class OwnData:
    corpus: Path
    lang: str | None = None
    media: Path | None = None
    references: Path | None = None
    pairs: Sequence[Path] = ()  # a folder of media, and their captions if those are not the corpus
    translate: tuple[str, str] | None = None  # a language, and the translator's name or folder
    encoding: str = "utf-8"
    split_sentences: bool = False
    split: str | None = None
    corpus_columns: Choice = NO_CHOICE
    references_columns: Choice = NO_CHOICE
    pairs_columns: Choice = NO_CHOICE
    exact: int | None = None  # None embeds every sentence
    predict: Sequence[str] = ()
    keywords: Sequence[str] = ()  # a column, a file of terms, or one of each


def own_data(given: OwnData) -> Sections:
    entry = _corpus_entry(given)
    held_out = _hold_out(given, entry)
    read = read_corpus(CorpusParams(**entry))
    require_lists(read)
    targets, source = read.targets, entry["source"]
    if unstated_facts(read) or len(read.facts) > len(SLOTS):  # only these can be refused
        learn_facts(targets, read.facts)
    if given.exact and given.exact < len(set(targets[source])):
        entry["exact"] = given.exact
    examples = {lang: sum(map(bool, texts)) for lang, texts in targets.items()}
    parts: list[Sections] = [SIZES["small"], {"corpora": {"own": entry}}]
    corpus = "own"
    if given.translate:
        corpus, target = "translated", language(given.translate[0])
        if target in examples:
            raise UserError(f"{given.corpus} already has {target} text.")
        examples[target] = examples[source]
        parts.append(_early_translation(corpus, entry, target, given.translate[1]))
    languages = [source, *(other for other in examples if other != source)]
    parts += [
        plus_model(corpus, languages),
        {"training": training_for(examples[source], len(languages))},
    ]
    parts.append({"decoding": decoding_for(targets[source], source)})
    if primary(source) != "en":
        parts.append({"backbone": MULTILINGUAL_BACKBONE})
    else:
        parts = [with_everyday_nouns(joined(parts))]
    if given.pairs:
        splits = [] if given.pairs[1:] else _learnt_splits(given, entry, read)
        parts.append(_pairs(given, splits, languages))
    if given.media:
        parts.append(_test(given, given.media, held_out, languages))
    sections = joined(parts)
    for pictured in (*sections.get("pairs", {}).values(), *sections.get("references", {}).values()):
        pictured |= {key: entry[key] for key in ("predict", "keywords") if key in entry}
    return sections


def unstated_facts(corpus: Corpus) -> list[str]:
    """Those whose value no sentence holds."""

    def holds(row: int, value: str) -> bool:
        return any(find_inflected(texts[row], key_of(value)) for texts in corpus.targets.values())

    return [
        name for name, cells in corpus.facts.items() if not any(starmap(holds, enumerate(cells)))
    ]


def _hold_out(given: OwnData, corpus: Entry) -> list[str]:
    """No row is both learnt and scored. Returns the splits to score, if the file has such."""
    if not (given.media and given.references and _is_corpus(given, given.references)):
        return []
    path, choice = given.corpus, _columns_of(given, given.corpus, given.references_columns)
    rows = read_captions(path, given.encoding, choice).rows
    learnt = in_split(rows, given.split, path) if given.split else in_training(rows)
    pictured = rows_with_pictures(path, given.encoding, choice, given.media)
    held_out = {row.split or "" for row in pictured} - {row.split for row in learnt} - {""}
    if not held_out:
        corpus |= {"without": str(given.media)} | _column_keys(Choice(ids=choice.ids))
    return sorted(held_out)


def _is_corpus(given: OwnData, path: Path) -> bool:
    return path.exists() and path.samefile(given.corpus)


def _columns_of(given: OwnData, path: Path, choice: Choice) -> Choice:
    """A file that is the corpus too needs its columns named only once."""
    if not _is_corpus(given, path):
        return choice
    own = given.corpus_columns
    prefix = choice.prefix if choice.texts else own.prefix
    return Choice(choice.texts or own.texts, choice.ids or own.ids, prefix=prefix)


def _early_translation(name: str, own: Entry, target: str, translator: str) -> Sections:
    source, kept = own["source"], {key: own[key] for key in ("facts", "exact") if key in own}
    files = layout.targets("own").as_posix(), layout.translation(name).as_posix()
    model = {"folder" if Path(translator).is_dir() else "name": translator}
    entry = translation_entry(files, (source, target), **model)
    check_translator(TranslationParams(**entry))
    corpus = {"path": files[1], "source": source} | kept
    return {"translations": {name: entry}, "corpora": {name: corpus}}


def _pairs(given: OwnData, splits: list[str], languages: Sequence[str]) -> Sections:
    media, path = (*given.pairs, given.corpus)[:2]
    dataset, file, described = _captioned(
        given, media, path, given.pairs_columns, languages, splits
    )
    start = layout.model("plus").as_posix()
    return {
        "datasets": {"pairs": dataset},
        "pairs": {"own": {"dataset": "pairs", "languages": described} | file},
        "paired_models": {"tuned": paired_model_entry("own", start=start, training={"epochs": 0})},
    }


def _learnt_splits(given: OwnData, entry: Entry, corpus: Corpus) -> list[str]:
    """For pairs from the corpus's own rows, which must be rows that it learns."""
    path, media = given.corpus, given.pairs[0]
    choice, splits = _columns_of(given, path, given.pairs_columns), {x.split for x in corpus.rows}
    named = [] if "files" in entry else rows_with_pictures(path, given.encoding, choice, media)
    if not (rows := [row for row in named if row.split in splits]):
        raise UserError(
            f"No learnt row of {path} names a picture in {media}. Give the column that does to "
            "--id-column, or the pictures' captions as in --pairs DIR FILE."
        )
    if "without" in entry and not {row.line for row in rows} <= {row.line for row in corpus.rows}:
        raise UserError(
            f"Pictures in {media} belong to the same rows as some in {given.media}, so they would "
            "be learnt and then scored. Keep each row's pictures in one of the two."
        )
    return sorted(filter(None, splits)) if len(rows) < len(named) else []


def _test(given: OwnData, media: Path, splits: list[str], languages: Sequence[str]) -> Sections:
    models = ["plus", "tuned"] if given.pairs else ["plus"]
    files: dict[str, Entry] = {lang: {"path": NO_FILE} for lang in languages}
    dataset = dataset_entry(str(media), NO_FILE)
    if given.references:
        dataset, file, described = _captioned(
            given, media, given.references, given.references_columns, languages, splits
        )
        files |= dict.fromkeys(described, file)
    references = {f"test-{x}": {"dataset": "test", "lang": x} | file for x, file in files.items()}
    return {"datasets": {"test": dataset}} | evaluations(models, references)


def _captioned(
    given: OwnData,
    media: Path,
    path: Path,
    choice: Choice,
    languages: Sequence[str],
    splits: list[str],
) -> tuple[Entry, Entry, list[str]]:
    """A data set of the captioned media, the keys that read the captions, and their languages."""
    choice = _columns_of(given, path, choice)
    captions = read_captions(path, given.encoding, replace(choice, one_kind=True))
    unnamed = any(row.text and not row.lang for row in captions.rows)  # taken for the source
    covered = {
        lang: {row.item for row in in_language(captions, lang, path) if row.text}
        for lang in languages
        if closest_language(lang, captions.languages) or (unnamed and lang == languages[0])
    }
    if not covered:
        raise UserError(f"{path} is in none of the languages {', '.join(languages)}.")
    first = next(iter(covered))
    if partial := [lang for lang, items in covered.items() if not items >= covered[first]]:
        warn(f"{path} is not used for {', '.join(partial)}: some items have only {first} captions.")
    keys = _column_keys(choice) | {"encoding": given.encoding}
    # A file of captions often covers more pictures than the folder at hand, and some are blank.
    dataset = dataset_entry(str(media), str(path), skip_missing=True, **keys)
    dataset |= {"split": splits} if splits else {}
    if {row.item for row in captions.rows} - covered[first] - {None}:
        dataset["lang"] = first
    return dataset, {"path": str(path)} | keys, [lang for lang in covered if lang not in partial]


def _column_keys(choice: Choice) -> Entry:
    given = {"column": choice.texts, "id_column": choice.ids}
    return {key: list(names) if names[1:] else names[0] for key, names in given.items() if names}


def _corpus_entry(given: OwnData) -> Entry:
    path, choice = given.corpus, given.corpus_columns
    entry: Entry = {"path": str(path), "encoding": given.encoding} | _column_keys(choice)
    lang = language(given.lang) if given.lang else None
    facts = choice.facts
    if files := path.is_dir() and files_by_language(path):
        entry["files"], found, unnamed = files, list(files), False
    else:
        captions = read_captions(path, given.encoding, replace(choice, one_kind=True))
        found, unnamed = captions.languages, any(row.text and not row.lang for row in captions.rows)
        # A table of facts will name the columns, so a number is turned into the name.
        facts = [b if a.isdecimal() else a for a, b in zip(facts, captions.facts, strict=False)]
    source = closest_language(lang or "en", found) or lang or ("en" if unnamed else found[0])
    if source not in found and not unnamed:
        raise UserError(f"{path} has no {source!r} text; it has: {', '.join(found)}.")
    if not files and not lang:
        texts = [row.text for row in in_language(captions, source, path) if row.text]
        if other := other_language(texts, source):
            raise UserError(
                f"{path} reads like {other}, and would be learnt as {source}. Add --lang {other}, "
                f"or --lang {source} if it is in that language after all."
            )
    options: Entry = {
        "split": given.split,
        "facts": list(dict.fromkeys(facts)),
        "split_sentences": given.split_sentences,
    }
    if given.predict or given.keywords:
        captions = (
            read_captions(path / files[source], given.encoding, choice) if files else captions
        )
        options |= row_keys(captions, given.predict, given.keywords)
    return entry | {"source": source} | {key: value for key, value in options.items() if value}
