"""Stamp what DVC cannot watch: the installed code, linked folders, and local pretrained models.

Each stage depends on its stamp. Where one of its files is missing, as for a teammate who has only
pulled, that file's hash and the code's stay as they were, and so the stage does not run.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from .. import layout, storage
from ..params import Params
from ..project.raw_inputs import raw_inputs
from ..project.release import record_release
from ..reach import Library
from ..reading.folders import visible_files
from ..reading.ids import is_media

LITTER = ("thumbs.db", "desktop.ini")  # and hidden files
KNOWN = Path(".dvc/tmp/multicap-hashes.json")  # so that a file is read only when it has changed
# The stages that read what lies outside: each one's section, and its entries' keys for paths.
READERS = {
    "corpus": ("corpora", "path", "without"),
    "translate": ("translations", "input", "folder"),
    "vocabulary": ("models", "vocabulary"),
    "concepts": ("concepts", "parser"),
    "embed_concepts": ("concepts", "backbone"),
    "embed_captions": ("corpora", "backbone"),
    "dataset": ("datasets", "media", "ids"),
    "references": ("references", "path"),
    "embed_media": ("datasets", "media", "backbone"),
    "pairs": ("pairs", "path"),
    "vocabulary_pairs": ("paired_models", "start", "vocabulary"),
    "train_pairs": ("paired_models", "start"),
    "thumbnails": ("datasets", "media"),
    "embed_references": ("maps", "backbone"),
}


def main(params: Params) -> None:
    record_release()
    library, known, seen = Library(), _read(KNOWN), {}

    @cache
    def content(path: Path, only_media: bool) -> str | None:
        hashes = []
        for file in _files(path, only_media):
            found = file.stat()
            key = f"{file} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
            seen[key] = known.get(key) or storage.file_hash(file)
            hashes.append((file.relative_to(path).as_posix(), seen[key]))
        return storage.text_hash(json.dumps(sorted(hashes))) if hashes else None

    code, stamps = cache(library.hash), {}
    for stage, entry, paths in _stages(params):
        file = layout.stamp(stage, entry)
        now = {path: content(Path(path), only_media) for path, only_media in paths}
        before = _read(file)
        gone = {path: before[path] for path in now if not now[path] and path in before}
        stamp = {path: found for path, found in now.items() if found} | gone
        stamps[file] = stamp | {"<code>": before["<code>"] if gone else code(stage)}
    for file in {*layout.STAMPS.rglob("*.json")} - stamps.keys():
        file.unlink()
    for file, stamp in (stamps | {KNOWN: seen}).items():
        if stamp != _read(file):
            storage.write_json(file, dict(sorted(stamp.items())))


def _stages(params: Params) -> Iterator[tuple[str, str | None, list[tuple[str, bool]]]]:
    """Each stamp's stage and entry, and its paths, with whether only their media count."""
    for module in Path(__file__).parent.glob("[a-z]*.py"):
        if module.stem not in (*READERS, "inputs"):
            yield module.stem, None, []
    content = params.model_dump()
    raw = {content[section][name][key] for section, name, key in raw_inputs(content)}
    backbone = {"backbone": params.backbone.name.removeprefix("open_clip:local-dir:")}
    for stage, (section, *keys) in READERS.items():
        for name, entry in content[section].items():
            values = {key: (entry | backbone).get(key) for key in keys}
            # A pretrained model's name is a path only if there is such a folder.
            paths = [
                (value, key in ("media", "without"))
                for key, value in values.items()
                if value in raw or (value and key in ("backbone", "parser", "vocabulary"))
            ]
            yield stage, name, paths


def _files(path: Path, only_media: bool) -> list[Path]:
    if not path.is_dir():
        return [path] if path.is_file() else []
    files = (file for file in visible_files(path) if file.name.lower() not in LITTER)
    return [file for file in files if file.is_file() and (is_media(file.name) or not only_media)]


def _read(path: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(path.read_bytes())
    return {}
