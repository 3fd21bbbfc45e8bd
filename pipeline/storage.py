"""Writing whole files or none, and the version stamp that every stored format carries."""

import errno
import hashlib
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from .errors import UserError

VERSIONS = {"features": 2, "memory": 4, "model": 2, "seen": 2, "vocabulary": 2}  # the others: 1
RECORDS = ".multicap"  # beside a user's files: what multicap has written into them
MOST_LINKS = 40
_DVC_OBJECT = re.compile(r"/[0-9a-f]{2}/[0-9a-f]{30}$")  # named by its MD5, wherever the cache is


def stamp(kind: str) -> dict[str, Any]:
    return {"format": f"multicap-{kind}", "version": VERSIONS.get(kind, 1)}


def check_stamp(found: Any, kind: str, path: Path) -> None:
    newest = stamp(kind)
    if not isinstance(found, Mapping) or found.get("format") != newest["format"]:
        raise UserError(f"{path} is not a multicap {kind} file.")
    if found.get("version") not in range(1, newest["version"] + 1):
        raise UserError(
            f"{path} has {kind} format version {found.get('version')}, and this release reads "
            f"up to version {newest['version']}. Upgrade multicap."
        )


def damaged(path: Path, error: Exception) -> UserError:
    state = f"is damaged ({error})" if path.exists() else "is missing"
    return UserError(
        f"{path} {state}. Restore it with `dvc checkout --force {shlex.quote(path.as_posix())}`, "
        "or run `multicap repro`."
    )


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `path` once it is complete.

    Writers of one path take turns, so the block may read the file that it replaces. If it
    writes nothing, nothing changes.
    """
    target = _behind_links(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f"{target.name}.partial")
    lock = target.with_name(f".{target.name}.lock.partial")
    try:
        with FileLock(lock):
            try:
                _remove(scratch)  # a killed writer's
                yield scratch
                if scratch.is_dir():
                    _remove(target)
                    scratch.replace(target)
                elif scratch.exists():
                    _replace_file(target, scratch)
            finally:
                with suppress(PermissionError):  # Windows removes a lock's file at its release
                    _remove(scratch)
                    _remove(lock)  # a writer that waits for this lock takes a new one
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"There is no room to write {path}: {os.strerror(error.errno)}. "
            "Free some space, and run it again."
        ) from error


def require_writable(path: Path) -> None:
    """Renaming would replace even a file that its owner has protected."""
    if not path.exists() or _is_in_dvc_cache(path):
        return
    if not path.is_file():
        raise UserError(f"{path} is {'a folder' if path.is_dir() else 'a device'}. Name a file.")
    if not path.stat().st_mode & 0o222 or not os.access(path, os.W_OK):
        raise UserError(f"{path} is read-only, and is left as it is.")


def _replace_file(path: Path, scratch: Path) -> None:
    require_writable(path)
    with scratch.open("r+b") as file:
        os.fsync(file.fileno())
    if path.exists() and not _is_in_dvc_cache(path):
        old = path.stat()
        for owner in (-1, old.st_gid), (old.st_uid, -1):
            with suppress(PermissionError, AttributeError):  # not ours to give, or Windows
                os.chown(scratch, *owner)
        shutil.copymode(path, scratch)
    scratch.replace(path)
    with suppress(OSError):  # Windows cannot open a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _behind_links(path: Path) -> Path:
    """A link into DVC's cache is itself replaced, as `dvc unprotect` would do."""
    for _ in range(MOST_LINKS):
        if not path.is_symlink() or _DVC_OBJECT.search(path.readlink().as_posix()):
            return path
        path = path.parent / path.readlink()
    raise UserError(f"{path} is a link that leads in a circle.")


def _is_in_dvc_cache(path: Path) -> bool:
    """DVC makes such a file read-only to guard its cache, which a new file leaves alone."""
    real, found = path.resolve(), path.stat()
    if found.st_nlink > 1 and not found.st_mode & 0o222:
        return any((folder / ".dvc").is_dir() for folder in real.parents)
    return bool(_DVC_OBJECT.search(real.as_posix()))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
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
    """A picture keeps the hash that it had before `--embed`, and so its features and decisions."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    original = path.parent / RECORDS / digest
    return load(original, "original")["hash"] if original.exists() else digest


def keep_hash(path: Path, content: bytes) -> None:
    """Before `content`, which has the same pixels, replaces the picture."""
    digest = hashlib.sha256(content).hexdigest()
    save(path.parent / RECORDS / digest, "original", hash=file_hash(path))
