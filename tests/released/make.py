"""Wrote the files beside it. To run it, put a checkout of 64d0d4e on PYTHONPATH as `multicap`.

The tests hold every later release to those files, so they are never written again.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import tiny  # noqa: E402
from workspace import Workspace, write_corpus  # noqa: E402

work = Workspace(Path(sys.argv[1]))
write_corpus(work.root / "text", tiny.PAIRS)
(work.root / "media").mkdir()
for seed in range(4):
    tiny.picture(seed).save(work.root / f"media/{seed}.png")
tiny.video(work.root / "media/clip.mp4")
names = sorted(path.name for path in (work.root / "media").iterdir())
rows = [("image", "en", "zh"), *((n, *p) for n, p in zip(names, tiny.PAIRS[::11], strict=True))]
(work.root / "references.csv").write_text("\n".join(map(",".join, rows)), "utf-8")
tiny.backbone(work.root / "backbone", "siglip")
options = "--corpus text --media media --references references.csv --pairs media references.csv"
work.run("multicap", "init", "project", *options.split(), "--backbone", "backbone", cwd=work.root)
text = {"corpus": "own", "concepts": "none", "vocabulary": "learnt", "languages": ["en", "zh"]}
nouns = {"corpus": "own", "kind": "noun", "count": 8, "template": "{concept}"}
pairs = {"pairs": "own", "start": "data/none", "vocabulary": "words", "validation": "data/none"}
work.set(
    backbone__name="../backbone",
    decoder={"layers": 1, "width": 32, "heads": 2, "feedforward": 32, "dropout": 0.0},
    training={"epochs": 40, "batch_size": 16, "learning_rate": 0.01, "schedule": "linear"},
    scoring__meteor=False,
    concepts__nouns=nouns | {"parser": "en_core_web_sm"},
    methods__paper={"prompts": 2, "neighbours": 2, "noise": 0.01},
    models__paper=json.loads(json.dumps(text)) | {"method": "paper", "concepts": "nouns"},
    paired_models__nic=pairs | {"decoder": {"kind": "lstm"}, "training": {"epochs": 80}},
)
work.run("multicap", "repro")

models = work.root / "models"
shutil.copytree(work.project / "data/models", models)
# What a corpus of over 100,000 sentences gets.
scratch = shutil.copytree(work.project, work.root / "scratch")
compress = "from stages import index; index.EXACT = 0; index.run_stage(index.main)"
subprocess.run([sys.executable, "-c", compress, "own"], cwd=scratch, check=True)
work.run("stages.train", "plus", cwd=scratch)
shutil.copytree(scratch / "data/models/plus", models / "compressed")

os.environ["MULTICAP_CACHE"] = str(work.root / "cache")
os.chdir(work.root)
from multicap import Captioner  # noqa: E402

captions = {}
for folder in sorted(models.iterdir()):
    captioner = Captioner.load(folder)
    for lang in captioner.languages:
        found = captioner.caption([f"media/{name}" for name in names], lang)
        if captioner.source:
            found += captioner.caption_text([english for english, _ in tiny.PAIRS[::13]], lang)
        captions.setdefault(folder.name, {})[lang] = [vars(result) for result in found]
(HERE / "captions.json").write_text(json.dumps(captions, ensure_ascii=False, indent=1), "utf-8")

kept = ["backbone", "cache", "media", "models", "text", "references.csv", "project/data/features"]
kept += [f"project/{name}" for name in ("params.yaml", "dvc.yaml", "dvc.lock")]
for name in kept:
    (HERE / name).parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if (work.root / name).is_dir() else shutil.copy)(work.root / name, HERE / name)
# DVC would take these for a pipeline of this repository.
for name in ("dvc.yaml", "dvc.lock"):
    (HERE / "project" / name).rename(HERE / "project" / f"{name}.txt")
