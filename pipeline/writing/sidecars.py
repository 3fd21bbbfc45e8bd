"""A file beside each picture or video: plain text, or XMP."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import UserError
from ..storage import atomic
from .entry import Entry, Tell, Writer
from .xmp import with_caption


@contextmanager
def text_sidecars(overwrite: bool, tell: Tell) -> Iterator[Writer]:
    """Existing files are passed over, so that a run can go on where another stopped."""
    with _names(".txt", lambda media: media.with_suffix(".txt")) as name_for:

        def write(entry: Entry) -> None:
            if not (path := name_for(entry)):
                return
            if path.is_dir() or (os.path.lexists(path) and not overwrite):
                tell(f"warning: {path} exists, and is kept. --overwrite replaces files.")
            else:
                with atomic(path) as scratch:
                    scratch.write_bytes(f"{entry.caption}\n".encode())

        yield write


@contextmanager
def xmp_sidecars(default_lang: str, overwrite: bool, tell: Tell) -> Iterator[Writer]:
    """A sidecar that cannot be read is left alone, and reported after all the others."""
    faults: dict[Path, str] = {}
    with _names(".xmp", _xmp_beside) as name_for:

        def write(entry: Entry) -> None:
            if not (path := name_for(entry)):
                return
            try:
                kept = _write_xmp(path, entry, entry.lang == default_lang, overwrite)
            except (UserError, OSError) as error:
                faults[path] = f"  {path}: {getattr(error, 'strerror', error)}"
                return
            if kept:
                fields = f"{' and '.join(kept)} in {entry.lang}"
                tell(f"warning: {path} keeps its {fields}. --overwrite replaces texts.")

        yield write
        if faults:
            raise UserError("\n".join(["These sidecars are left as they were:", *faults.values()]))


def _xmp_beside(media: Path) -> Path:
    """darktable and digiKam keep the picture's extension in the name. Adobe's programs don't."""
    names = [stem + suffix for stem in (media.name, media.stem) for suffix in (".xmp", ".XMP")]
    return next(filter(Path.exists, map(media.with_name, names)), media.with_suffix(".xmp"))


def _write_xmp(path: Path, entry: Entry, default: bool, overwrite: bool) -> list[str]:
    old = path.read_bytes() if path.exists() else b""
    new, kept = with_caption(old, entry.caption, entry.lang, default=default, overwrite=overwrite)
    if new != old:
        with atomic(path) as scratch:
            scratch.write_bytes(new)
            if old:
                shutil.copymode(path, scratch)
    return kept


@contextmanager
def _names(suffix: str, beside: Callable[[Path], Path]) -> Iterator[Callable[[Entry], Path | None]]:
    """Gives each caption its sidecar's path, but never one path to both a.jpg and a.png."""
    owners: dict[Path, Path] = {}
    clashes: dict[str, None] = {}

    def name_for(entry: Entry) -> Path | None:
        if entry.error:
            return None
        path = beside(media := Path(os.path.abspath(entry.path)))
        if path == media or owners.setdefault(path, media) != media:
            clashes[f"  {entry.path}"] = None
            return None
        return path

    yield name_for
    if clashes:
        listed = "\n".join(clashes)
        raise UserError(f"These got no {suffix}, as its name is taken. Rename them:\n{listed}")
