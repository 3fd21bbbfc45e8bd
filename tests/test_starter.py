"""The starter as a user gets it: from a wheel, on the real backbone."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from imports import ROOT

pytestmark = pytest.mark.slow


def test_the_starter_captions_photographs_in_four_languages(tmp_path, monkeypatch):
    monkeypatch.delenv("MULTICAP_CACHE")  # share the embeddings of an earlier `make`
    source, site = tmp_path / "source", tmp_path / "site"
    ignored = shutil.ignore_patterns(".venv", ".git", ".*_cache", "cache", "build", "*.egg-info")
    shutil.copytree(ROOT, source, ignore=ignored)
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, source]
    subprocess.run(pip, check=True)

    def multicap(*arguments, cwd=tmp_path / "project"):
        command = [sys.executable, "-m", "multicap", *arguments]
        env = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=cwd, env=env, encoding="utf-8")

    (site / "multicap/template/data/README.md").write_text("from the wheel")
    multicap("init", "project", cwd=tmp_path)
    assert (tmp_path / "project/data/README.md").read_text() == "from the wheel"
    multicap("repro")
    assert "| paper-fr " in multicap("results")

    results = tmp_path / "project/data/results"
    # Over all evaluations: on ten photographs, one alone swings with the hardware's rounding.
    ciders = [json.loads(path.read_bytes())["CIDEr"] for path in results.glob("*/metrics.json")]
    assert len(ciders) == 8
    assert sum(ciders) / 8 > 40
    options = ["--model", "data/models/paper", "--lang", "zh", "--json"]
    output = multicap("caption", "data/samples/photos", *options)
    captions = [json.loads(line) for line in output.splitlines()]
    predictions = json.loads((results / "paper-zh/predictions.json").read_bytes())
    assert [c["caption"] for c in captions] == [p["caption"] for p in predictions]
    assert "a cat" in next(c["concepts"] for c in captions if "chelsea" in c["path"])
