"""The README's commands, in a copy of the checkout, from a wheel and on the real backbone."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections import deque
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

import httpx
import pytest
import tiny
from imports import ROOT
from pycocoevalcap.cider.cider import Cider
from workspace import blocks

from multicap.text.concepts import everyday_nouns

pytestmark = pytest.mark.slow

MAKE, WHOLE_JOB, SERVE = blocks("README.md", "sh")


def run(script, folder):
    """With the user's own caches, to share the embeddings of an earlier `make`."""
    env = {k: v for k, v in os.environ.items() if k not in ("MULTICAP_CACHE", "MAKEFLAGS")}
    return subprocess.check_output(["bash", "-ec", script], cwd=folder, env=env, encoding="utf-8")


def environment(folder, package):
    """A new one, which borrows the dependencies of this one: they are several gigabytes."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--no-deps", package], check=True)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return site / "multicap"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    root = tmp_path_factory.mktemp("readme")
    listed = run("git ls-files -z --cached --others --exclude-standard", ROOT).split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), listed):
        (root / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / name, root / "clone" / name)
    identity = "-c user.name=test -c user.email=test@example.com"
    run(f"git init -q && git add --all && git {identity} commit -qm Copy", root / "clone")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--no-deps", "./clone"], cwd=root)
    environment(root / "env", *root.glob("*.whl"))
    (root / "env/installed").touch()  # for make
    (root / "clone/.venv").symlink_to(root / "env")
    return root / "clone"


def test_the_wheel_and_an_install_from_git_hold_the_same_whole_package(clone, tmp_path):
    def files(package):
        found = (p for p in package.rglob("*") if p.is_file() and p.suffix != ".pyc")
        return {path.relative_to(package): path.read_bytes() for path in found}

    wheel = files(*clone.glob(".venv/lib/*/site-packages/multicap"))
    assert files(environment(tmp_path / "env", f"git+{clone.as_uri()}")) == wheel
    assert {p: x for p, x in wheel.items() if p.parts[0] != "template"} == files(clone / "pipeline")
    assert Path("py.typed") in wheel
    imported = run("env/bin/python -c 'import multicap; print(multicap.__file__)'", tmp_path)
    assert imported.startswith(str(tmp_path))
    run("env/bin/multicap init starter && cd starter && ../env/bin/multicap repro corpus", tmp_path)
    assert (tmp_path / "starter/data/corpora/starter/source.json").exists()


def ciders_by_shift(predictions, lang):
    """With each caption for its own photograph, then for the next one, and so on."""

    def words(text):
        return " ".join(re.findall(r"[一-鿿]|\w+", text.lower()))

    table = (ROOT / "data/starter/references.tsv").read_text("utf-8").splitlines()
    rows = [*csv.DictReader(table, delimiter="\t")]
    references = {
        number: [words(row[lang]) for row in rows if Path(row["image"]).stem == one["image_id"]]
        for number, one in enumerate(predictions)
    }
    captions = deque([words(one["caption"])] for one in predictions)
    for _ in predictions:
        yield Cider().compute_score(references, dict(enumerate(captions)))[0]
        captions.rotate()


def test_make_captions_photographs_in_four_languages(clone):
    make, make_test = MAKE.splitlines()
    assert "| paper-fr " in run(make, clone)
    assert "pytest" in run(make_test.replace("make", "make --dry-run", 1), clone)  # this run
    assert run("git ls-files --others --exclude-standard", clone).split() in ([], [".venv"])

    results = clone / "data/results"
    ciders = {
        p.parent.name: json.loads(p.read_bytes())["CIDEr"] for p in results.glob("*/metrics.json")
    }
    assert len(ciders) == 8
    shown = re.findall(
        r"\| (\w+-\w+) .*\| ([\d.]+) to ([\d.]+) ", (ROOT / "README.md").read_text("utf-8")
    )
    assert shown
    for name, low, high in shown:
        assert float(low) < ciders[name] < float(high), name
    # On ten photographs a score swings with the hardware's rounding, so each has its own control.
    for name in ciders:
        predictions = json.loads((results / name / "predictions.json").read_bytes())
        own, *shifted = ciders_by_shift(predictions, name.split("-")[1])
        assert own > 2 * fmean(shifted), name
    options = "--model data/models/paper --lang zh --json"
    output = run(f".venv/bin/multicap caption data/samples/photos {options}", clone)
    captions = [json.loads(line) for line in output.splitlines()]
    predictions = json.loads((results / "paper-zh/predictions.json").read_bytes())
    assert [c["caption"] for c in captions] == [p["caption"] for p in predictions]
    assert "a cat" in next(c["concepts"] for c in captions if "chelsea" in c["path"])
    report = (clone / "data/report/index.html").read_text("utf-8")
    gaps = dict(re.findall(r"(\w+) on photos-en: gap ([\d.]+)", report))
    assert float(gaps["plus"]) < float(gaps["paper"])
    assert "Concept prompts" in report


@contextmanager
def serving(command, folder):
    command = f"exec ../env/bin/{command.split(' #')[0].strip()} --port 0"
    with subprocess.Popen(
        command, shell=True, cwd=folder, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield next(line for line in server.stderr if "Serving at" in line).split()[-1]
            server.terminate()
            log = server.communicate(timeout=60)[1]
            assert (server.returncode, "Traceback" in log) == (0, False), log
        finally:
            server.kill()


def test_the_whole_job_goes_from_an_export_to_a_filled_table(clone):
    from skimage import data, io

    root, shop = clone.parent, clone.parent / "shop"
    brands = ["Northwind", "Fabrikam", "Tailspin"]
    rows = [
        f",{brand},{brand} {english[2:]},{english.split()[2]},{english.split()[1]}"
        for english, _ in tiny.PAIRS
        for brand in brands
    ]
    old = "old-1.jpg,Northwind,Northwind red cup stands in the park.,cup,red"
    table = ["image,brand,title,type,colour", old, *rows]
    table += ["new-1.jpg,Contoso,,,", "clip.mp4,Fabrikam,,,"]
    (root / "products.csv").write_text("\n".join(table))
    (root / "old-photos").mkdir()
    io.imsave(root / "old-photos/old-1.jpg", data.coffee())
    (root / "photos").mkdir()
    io.imsave(root / "photos/new-1.jpg", data.chelsea())
    tiny.video(root / "photos/clip.mp4")

    learn, review, write_back = re.split(r"(multicap review .*)\n", WHOLE_JOB)
    fewer_nouns = f"sed -i 's/count: {len(everyday_nouns())}/count: 50/' params.yaml"
    run(learn.replace("multicap repro", f"{fewer_nouns}\nmulticap repro"), clone)
    with serving(review, shop) as address:
        assert httpx.get(address, timeout=60).status_code == 200
        news = httpx.post(f"{address}changes", json={}, timeout=60).json()
        saved = {"caption": "Fabrikam test pattern", "status": "edited", "values": {"type": "bird"}}
        change = {"name": "clip.mp4", "saved": saved, "was": None}
        asked = {"lang": news["lang"], "changes": [change]}
        httpx.post(f"{address}decisions", json=asked, timeout=60).raise_for_status()
    run(f"../env/bin/{write_back}", shop)
    *kept, cat, clip = csv.reader((shop / "products-new.csv").read_text("utf-8").splitlines())
    assert [",".join(row) for row in kept] == table[:-2]
    assert re.match(r"Contoso \w+ cat ", cat[2])
    assert cat[3:] == ["cat", cat[2].split()[1]]
    assert clip[2:4] == ["Fabrikam test pattern", "bird"]
    (root / "example.py").write_text(*blocks("README.md", "python"))
    assert cat[2] in run("../env/bin/python ../example.py", shop)

    serve, curl = SERVE.splitlines()
    with serving(serve, shop) as address:
        assert httpx.get(address, timeout=60).status_code == 200
        answer = run(curl.replace("http://127.0.0.1:7860", address), shop)
    assert json.loads(answer)["caption"] == cat[2]
