"""Replacing a file: whole or not at all, and with all that it was besides its content."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from multicap import UserError
from multicap.storage import atomic


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").write_text("old")
    return Path("file")


def save(path, text="new"):
    with atomic(path) as scratch:
        scratch.write_text(text)


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(path):
    path.chmod(0o600)
    Path("folder").mkdir()
    Path("folder/link").symlink_to("../file")
    save(Path("folder/link"))
    assert Path("folder/link").is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_read_only_file_and_a_circle_of_links_are_refused(path):
    path.chmod(0o444)
    with pytest.raises(UserError, match="file is read-only"):
        save(path)
    assert (path.read_text(), os.listdir()) == ("old", ["file"])
    Path("loop").symlink_to("loop")
    with pytest.raises(UserError, match="in a circle"):
        save(Path("loop"))


@pytest.mark.parametrize("kind", ["symlink", "hardlink"])
def test_dvcs_cache_is_never_written(path, kind):
    from dvc.repo import Repo

    Repo.init(no_scm=True).close()
    with Repo(config={"cache": {"type": [kind]}}) as repo:
        repo.add("file")
    (cached,) = Path(".dvc/cache/files").glob("*/*/*")
    assert path.samefile(cached)
    Path("link").symlink_to("file")
    save(Path("link"))
    save(path, "newer")
    assert (Path("link").read_text(), cached.read_text()) == ("newer", "old")


def test_what_killed_saves_left_goes_with_the_next(path):
    killed = """
import os, pathlib, multicap.storage
with multicap.storage.atomic(pathlib.Path("file")) as scratch:
    scratch.write_text("half")
    os._exit(1)
"""
    subprocess.run([sys.executable, "-c", killed], check=False)
    assert len(os.listdir()) > 1
    with atomic(path):
        pass
    assert (path.read_text(), os.listdir()) == ("old", ["file"])


def test_writers_take_turns(path):
    def add_lines(_):
        for _ in range(25):
            with atomic(path) as scratch:
                shutil.copy(path, scratch)
                scratch.write_text(scratch.read_text() + "\nmore")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_lines, range(6)))
    assert (path.read_text().count("more"), os.listdir()) == (150, ["file"])
