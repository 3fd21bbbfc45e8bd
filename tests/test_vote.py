"""What makes a caption of `plus` specific and sound, and the same in each language."""
# ruff: noqa: F811

from dataclasses import replace

import pytest
from learning import predict as run
from test_plus import TARGETS, choose, folder, model, picture  # noqa: F401

from multicap.captioning.request import Request
from multicap.captioning.steps import Steps
from multicap.hardware import detect_hardware
from multicap.methods.plus import Plus
from multicap.project.learning import decoding_for


def but(model, **decoding):
    return replace(model, decoding=model.decoding.but(decoding))


def test_detail_rewards_what_the_voters_say_and_nothing_else(model):
    short, true = "A red dog.", "A red dog stands in the park."
    captions, voters = [short, true, "A red dog garden street park."], [short, true]
    plain = {"evidence": 0, "copy_penalty": 0, "known_runs": 0}
    assert choose(model, captions, voters, [0.8, 0.2], **plain)[0].caption == short
    ranked = choose(model, captions, voters, [0.8, 0.2], **plain, detail=1)
    assert [candidate.caption for candidate in ranked[:2]] == [true, short]


@pytest.mark.parametrize("broken", ["A dog red stands in the park.", "A red dog stands in the."])
def test_a_run_of_words_that_the_corpus_lacks_costs_a_caption_the_vote(model, broken):
    captions = [broken, "A blue cat stands in the garden."]
    for runs, winner in zip((0, 3), captions, strict=True):
        assert (
            choose(model, captions, [broken, captions[1]], [0.9, 0.1], evidence=0, known_runs=runs)[
                0
            ].caption
            == winner
        )


def test_the_nearest_sentences_are_candidates_that_obey_the_request(model):
    items, narrow = [picture("red", "dog", "park")], but(model, candidates=1, quotes=6)
    (found,) = run(narrow, items)
    assert set(found.nearest) < {candidate.caption for candidate in found.candidates}
    assert len(run(but(narrow, quotes=0), items)[0].candidates) == 1
    (found,) = Steps(narrow, detect_hardware()).predict(items, "en", [Request(never=["park"])])
    assert not any("park" in candidate.caption for candidate in found.candidates)


def test_a_sentence_of_the_corpus_is_a_candidate_however_short(model):
    wordy = but(model, candidates=1, quotes=6, min_length=15)
    (found,) = run(wordy, [picture("red", "dog", "park")])
    assert set(found.nearest) < {candidate.caption for candidate in found.candidates}


def test_other_languages_follow_the_first(model):
    """Only Chinese has the sentences about cats, so alone it would name the cat that it sees."""
    memory = model.method.memory
    english = ["" if "cat" in text else text for text in memory.sentences["en"]]
    method = Plus(
        model.method.settings, replace(memory, sentences=memory.sentences | {"en": english})
    )
    model, items = but(replace(model, method=method), quotes=48), [picture("red", "cat", "park")]
    translation = dict(zip(*TARGETS.values(), strict=True))
    lead = run(model, items)[0].caption
    assert "cat" not in lead
    assert "猫" in run(but(model, follow=0), items, "zh")[0].caption
    assert run(but(model, follow=20), items, "zh")[0].caption == translation[lead]


def test_a_new_projects_vote_follows_its_corpus():
    titles = decoding_for(["Blue Polo Shirt"] * 20_000, "en")
    described = decoding_for(["A small bird with a red crown sits on a branch."] * 900, "en")
    keys = "voters", "known_runs", "claims"
    assert [titles[key] for key in keys] == [500, 2, 1]
    assert [described[key] for key in keys] == [100, 3, 0.7]
