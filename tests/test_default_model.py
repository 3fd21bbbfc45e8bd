"""Which model a command uses without `--model`."""

import json
import shutil
from pathlib import Path

import pytest
import tiny
from servers import MODEL

from multicap import Captioner, UserError
from multicap.cli.main import main


@pytest.fixture
def used(cli, monkeypatch):
    """The model that each of the three commands would load, or their error."""

    def load(folder, **_):
        raise UserError(Path(folder).as_posix())

    def run():
        monkeypatch.setattr(Captioner, "load", load)
        tiny.picture(0).save("a.png")
        review = "review", ".", "--corrections", "fixes.csv", "--port", 0
        (said,) = {cli(*line)[0] for line in (["caption", "."], review, ["serve", "--port", 0])}
        return said.removeprefix("error: ")

    return run


def test_outside_a_project_the_model_must_be_named(used, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--model is needed" in used()


def test_a_project_uses_the_trained_model_that_has_learnt_most(used, init, cli, write, monkeypatch):
    photos = write("photos/a.jpg", "").parent
    tiny.picture(0).save(photos / "a.jpg")
    corpus = write("text.txt", "\n".join(dict(tiny.PAIRS)))
    pairs = write("pairs.csv", "image,caption\na.jpg,A red dog runs.\n")
    init("--corpus", corpus, "--media", photos, "--unlabelled", photos, "--pairs", photos, pairs)
    assert cli("add", "--pairs", photos, pairs)[0] == 0
    assert "Run `multicap repro`" in used()
    write("project/data/models/left-over/config.json", "")
    for name in ("text-only", "plus", "tuned", "added"):
        write(f"project/data/models/{name}/config.json", "")
        assert used() == f"data/models/{name}"
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert used() == "../data/models/added"


def test_it_names_the_model_beside_its_output(init, capsys):
    assert {"plus", "paper"} <= init().models.keys()
    for name in ("plus", "paper"):
        shutil.copytree(MODEL[1].with_name(name), f"data/models/{name}")
    tiny.picture(0).save("a.png")
    capsys.readouterr()
    with pytest.raises(SystemExit, match="0"):
        main(["caption", "a.png", "--json", "--backbone", str(MODEL[3])])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["nearest"]
    assert "Using the model data/models/plus." in printed.err
