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
from ..raw_inputs import PRETRAINED, READERS, raw_inputs
from ..reach import Library
from ..reading.folders import visible_files
from ..reading.ids import is_media
from ..release import record_release

LITTER = ("thumbs.db", "desktop.ini")  # and hidden files
CODE, NEVER_SEEN = "<code>", "<missing>"
KNOWN = Path(".dvc/tmp/multicap-hashes.json")  # so that a file is read only when it has changed


def main(params: Params) -> None:
    record_release()
    known, seen = _read(KNOWN), {}

    @cache
    def content(path: Path, only_media: bool) -> str:
        hashes = []
        for file in _files(path, only_media):
            found = file.stat()
            key = f"{file} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
            seen[key] = known.get(key) or storage.file_hash(file)
            hashes.append((file.relative_to(path).as_posix(), seen[key]))
        return storage.text_hash(json.dumps(sorted(hashes))) if hashes else ""

    code, stamps = cache(Library().hash), {}
    for stage, entry, paths in _stages(params):
        before = _read(file := _stamp(stage, entry))
        stamp = {path: content(Path(path), only_media) for path, only_media in paths.items()}
        gone = {path: before.get(path, NEVER_SEEN) for path in stamp if not stamp[path]}
        kept = before.get(CODE) if gone else None
        stamps[file] = stamp | gone | {CODE: kept or code(stage)}
    for file in {*layout.STAMPS.rglob("*.json")} - stamps.keys():
        file.unlink()
    for file, stamp in (stamps | {KNOWN: seen}).items():
        if stamp != _read(file):
            storage.write_json(file, dict(sorted(stamp.items())))


def _stages(params: Params) -> Iterator[tuple[str, str | None, dict[str, bool]]]:
    """Each stamp's stage and entry, and its paths, with whether only their media count."""
    for module in Path(__file__).parent.glob("[a-z]*.py"):
        if module.stem not in (*READERS, "inputs"):
            yield module.stem, None, {}
    content = params.model_dump()
    raw = {content[section][name][key] for section, name, key in raw_inputs(content)}
    backbone = {"backbone": params.backbone.name.removeprefix("open_clip:local-dir:")}
    for stage, (section, *keys) in READERS.items():
        for name, entry in content[section].items():
            named = {(entry | backbone).get(key): key for key in keys}
            outside = raw | {*_read(_stamp(stage, name))}
            # A pretrained model's name is one on the hub, unless it is or was a folder.
            outside |= {x for x, key in named.items() if key in PRETRAINED and _is_local(x)}
            yield stage, name, {x: named[x] in ("media", "without") for x in named.keys() & outside}


def _stamp(stage: str, entry: str | None) -> Path:
    """A stage that reads nothing from outside has one stamp for all its entries."""
    return layout.STAMPS / (f"{stage}/{entry}.json" if entry else f"{stage}.json")


def _is_local(name: str | None) -> bool:
    return bool(name and (name[0] == "." or Path(name).is_absolute() or Path(name).is_dir()))


def _files(path: Path, only_media: bool) -> list[Path]:
    if not path.is_dir():
        return [path] if path.is_file() else []
    files = (file for file in visible_files(path) if file.name.lower() not in LITTER)
    return [file for file in files if file.is_file() and (is_media(file.name) or not only_media)]


def _read(path: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, ValueError):
        return json.loads(path.read_bytes())
    return {}
