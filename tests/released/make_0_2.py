"""Wrote the folder 0.2.0 beside it. To run it, install 193c6fa, and use that commit's tests/.

The tests hold every later release to those files, so they are never written again.
"""

import json
import os
import shutil
import sys
from itertools import product
from pathlib import Path

import tiny
from workspace import Workspace

from multicap import Captioner, read_corrections

HERE = Path(__file__).resolve().parent
work = Workspace(Path(sys.argv[1]))
for name in ("backbone", "media"):
    shutil.copytree(HERE / name, work.root / name)
os.chdir(work.root)
os.environ["MULTICAP_CACHE"] = str(work.root / "cache")

rows = [f"{brand},{brand} {en[2:-1]}" for (en, _), brand in product(tiny.PAIRS, ["Acme", "Zeta"])]
Path("titles.csv").write_text("\n".join(["brand,title", *rows]))
fixed = "image,caption,status\nmedia/0.png,Acme black cat stands in the street,edited\n"
Path("corrections.csv").write_text(fixed)
options = "--corpus titles.csv --column title --fact brand --exact 60 --unlabelled media"
work.run("multicap", "init", "project", *options.split(), "--backbone", "backbone", cwd=work.root)
work.run("multicap", "add", "--corrections", "../corrections.csv")
work.set(
    backbone__name="../backbone",
    decoder={"layers": 1, "width": 32, "heads": 2, "feedforward": 32, "dropout": 0.0},
    training={"epochs": 30, "batch_size": 16, "learning_rate": 0.01, "schedule": "linear"},
)
work.run_in_process("adapt@plus", "train_pairs@tuned")

shutil.copytree(work.project / "data/models", HERE / "0.2.0/models")
captions, files = {}, [f"media/{number}.png" for number in range(4)]
for folder in sorted((HERE / "0.2.0/models").iterdir()):
    captioner = Captioner.load(folder, backbone="backbone")
    captions[folder.name] = {
        brand: [vars(found) for found in captioner.caption(files, facts={"brand": brand})]
        for brand in ("", "Zeta", "Novo")
    }
(HERE / "0.2.0/captions.json").write_text(json.dumps(captions, indent=1))
assert read_corrections("corrections.csv").rows
for kept in ("corrections.csv", "project/params.yaml", "project/data/features/captions/own.h5"):
    shutil.copy(kept, HERE / "0.2.0")
