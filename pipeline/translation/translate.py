"""A file of captions into a file of their translations, with either kind of translator."""

import json
from collections.abc import Sequence
from pathlib import Path

from .. import storage
from ..entries import TranslationParams
from ..errors import UserError, warn
from ..hub import hub_file
from ..reading.captions import in_language, read_captions
from ..reading.rows import clean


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
        warn(f"The translator wrote nothing for {blank:,} of {len(found):,} sentences.")
    translations = [found.get(row.text, "") for row in rows]

    if captions.has_items:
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
    storage.save(Path(entry.output), "targets", sentences=corpus)


def translate(sentences: Sequence[str], entry: TranslationParams) -> list[str]:
    if entry.name is None and _is_multicap_model(entry.folder):
        from ..captioning.captioner import Captioner

        captioner = Captioner.load(entry.folder)
        if captioner.source not in (entry.source, None):
            raise UserError(f"{entry.folder} reads {captioner.source}, not {entry.source}.")
        return [result.caption for result in captioner.caption_text(sentences, entry.target)]
    from .seq2seq import translate_with_transformers

    return translate_with_transformers(sentences, entry)


def _is_multicap_model(folder: str) -> bool:
    if not Path(folder).is_dir():
        raise UserError(f"The translator's folder {folder} is missing.")
    config = json.loads(hub_file(folder, "config.json").read_bytes())
    return config.get("format") == "multicap-model"
