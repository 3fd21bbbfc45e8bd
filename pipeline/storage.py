"""Writing whole files or none, and the version stamp that every stored format carries."""

import errno
import hashlib
import json
import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import UserError

VERSIONS = {
    "checkpoint": 1,
    "clues": 1,
    "concepts": 1,
    "dataset": 1,
    "decoder": 1,
    "features": 2,
    "index": 1,
    "memory": 3,
    "model": 1,
    "neighbours": 1,
    "pairs": 1,
    "references": 1,
    "scores": 1,
    "seen": 1,
    "source": 1,
    "targets": 1,
    "thumbnails": 1,
    "translating": 1,
    "vocabulary": 2,
    "wording": 1,
}


def stamp(kind: str) -> dict[str, Any]:
    return {"format": f"multicap-{kind}", "version": VERSIONS[kind]}


def check_stamp(found: Any, kind: str, path: Path) -> None:
    if not isinstance(found, Mapping) or found.get("format") != f"multicap-{kind}":
        raise UserError(f"{path} is not a multicap {kind} file.")
    if found.get("version") not in range(1, VERSIONS[kind] + 1):
        raise UserError(
            f"{path} has {kind} format version {found.get('version')}, and this release reads "
            f"up to version {VERSIONS[kind]}. Upgrade multicap."
        )


def damaged(path: Path, error: Exception) -> UserError:
    state = f"is damaged ({error})" if path.exists() else "is missing"
    return UserError(
        f"{path} {state}. Restore it with `dvc checkout --force {shlex.quote(path.as_posix())}`, "
        "or run `multicap repro`."
    )


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = remove_scratch(path)
    try:
        yield scratch
        if scratch.is_dir():
            _remove(path)
        scratch.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"There is no room to write {path}: {os.strerror(error.errno)}. "
            "Free some space, and run it again."
        ) from error
    finally:
        _remove(scratch)


def remove_scratch(path: Path) -> Path:
    """Remove what a killed writer of `path` left, and return its place."""
    scratch = path.with_name(f"{path.name}.partial")
    _remove(scratch)
    return scratch


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as scratch:  # bytes, so that Windows writes the same file
        scratch.write_bytes(json.dumps(value, ensure_ascii=False, indent=1).encode() + b"\n")


def save(path: Path, kind: str, **fields: Any) -> None:
    write_json(path, stamp(kind) | fields)


def load(path: Path, kind: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise damaged(path, error) from error
    check_stamp(content, kind, path)
    return content


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
