"""The whole job outside the checkout, with an install from a git URL and a tiny backbone."""

import csv
import re
import shutil
import subprocess
import sys

import pytest
import tiny
from imports import ROOT
from workspace import Workspace, shell

from multicap.reach import Library


@pytest.mark.slow
def test_an_install_from_git_goes_from_an_export_to_a_filled_table(siglip, tmp_path):
    listed = shell("git ls-files -z --cached --others --exclude-standard", ROOT, tmp_path)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / name, tmp_path / "clone" / name)
    shell("git init -q && git add --all && git commit -qm Copy", tmp_path / "clone", tmp_path)
    env = tmp_path / "env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", env], check=True)
    pip = [sys.executable, "-m", "pip", "--python", env / "bin/python", "install", "--no-deps"]
    subprocess.run([*pip, f"git+{(tmp_path / 'clone').as_uri()}"], check=True)
    shutil.rmtree(tmp_path / "clone")
    # The dependencies are borrowed from this environment: they are several gigabytes.
    (site,) = env.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text("\n".join(filter(_holds_packages, sys.path)))

    rows = [f",{b},{b} {text[2:]}" for text, _ in tiny.PAIRS for b in ("Northwind", "Fabrikam")]
    table = ["image,brand,title", *rows, "new-1.jpg,Contoso,"]
    (tmp_path / "products.csv").write_text("\n".join(table))
    (tmp_path / "photos").mkdir()
    tiny.picture(0).save(tmp_path / "photos/new-1.jpg")
    work, multicap = Workspace(tmp_path), env / "bin/multicap"
    options = f"--corpus products.csv --column title --fact brand --backbone {siglip}"
    shell(f"{multicap} init project {options}", tmp_path, tmp_path)
    work.set(decoder__width=32, training__epochs=5, training__learning_rate=0.01)
    options = "--model data/models/plus --facts ../products.csv --fill title --csv new.csv"
    shell(f"{multicap} repro && {multicap} caption ../photos {options}", work.project, tmp_path)

    *_, filled = csv.reader((work.project / "new.csv").read_text("utf-8").splitlines())
    assert re.fullmatch(r"Contoso \w+ \w+ stands in the \w+\.", filled[2])
    assert (work.project / "data/report/index.html").exists()
    # So a teammate with the same release, however it was installed, reruns nothing.
    with work.entered():
        assert work.read("data/inputs/fit.json") == {"<code>": Library().hash("fit")}


def _holds_packages(folder):
    return folder.endswith("site-packages")
