"""`multicap add`: what a project holds after it, however often it is run."""

import shutil
from pathlib import Path

import pytest
import tiny

from multicap.params import load_params
from multicap.reading.dataset import list_dataset, read_references
from multicap.storage import file_hash

PHOTOS, PARAMS = Path("../photos"), Path("params.yaml")


@pytest.fixture
def project(init, write, tmp_path):
    def make(*options):
        for name in "abc":
            write(f"photos/{name}.jpg", f"picture {name}")  # `add` opens none
        corpus = write("text.txt", "\n".join(dict(tiny.PAIRS)))
        return init("--corpus", corpus, "--media", tmp_path / "photos", *options)

    return make


@pytest.fixture
def add(cli):
    def run(*rows, pairs=False, header="image,caption", name="fixes.csv"):
        Path(name).write_text("\n".join([header, *rows]) + "\n")
        status, printed = cli("add", *(["--pairs", PHOTOS] if pairs else ["--corrections"]), name)
        assert status == 0
        return printed

    return run


def learnt(lang="en"):
    """By each picture's content, as the stages read them. No other copy may lie there."""
    params = load_params()
    files = list_dataset(dataset := params.datasets["added"])
    assert len(files) == len(list(Path(dataset.media).glob("*/*")))
    found = read_references(params.pairs["added"].captions(lang), list(files))
    return {Path(dataset.media, files[item]).read_text(): texts for item, texts in found.items()}


def hashed(name, caption):
    return f"{PHOTOS}/{name}.jpg,{caption},{file_hash(PHOTOS / f'{name}.jpg')}"


@pytest.mark.parametrize("pairs", [False, True])
def test_identical_files_are_one_picture_with_the_captions_of_both(pairs, project, add):
    project()
    shutil.copy(PHOTOS / "a.jpg", PHOTOS / "b.jpg")
    add("a.jpg,One.", "b.jpg,Two.", pairs=pairs)
    assert learnt() == {"picture a": ["One.", "Two."]}
    add("b.jpg,Three.", pairs=pairs, name="more.csv")
    assert learnt() == {"picture a": ["One.", "Three."]}
    (PHOTOS / "a.jpg").rename(PHOTOS / "renamed.jpg")
    add("renamed.jpg,Four.", pairs=True)
    assert learnt() == {"picture a": ["Four.", "Three."]}


def test_a_withdrawn_decision_is_taken_out_and_no_other(project, add):
    before = project()
    add("c.jpg,Pair.", pairs=True, name="pairs.csv")
    add("a.jpg,One.", "b.jpg,Two.")
    assert "withdrawn or replaced: 1 " in add("b.jpg,Two.")
    assert learnt() == {"picture b": ["Two."], "picture c": ["Pair."]}
    add("a.jpg,A file begun anew.")
    assert len(learnt()) == 3
    add()
    assert learnt() == {"picture c": ["Pair."]}
    assert "None is left" in add("c.jpg,")
    assert load_params() == before


def test_an_unchecked_caption_is_not_learnt(project, add, cli):
    project()
    header = "image,caption,status"
    Path("all.csv").write_text(f"{header}\na.jpg,Guess.,unchecked\n")
    assert "only unchecked captions" in cli("add", "--corrections", "all.csv")[0]
    add("a.jpg,One.,accepted", "b.jpg,Two.,edited", "c.jpg,Guess.,unchecked", header=header)
    assert learnt() == {"picture a": ["One."], "picture b": ["Two."]}
    add("a.jpg,One.,accepted", "b.jpg,Guess.,unchecked", header=header)
    assert learnt() == {"picture a": ["One."]}


def test_a_picture_that_is_only_missing_keeps_its_copy(project, add):
    project()
    rows, header = [hashed("a", "One."), "b.jpg,Two.,", hashed("c", "Three.")], "image,caption,hash"
    add(*rows, header=header)
    (PHOTOS / "a.jpg").unlink()
    (PHOTOS / "b.jpg").unlink()
    (PHOTOS / "c.jpg").rename(PHOTOS / "d.jpg")
    add(*rows, header=header)
    assert learnt() == {"picture a": ["One."], "picture b": ["Two."], "picture c": ["Three."]}


@pytest.mark.parametrize("pairs", [False, True])
def test_a_retouched_picture_replaces_its_old_copy(pairs, project, add):
    project()
    add("a.jpg,One.", "b.jpg,Two.", pairs=pairs)
    (PHOTOS / "a.jpg").write_text("retouched")
    add("a.jpg,One.", "b.jpg,Two.", pairs=pairs)
    assert learnt() == {"retouched": ["One."], "picture b": ["Two."]}


def test_captions_without_a_record_of_their_sources_are_kept_or_replaced(project, add):
    """As release 0.2.0 left them."""
    project()
    add("a.jpg,One.", "b.jpg,Two.")
    Path("data/added/sources.json").unlink()
    add("b.jpg,New.", "c.jpg,Three.")
    assert learnt() == {"picture a": ["One."], "picture b": ["New."], "picture c": ["Three."]}


def test_params_keep_every_comment_and_the_users_own_values(project, add):
    project()
    add("a.jpg,One.")
    lines = PARAMS.read_text().replace("frames: 8", "frames: 3").splitlines()
    PARAMS.write_text(text := "".join(f"{line}\n# note {n}.\n" for n, line in enumerate(lines)))
    add("a.jpg,One.", "b.jpg,Two.")
    assert PARAMS.read_text() == text
    add("a.jpg,Eins.,de", "b.jpg,Zwei.,de", header="image,caption,lang", name="de.csv")
    assert learnt("de") == {"picture a": ["Eins."], "picture b": ["Zwei."]}
    assert all(f"# note {n}." in PARAMS.read_text() for n in range(len(lines)))
    assert load_params().datasets["added"].frames == 3


def test_the_model_starts_from_what_unlabelled_pictures_have_taught(project, add, write):
    project("--unlabelled", write("others/x.jpg", "").parent)
    assert "starts from data/models/plus." in add("a.jpg,One.")
    params = load_params()
    assert params.paired_models["tuned"].start == "data/models/plus"
    assert params.training_of("tuned").epochs == 0
    assert params.evaluations["tuned-en"].model == "tuned"
