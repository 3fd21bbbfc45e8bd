"""A file of captions into a file of their translations, with either kind of translator."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from .. import layout, storage
from ..entries import TranslationParams
from ..errors import UserError, warn
from ..hub import Pretrained
from ..reading.captions import in_language, read_captions
from ..reading.rows import clean, has_items

SAVE_EVERY = 30  # seconds

Translator = Callable[[Sequence[str]], Iterator[dict[str, str]]]  # batch by batch


def translate_file(entry: TranslationParams) -> None:
    """Captions with ids become COCO results. Any others become a corpus with one more language."""
    path = Path(entry.input)
    captions = read_captions(path, entry.encoding)
    rows = in_language(captions, entry.source, path)
    distinct = list(dict.fromkeys(row.text for row in rows if row.text))
    found = dict(zip(distinct, map(clean, translate(distinct, entry)), strict=True))
    if not any(found.values()):
        raise UserError(f"The translator {entry.name or entry.folder} wrote nothing for {path}.")
    if blank := list(found.values()).count(""):
        warn(f"{blank:,} of {len(found):,} sentences got no whole translation, and are left blank.")
    translations = [found.get(row.text, "") for row in rows]

    if has_items(captions.rows):
        results = zip(rows, translations, strict=True)
        storage.write_json(
            Path(entry.output), [{"image_id": row.item, "caption": text} for row, text in results]
        )
        return
    others = {(row.lang, row.number): row.text for row in captions.rows}
    corpus = {
        lang: [others.get((lang, row.number), "") for row in rows] for lang in captions.languages
    }
    corpus |= {entry.source: [row.text for row in rows], entry.target: translations}
    facts = {name: [row.facts[n] for row in rows] for n, name in enumerate(captions.facts)}
    kept = {"facts": facts, "columns": captions.catalogue.table.predicted}
    optional = {key: value for key, value in kept.items() if value}
    storage.save(Path(entry.output), "targets", sentences=corpus, **optional)


def check_translator(entry: TranslationParams) -> None:
    """Refuses one that cannot translate these languages."""
    _translator(entry)


def translate(sentences: Sequence[str], entry: TranslationParams) -> list[str]:
    """A run that was stopped goes on from its checkpoint."""
    translator, source = _translator(entry)
    checkpoint = layout.checkpoint("translate").with_name(Path(entry.output).name)
    run = storage.text_hash(repr((entry, source.identity, sentences)))
    done = _resume(checkpoint, run)
    rest = [sentence for sentence in sentences if sentence not in done]
    saved = time.monotonic()
    bar = tqdm(None, "translate", len(sentences), initial=len(done), unit=" sentences", delay=1)
    with bar:
        for batch in translator(rest) if rest else ():
            done |= batch
            bar.update(len(batch))
            if time.monotonic() - saved >= SAVE_EVERY:
                storage.save(checkpoint, "translating", run=run, done=done)
                saved = time.monotonic()
    checkpoint.unlink(missing_ok=True)
    return [done[sentence] for sentence in sentences]


def _resume(checkpoint: Path, run: str) -> dict[str, str]:
    with suppress(UserError):  # without a whole checkpoint, it starts over
        if (stored := storage.load(checkpoint, "translating"))["run"] == run:
            print(f"Resuming after {len(stored['done']):,} sentences.", file=sys.stderr)
            return stored["done"]
    return {}


def _translator(entry: TranslationParams) -> tuple[Translator, Pretrained]:
    if entry.name is None and not Path(entry.folder).is_dir():
        raise UserError(f"The translator's folder {entry.folder} is missing.")
    source = Pretrained(entry.name or entry.folder, entry.revision)
    if entry.name is None and source.config.get("format") == "multicap-model":
        return _own_translator(entry), source
    from .seq2seq import Seq2Seq

    return Seq2Seq(entry, source), source


def _own_translator(entry: TranslationParams) -> Translator:
    from ..captioning.captioner import Captioner

    captioner = Captioner.load(entry.folder)
    if captioner.source not in (entry.source, None):
        raise UserError(f"{entry.folder} reads {captioner.source}, not {entry.source}.")
    return lambda texts: (
        {x.text: x.caption for x in captioner.caption_text(texts[at : at + 2_048], entry.target)}
        for at in range(0, len(texts), 2_048)
    )
