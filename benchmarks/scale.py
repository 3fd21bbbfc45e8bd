"""`make bench-scale`: each stage's time and peak memory as its input grows. Not for Windows."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pipeline import layout, storage
from pipeline.encoding.backbone import load_backbone
from pipeline.encoding.features import MEDIA_PREPROCESSING, Provenance, write_features
from pipeline.params import load_params

from . import inputs

STEPS = 200  # of training
PICTURES = 200
# The stage as it is, but with an epoch cut short.
SHORT_TRAINING = f"""
import sys
from multicap.training import loop
from multicap.params import load_params
from multicap.stages import fit
whole = loop.shuffled_batches
loop.shuffled_batches = lambda *arguments: whole(*arguments)[:{STEPS}]
loop.POINTS_PER_EPOCH = float("inf")  # or it might end before the report's curve has a point
fit.main(load_params(), sys.argv[1])
"""
# A child's peak memory starts from its parent's, so a small process stands between them.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

Cost = dict[str, float]


def run(project: Path, *arguments: object) -> Cost:
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    environment = os.environ | {"MULTICAP_CACHE": str(project.with_name("cache"))}
    peak = subprocess.check_output(
        [sys.executable, "-c", METER, *command], cwd=project, env=environment
    )
    megabytes = int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6
    cost = {"seconds": round(time.perf_counter() - start, 1), "megabytes": round(megabytes)}
    print(json.dumps(cost), flush=True)  # so that a later failure loses no figure
    return cost


def stage(project: Path, name: str, entry: str) -> Cost:
    print(f"{name}@{entry}", flush=True)
    code = ["-c", SHORT_TRAINING] if name == "fit" else ["-m", "multicap.stage", name]
    return run(project, *code, entry)


def make_project(root: Path, rows: int) -> Path:
    """`init --corpus`, run as far as its embeddings, which are made up."""
    sentences, features = inputs.made_up_corpus(rows)
    references, pictures = inputs.made_up_corpus(PICTURES, seed=1)
    (root / "text.txt").write_text("\n".join(sentences))
    (root / "references.tsv").write_text(
        "".join(f"{n}.jpg\t{r}\n" for n, r in enumerate(references))
    )
    (root / "media").mkdir()
    inputs.jpeg_files(root / "media", PICTURES)
    project = root / "project"
    options = ["--corpus", "text.txt", "--media", "media", "--references", "references.tsv"]
    subprocess.run(
        [sys.executable, "-m", "multicap", "init", project, *options], cwd=root, check=True
    )
    params = project / "params.yaml"
    params.write_text(params.read_text().replace("  epochs: 4", "  epochs: 1").replace("1198", "0"))
    for name in ("corpus@own", "concepts@nouns", "embed_concepts@nouns", "dataset@test"):
        stage(project, *name.split("@"))
    stage(project, "references", "test-en")

    chosen = load_params(params).backbone
    backbone = load_backbone(chosen.name, chosen.revision).provenance
    items = [item for item, _ in storage.load(project / layout.dataset("test"), "dataset")["items"]]
    _save(
        project / layout.features("captions", "own"),
        backbone,
        dict(zip(sentences, features, strict=True)),
    )
    _save(
        project / layout.features("media", "test"), backbone, {i: pictures[int(i)] for i in items}
    )
    return project


def _save(path: Path, backbone: Provenance, vectors: dict[str, np.ndarray]) -> None:
    items = ((item, storage.text_hash(item), row[None]) for item, row in vectors.items())
    write_features(path, backbone, f"made up {MEDIA_PREPROCESSING}", items)


def after_embedding(project: Path) -> dict[str, object]:
    names = ["index@own", "neighbours@plus", "vocabulary@plus", "fit@plus", "train@plus"]
    names += ["predict@plus-en", "score@plus-en", "wording@own", "thumbnails@test"]
    names += ["embed_references@test-en", "received@test-en", "report@index"]
    costs: dict[str, object] = {name: stage(project, *name.split("@")) for name in names}
    size = sum(file.stat().st_size for file in (project / layout.model("plus")).iterdir())
    return costs | {"model_megabytes": round(size / 1e6)}


def streaming(project: Path) -> dict[str, Cost]:
    """On links to one cached picture, so that only what grows with their number is seen."""
    media, model, costs = project.with_name("media"), layout.model("plus"), {}

    def embed(files: list[str]) -> Cost:
        storage.save(project / layout.dataset("test"), "dataset", items=list(enumerate(files)))
        return stage(project, "embed_media", "test")

    embed(["0.jpg"])
    for count in (1_000, 100_000):
        costs[f"embed_media, {count:,} files"] = embed(["0.jpg"] * count)
    for minutes in (1, 30):
        video = inputs.video_file(media / f"{minutes}.mp4", 60 * minutes)
        costs[f"embed_media, a video of {minutes} min"] = embed([video.name])
    for count in (300, 3_000):
        (folder := media.with_name(f"links-{count}")).mkdir()
        for number in range(count):
            (folder / f"{number}.jpg").symlink_to(media / "0.jpg")
        command = "-m", "multicap", "caption", folder, "--model", model
        costs[f"caption, {count:,} files"] = run(project, *command)
    return costs


def main(sizes: list[int]) -> None:
    results: dict[str, object] = {}
    for rows in sizes:
        with TemporaryDirectory() as folder:
            project = make_project(Path(folder), rows)
            results[f"{rows:,} sentences"] = after_embedding(project)
            if rows == min(sizes):
                results["streaming"] = streaming(project)
        storage.write_json(inputs.OUT / "scale.json", results)
    print((inputs.OUT / "scale.json").read_text())


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or [60_000, 600_000])
