"""The sections of params.yaml for a user's own sentences, and perhaps their own media."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .. import layout
from ..entries import NO_FILE, CorpusParams, TranslationParams
from ..errors import UserError, warn
from ..languages import closest_language, language, other_language, primary
from ..reading.captions import Captions, in_language, in_split, read_captions
from ..reading.columns import Choice
from ..reading.corpus import Corpus, in_training, read_corpus
from ..reading.dataset import rows_with_pictures
from ..reading.folders import files_by_language
from ..translation.translate import check_translator
from .learning import decoding_for, training_for, with_everyday_nouns
from .own_columns import check_columns, row_keys
from .sections import Entry, Sections, dataset_entry, evaluations, joined, keeper, plus_model
from .sizes import SIZES

MULTILINGUAL_BACKBONE = {
    "name": "google/siglip2-base-patch16-224",
    "revision": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
}


def own_data(args: Namespace) -> Sections:
    entry = _corpus_entry(args)
    held_out = _hold_out(args, entry)
    check_columns(corpus := read_corpus(CorpusParams(**entry)))
    source, sentences = entry["source"], corpus.source
    if args.exact != "all" and args.exact < len(set(sentences)):
        entry["exact"] = args.exact
    languages = [source, *(lang for lang in corpus.targets if lang != source)]
    parts: list[Sections] = [SIZES["small"], {"corpora": {"own": entry}}]
    if args.translate:
        if (target := language(args.translate[0])) in languages:
            raise UserError(f"{args.corpus} already has {target} text.")
        languages.append(target)
        parts.append(_early_translation(entry, target, args.translate[1]))
    parts.append(plus_model("translated" if args.translate else "own", languages))
    parts.append({"training": training_for(len(sentences), len(languages))})
    parts.append({"decoding": decoding_for(sentences, source)})
    filled: Entry = {key: entry[key] for key in ("predict", "keywords") if key in entry}
    if args.pairs:
        splits = [] if args.pairs[1:] else _learnt_splits(args, entry, corpus)
        parts.append(_pairs(args, filled, splits, languages))
    if args.media:
        parts.append(_test(args, filled, held_out, languages))
    if primary(source) == "en":
        return with_everyday_nouns(joined(parts))
    return joined([*parts, {"backbone": MULTILINGUAL_BACKBONE}])


def _corpus_entry(args: Namespace) -> Entry:
    path, choice = args.corpus, args.columns["corpus"]
    lang = language(args.lang) if args.lang else None
    if files := files_by_language(path) if path.is_dir() else {}:
        source = _source(path, lang, list(files), unnamed=False)
        captions = read_captions(path / files[source], args.encoding, choice)
    else:
        captions = read_captions(path, args.encoding, replace(choice, one_kind=True))
        source = _source(path, lang, captions.languages, _has_unnamed(captions))
        texts = [row.text for row in in_language(captions, source, path) if row.text]
        if not lang and (other := other_language(texts, source)):
            raise UserError(
                f"{path} reads like {other}, and would be learnt as {source}. Add --lang {other}, "
                f"or --lang {source} if it is in that language after all."
            )
    # A table of facts will name the columns, so a number is turned into the name.
    facts = [b if a.isdecimal() else a for a, b in zip(args.fact, captions.facts, strict=False)]
    entry = {"path": str(path), "source": source, "files": files, "facts": [*dict.fromkeys(facts)]}
    entry |= {key: getattr(args, key) for key in ("encoding", "split", "split_sentences")}
    entry |= _column_keys(choice) | row_keys(captions, args.predict, args.keywords)
    return {key: value for key, value in entry.items() if value}


def _source(path: Path, lang: str | None, found: list[str], unnamed: bool) -> str:
    """`lang` is the one that the user gave, and `found` are those that the corpus names."""
    source = closest_language(lang or "en", found) or lang or ("en" if unnamed else found[0])
    if source not in found and not unnamed:
        raise UserError(f"{path} has no {source!r} text; it has: {', '.join(found)}.")
    return source


def _has_unnamed(captions: Captions) -> bool:
    return any(row.text and not row.lang for row in captions.rows)


def languages_in(captions: Captions, languages: Sequence[str]) -> list[str]:
    """Those of a model's that the file has. Text that names none is taken for the first."""
    unnamed = languages[:1] if _has_unnamed(captions) else []
    return [x for x in languages if x in unnamed or closest_language(x, captions.languages)]


def _column_keys(choice: Choice) -> Entry:
    given = {"column": choice.texts, "id_column": choice.ids}
    return {key: list(names) if names[1:] else names[0] for key, names in given.items() if names}


def _is_corpus(args: Namespace, path: Path | None) -> bool:
    return bool(path and path.exists() and path.samefile(args.corpus))


def _columns_of(args: Namespace, role: str, path: Path) -> Choice:
    """A file that is the corpus too needs its columns named only once."""
    choice, own = args.columns[role], args.columns["corpus"]
    if not _is_corpus(args, path):
        return choice
    prefix = choice.prefix if choice.texts else own.prefix
    return Choice(choice.texts or own.texts, choice.ids or own.ids, prefix=prefix)


def _hold_out(args: Namespace, corpus: Entry) -> list[str]:
    """No row is both learnt and scored. Returns the splits to score, if the file has such."""
    if not _is_corpus(args, args.references):
        return []
    path, choice = args.corpus, _columns_of(args, "references", args.corpus)
    rows = read_captions(path, args.encoding, choice).rows
    learnt = in_split(rows, args.split, path) if args.split else in_training(rows)
    pictured = rows_with_pictures(path, args.encoding, choice, args.media)
    held_out = {row.split or "" for row in pictured} - {row.split for row in learnt} - {""}
    if not held_out:
        corpus |= {"without": str(args.media)} | _column_keys(Choice(ids=choice.ids))
    return sorted(held_out)


def _learnt_splits(args: Namespace, entry: Entry, corpus: Corpus) -> list[str]:
    """For pairs from the corpus's own rows, which must be rows that it learns."""
    path, media = args.corpus, args.pairs[0]
    choice, splits = _columns_of(args, "pairs", path), {row.split for row in corpus.rows}
    named = [] if "files" in entry else rows_with_pictures(path, args.encoding, choice, media)
    if not (rows := [row for row in named if row.split in splits]):
        raise UserError(
            f"No learnt row of {path} names a picture in {media}. Give the column that does to "
            "--id-column, or the pictures' captions as in --pairs DIR FILE."
        )
    if "without" in entry and not {row.line for row in rows} <= {row.line for row in corpus.rows}:
        raise UserError(
            f"Pictures in {media} belong to the same rows as some in {args.media}, so they would "
            "be learnt and then scored. Keep each row's pictures in one of the two."
        )
    return sorted(filter(None, splits)) if len(rows) < len(named) else []


def _early_translation(own: Entry, target: str, translator: str) -> Sections:
    output = layout.translation("translated").as_posix()
    entry: Entry = {"input": layout.targets("own").as_posix(), "output": output}
    entry |= {"source": own["source"], "target": target, "name": None, "folder": NO_FILE}
    entry["folder" if Path(translator).is_dir() else "name"] = translator
    check_translator(TranslationParams(**entry))
    corpus = {"path": output} | {
        key: own[key] for key in ("source", "facts", "exact") if key in own
    }
    return {"translations": {"translated": entry}, "corpora": {"translated": corpus}}


def _pairs(args: Namespace, filled: Entry, splits: list[str], languages: list[str]) -> Sections:
    media, path = (*args.pairs, args.corpus)[:2]
    dataset, file, described = _captioned(args, "pairs", media, path, languages, splits)
    pairs = {"dataset": "pairs", "languages": described} | file | filled
    tuned = {"tuned": keeper("own", "plus")}
    return {"datasets": {"pairs": dataset}, "pairs": {"own": pairs}, "paired_models": tuned}


def _test(args: Namespace, filled: Entry, splits: list[str], languages: list[str]) -> Sections:
    dataset, files = dataset_entry(str(args.media), NO_FILE), {}
    if path := args.references:
        dataset, file, scored = _captioned(args, "references", args.media, path, languages, splits)
        files = dict.fromkeys(scored, file | filled)
    references = {
        f"test-{lang}": {"dataset": "test", "lang": lang} | files.get(lang, {"path": NO_FILE})
        for lang in languages
    }
    models = ["plus", "tuned"] if args.pairs else ["plus"]
    return {"datasets": {"test": dataset}} | evaluations(models, references)


def _captioned(
    args: Namespace, role: str, media: Path, path: Path, languages: list[str], splits: list[str]
) -> tuple[Entry, Entry, list[str]]:
    """A data set of the captioned media, the keys that read the captions, and their languages."""
    choice = _columns_of(args, role, path)
    captions = read_captions(path, args.encoding, replace(choice, one_kind=True))
    covered = {
        lang: {row.item for row in in_language(captions, lang, path) if row.text}
        for lang in languages_in(captions, languages)
    }
    if not covered:
        raise UserError(f"{path} is in none of the languages {', '.join(languages)}.")
    first = next(iter(covered))
    if partial := [lang for lang, items in covered.items() if not items >= covered[first]]:
        warn(f"{path} is not used for {', '.join(partial)}: some items have only {first} captions.")
    keys = _column_keys(choice) | {"encoding": args.encoding}
    # A file of captions often covers more pictures than the folder at hand, and some are blank.
    dataset = dataset_entry(str(media), str(path), skip_missing=True, **keys)
    dataset |= {"split": splits} if splits else {}
    if {row.item for row in captions.rows} - covered[first] - {None}:
        dataset["lang"] = first
    return dataset, {"path": str(path)} | keys, [lang for lang in covered if lang not in partial]
