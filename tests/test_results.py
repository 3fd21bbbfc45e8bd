"""Paired comparisons: between evaluations, and with an earlier commit or experiment."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from dvc.repo import Repo
from scipy import stats

from multicap import layout, storage
from multicap.params import load_params
from multicap.project.params_file import STARTER
from multicap.reporting.caveats import caveats
from multicap.reporting.comparison import difference, rankings
from multicap.reporting.evaluation import Evaluation
from multicap.reporting.gallery import beside
from multicap.scoring.intervals import difference_interval, score_interval
from multicap.scoring.metrics import score

HARDNESS = np.random.default_rng(0).exponential(100, 40)  # what all models' scores share
NOISE = np.tile([5.0, -5.0], 20)


def ranked(ciders, models=None, **metrics):
    """Each evaluation is of the model of its name. By default, these differ in their epochs."""
    params = load_params(STARTER)
    plus, entry = params.models["plus"].model_dump(), params.evaluations["plus-en"].model_dump()
    distinct = {name: plus | {"training": {"epochs": n}} for n, name in enumerate(ciders, 1)}
    entries = {name: entry | {"model": name} for name in ciders}
    params = params.but((models or {"models": distinct}) | {"evaluations": entries})
    evaluations = [
        Evaluation(
            name,
            params.evaluations[name],
            {"CIDEr": np.mean(values)} | metrics.get(name, {}),
            {item: {"CIDEr": x, "references": ["A dog."]} for item, x in enumerate(values)},
        )
        for name, values in ciders.items()
    ]
    (ranking,) = rankings(params, evaluations)
    return ranking


def exact_p(differences):
    return stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue


@pytest.mark.parametrize("items", range(6, 13))
def test_the_paired_interval_ends_where_the_exact_test_changes_its_verdict(items):
    differences = np.random.default_rng(items).exponential(30, items) - 20
    low, high = difference_interval(differences)
    rejected = [
        exact_p(differences - x - step) <= 0.05 for x in (low, high) for step in (-1e-6, 1e-6)
    ]
    assert rejected == [True, False, False, True]


def test_the_paired_interval_of_many_items_is_students_in_any_order():
    differences = np.random.default_rng(1).normal(3, 20, 40)
    expected = stats.ttest_1samp(differences, 0).confidence_interval()
    assert difference_interval(differences) == pytest.approx(tuple(expected), abs=0.3)
    assert difference_interval(differences[::-1]) == difference_interval(differences)


@pytest.mark.parametrize("items", [10, 40])
def test_five_better_captions_may_be_chance_and_six_are_a_lead(items):
    gains = np.pad([30.0, 40, 50, 60, 70, 80], (items - 6, 0))
    five = np.where(gains > 30, gains, 0)
    assert exact_p(five[-10:]) == 0.0625
    level = HARDNESS[:items]
    assert ranked({"a": level + five, "b": level}).verdicts()[0].endswith("may be chance.")
    assert ranked({"a": level + gains, "b": level}).verdicts()[0].endswith("a clear lead.")


def test_no_lead_is_clear_on_five_items():
    assert ranked({"a": HARDNESS[:5] + 90, "b": HARDNESS[:5]}).verdicts() == [
        "a leads b by 90.0 CIDEr (too few items), which may be chance."
    ]


def test_a_lead_is_clear_although_the_separate_intervals_overlap():
    ciders = {"third": HARDNESS - 20, "second": HARDNESS, "first": HARDNESS + 4 + NOISE}
    assert score_interval(ciders["first"] / 100)[0] < score_interval(ciders["second"] / 100)[1]
    ranking = ranked(ciders)
    assert [row.name for row in ranking.rows] == ["first", "second", "third"]
    assert difference(ranking.rows[2], ranking.rows[0]).mean == pytest.approx(-24)
    (verdict,) = ranking.verdicts()
    assert re.fullmatch(r"first leads second by 4.0 CIDEr \(2.\d to 5.\d\), a clear lead.", verdict)


def test_a_small_lead_may_be_chance_and_equals_have_none():
    assert "may be chance" in ranked({"a": HARDNESS, "b": HARDNESS + 1 + NOISE}).verdicts()[0]
    assert ranked({"a": HARDNESS, "b": HARDNESS}).verdicts() == ["a and b score the same."]
    assert ranked({"a": HARDNESS}).verdicts() == []


def test_seeds_are_averaged_before_they_are_compared():
    plus = load_params(STARTER).models["plus"].model_dump()
    models = {
        "models": {f"m-seed{n}": plus | {"training": {"seed": n}} for n in (0, 1)},
        "adapted_models": {
            f"adapted-seed{n}": {"model": f"m-seed{n}", "dataset": "photos"} for n in (0, 1)
        },
    }
    shifts = {"m-seed0": 9, "m-seed1": -15, "adapted-seed0": 1, "adapted-seed1": -1}
    ranking = ranked({name: HARDNESS + shift for name, shift in shifts.items()}, models)
    assert ranking.verdicts() == ["adapted leads m by 3.0 CIDEr (3.0 to 3.0), a clear lead."]


def test_unlabelled_pictures_do_not_take_the_lead_from_text_alone():
    ciders = {"adapted": HARDNESS + 9, "plus": HARDNESS + 2, "paper": HARDNESS}
    assert ranked(ciders, adapted={"unlabelled": 30, "seen_pictures": 0.5}).verdicts() == [
        "plus leads paper by 2.0 CIDEr (2.0 to 2.0), a clear lead.",
        "adapted (with unlabelled pictures) leads plus by 7.0 CIDEr (7.0 to 7.0), "
        "which may come of its leak.",
    ]


def test_a_stale_result_is_not_compared(capsys):
    assert ranked({"a": HARDNESS, "b": HARDNESS[:30]}).verdicts() == []
    assert "`multicap repro` brings them up to date" in capsys.readouterr().err


def test_a_card_keeps_room_for_its_models_other_languages():
    entry = load_params(STARTER).evaluations["plus-en"]

    def evaluation(model, lang, cider=0):
        own = entry.but({"model": model, "lang": lang})
        return Evaluation(f"{model}-{lang}", own, {"CIDEr": cider}, {})

    subject = evaluation("own", "en")
    every = [evaluation("m0", "zh"), evaluation("own", "zh"), subject]
    every += [evaluation(f"m{n}", "en", n) for n in range(9)]
    assert [e.name for e in beside(subject, every[:4])] == ["m0-en", "own-zh", "m0-zh"]
    assert [e.name for e in beside(subject, every)][4:] == ["m4-en", "m3-en", "own-zh"]


def test_only_an_unusual_share_of_references_is_a_leak():
    usual = {"items": 9, "skipped": 1, "seen_items": 0.0, "seen_references": 1.0}
    scores = {"a": usual, "b": usual | {"seen_references": 20.0}}
    evaluations = [Evaluation(name, None, metrics, {}) for name, metrics in scores.items()]
    assert caveats(load_params(STARTER), evaluations) == [
        "Each evaluation: 1 of 10 files could not be read, and no score counts them.",
        "b: 20% of the long references are in the training text. "
        "Such a leak makes scores too high.",
    ]


def git(*commands):
    for command in commands:
        subprocess.run(["git", *command.split()], check=True, capture_output=True)


@pytest.fixture
def committed(work, monkeypatch):
    """A project that DVC has run, within a larger repository, whose commit has the tag `first`."""
    monkeypatch.chdir(work.project)
    shutil.rmtree(".git")
    for name in ("plus-en", "plus-zh"):  # its five items are too few for a verdict
        rewrite(name, lambda items: items | {f"{i} again": x for i, x in items.items()})
    git("init ..", "config user.name test", "config user.email test@example.com")
    with Repo() as repo:
        repo.commit("score", force=True)
    git("add .", "commit --message=Run", "tag first")
    return work


def rewrite(name, change):
    """As if `score` had run again. Returns the items before and after."""
    stored = storage.load(path := layout.exhibit("scores", name), "scores")
    before = dict(stored["items"])
    after = change(json.loads(json.dumps(before)))
    storage.write_json(path, stored | {"items": [*after.items()]})
    return before, after


def cider_of(items):
    columns = ({item: x[key] for item, x in items} for key in ("caption", "references"))
    return score(*columns, "zh")["CIDEr"]


def perfect(items):
    return {item: x | {"caption": x["references"][0]} for item, x in items.items()}


def changes(cli, revision):
    status, output = cli("results", "--against", revision)
    assert status == 0, status
    lines = output.split(f"CIDEr since {revision}")[1].splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "|" in line]
    return {name: cells for name, *cells in rows[2:]}, output


def test_results_against_a_commit_and_an_experiment(committed, cli):
    before, _ = rewrite("plus-zh", perfect)
    cider = cider_of(before.items())
    rows, _ = changes(cli, "HEAD")
    assert float(rows["plus-zh"][0]) == pytest.approx(cider, abs=0.06)
    assert float(rows["plus-zh"][2]) == pytest.approx(1000 - cider, abs=0.06)
    assert (rows["plus-zh"][1], *rows["plus-zh"][4:]) == ("1000.0", "higher", "10")
    assert rows["plus-en"][2:] == ["+0.0", "0.0 to 0.0", "same captions", "10"]

    with Repo() as repo:
        repo.commit("score@plus-zh", force=True)
        repo.experiments.save(name="best-yet")
    rewrite("plus-zh", lambda _: before)
    rows, _ = changes(cli, "best-yet")
    assert (rows["plus-zh"][0], rows["plus-zh"][4]) == ("1000.0", "lower")


def test_only_items_with_the_same_references_are_compared_and_both_are_scored_anew(committed, cli):
    def correct_one(items):
        next(iter(items.values()))["references"] = ["别的东西。"]
        return items

    before, _ = rewrite("plus-zh", correct_one)
    rewrite("plus-en", lambda items: {f"new {item}": x for item, x in items.items()})
    rows, output = changes(cli, "first")
    assert float(rows["plus-zh"][0]) == pytest.approx(cider_of([*before.items()][1:]), abs=0.06)
    assert rows["plus-zh"][4:] == ["same captions", "9"]
    assert "first has no comparable result for: plus-en." in output


def test_a_revision_that_cannot_be_compared_says_why(committed, cli):
    assert "frist is no commit or experiment" in cli("results", "--against", "frist")[0]
    git("rm --cached dvc.lock", "commit --message=Unrun")
    assert "HEAD has nothing to compare with" in cli("results", "--against", "HEAD")[0]
    shutil.rmtree(".dvc/cache")
    assert "neither in DVC's cache nor on its remote" in cli("results", "--against", "first")[0]


def test_results_names_the_leader_and_sets_unlabelled_pictures_apart(work, cli, monkeypatch):
    monkeypatch.chdir(work.project)
    work.set(evaluations__again=load_params().evaluations["plus-en"].model_dump())
    stored = storage.load(layout.exhibit("scores", "plus-en"), "scores")
    stored["metrics"] |= {"unlabelled": 1200, "seen_pictures": 0.0}
    for _, item in stored["items"]:
        item["CIDEr"] += 2
    storage.write_json(layout.metrics("again"), stored["metrics"])
    status, output = cli("results")  # without each item's score
    assert (status, "Leads" in output) == (0, False)
    storage.write_json(layout.exhibit("scores", "again"), stored)
    plain, apart = cli("results")[1].split("With unlabelled pictures:")
    assert ("| plus-en " in plain, "again" in plain, "| again " in apart) == (True, False, True)
    assert "again: the model also learnt from 1,200 unlabelled pictures." in apart
    assert "- test-en: again (with unlabelled pictures) leads plus-en by 2.0 CIDEr" in apart
    assert "leak" not in apart
