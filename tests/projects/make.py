"""Wrote 0.2.0.tar.xz: a project of that release, with the tutorial's re-ranker, that has run.

Run it with a checkout of 193c6fa installed, as `python make.py CHECKOUT SCRATCH_FOLDER`.
"""

import sys
import tarfile
from pathlib import Path

checkout, root = map(Path, sys.argv[1:])
sys.path.insert(0, str(checkout / "tests"))

from workspace import blocks, shell, small_project  # noqa: E402

work = small_project(root)
shell(blocks("docs/tutorial.md", "sh")[0], work.project, root)
work.set(decoding__rerank={"variety": 2.0})
work.run("multicap", "repro")
caption = "multicap caption ../media --model data/models/plus --json > ../captions.jsonl"
shell(caption, work.project, root)
for name in ("config.json", "README.md"):  # they name the backbone's folder
    file = work.project / "data/models/plus" / name
    file.write_bytes(file.read_bytes().replace(bytes(root), b".."))


def anonymous(member):
    if not {".git", "__pycache__", "cache", "tmp"} & set(Path(member.name).parts):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)
    return None


with tarfile.open(Path(__file__).with_name("0.2.0.tar.xz"), "w:xz") as archive:
    for name in ("backbone", "media", "project", "text", "captions.jsonl", "references.csv"):
        archive.add(root / name, name, filter=anonymous)
