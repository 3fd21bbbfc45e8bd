"""A large corpus: a sample of exact features, estimates for the rest, and a budget of steps."""

import random
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
import tiny
from workspace import Workspace

from multicap import UserError, layout
from multicap.encoding import estimate
from multicap.encoding.backbone import load_backbone
from multicap.encoding.cache import usage
from multicap.encoding.embed_text import embed_sentences, save_estimated
from multicap.encoding.estimate import Estimator, held_out_cosine, report_estimates
from multicap.encoding.features import ESTIMATED, load_features, save_features
from multicap.encoding.refill import refill_cache
from multicap.params import load_params, validate_params

SENTENCES = [english for english, _ in tiny.PAIRS]


def compositional(alphabet, joiner, count=600, seed=0):
    """Sentences of three words, whose features are the sums of their words' random vectors."""
    choose = random.Random(seed)
    vectors = dict(zip(alphabet, np.random.default_rng(seed).normal(size=(99, 32)), strict=False))
    drawn = [choose.sample(alphabet, 3) for _ in range(count)]
    sums = np.array([sum(map(vectors.get, words)) for words in drawn])
    return [*map(joiner.join, drawn)], sums / np.linalg.norm(sums, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("words", "joiner"),
    [
        ("red blue dog cat park road runs sits old young", " "),
        ("红 蓝 狗 猫 园 路 跑 坐 老 小", ""),
        ("लाल नीला कुत्ता बिल्ली बगीचा सड़क दौड़ता बैठा बूढ़ा छोटा", " "),
    ],
)
def test_new_sentences_are_estimated_in_any_script(words, joiner):
    sentences, features = compositional(words.split(), joiner)
    estimates = Estimator(sentences[:150], features[:150])(sentences[150:])
    assert (estimates * features[150:]).sum(axis=1).mean() > 0.97
    assert np.linalg.norm(estimates.astype(float), axis=1) == pytest.approx(1, abs=2e-3)


def test_the_dual_fit_in_blocks_is_plain_ridge_regression(monkeypatch):
    monkeypatch.setattr(estimate, "BLOCK", 16)
    sentences, features = compositional(list("abcdefgh"), " ", 80)
    fitted = Estimator(sentences[:50], features[:50])
    terms, mean = fitted._terms(sentences).toarray().astype(float), features[:50].mean(axis=0)
    gram = terms[:50].T @ terms[:50] + estimate.RIDGE * np.eye(terms.shape[1])
    plain = terms @ np.linalg.solve(gram, terms[:50].T @ (features[:50] - mean)) + mean
    plain /= np.linalg.norm(plain, axis=1, keepdims=True)
    assert fitted(sentences) == pytest.approx(plain, abs=2e-3)


def test_an_estimate_depends_on_its_own_sentence_alone():
    sentences, features = compositional(list("abcdefgh"), " ", 80)
    fitted, odd = Estimator(sentences, features), ["!!!", "wholly unknown words", "a b"]
    together = fitted([*odd, *sentences])[:3]
    assert np.isfinite(together).all()
    assert np.array_equal(together, np.concatenate([fitted([sentence]) for sentence in odd]))


def test_the_cosine_is_of_held_out_sentences_and_a_poor_one_warns(capsys):
    sentences, features = compositional(list("abcdefghijkl"), " ")
    report_estimates(5_000, sentences, features)
    assert re.search(r"Estimated 5,000 .* is 0\.99\d\.\n$", capsys.readouterr().err)
    unique = [f"word{number}" for number in range(len(features))]  # a fit learns these by heart
    assert held_out_cosine(unique, features) < 0.5
    report_estimates(5_000, unique, features)
    assert "Raise the corpus's `exact` in params.yaml, say to 1800" in capsys.readouterr().err


def test_estimates_are_marked_and_never_cached(siglip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    backbone, path = load_backbone(str(siglip)), layout.features("captions", "own")
    save_estimated(path, backbone, SENTENCES, 30)
    features = load_features(path)
    exact = [key != ESTIMATED for key in features.hashes]
    assert (features.ids, sum(exact), usage()[0].entries) == (SENTENCES, 30, 30)
    with h5py.File(path) as file:
        assert (file.attrs["version"], list(file["exact"])) == (2, exact)
    save_features(tmp_path / "copy.h5", features)
    assert (tmp_path / "copy.h5").read_bytes() == path.read_bytes()

    monkeypatch.setenv("MULTICAP_CACHE", str(tmp_path / "a teammate's"))
    refill_cache(tmp_path)
    assert usage()[0].entries == 30
    true = embed_sentences(backbone, {text: text for text in SENTENCES}).vectors
    assert list((true == features.vectors).all(axis=1)) == exact


def test_the_end_of_a_long_row_counts_in_the_sample_and_in_the_estimates(siglip, tmp_path):
    rows = [f"{'the ' * 20}{sentence}" for sentence in SENTENCES]
    save_estimated(tmp_path / "features.h5", load_backbone(str(siglip)), rows, 30)
    assert len(np.unique(load_features(tmp_path / "features.h5").vectors, axis=0)) == len(rows)


def test_the_sample_ignores_order_and_additions_embed_few(siglip, tmp_path, capsys):
    backbone, path = load_backbone(str(siglip)), tmp_path / "features.h5"
    sentences = [f"{text} {'a' * n}" for n in range(1, 101) for text in SENTENCES[:20]]

    def embedded(corpus):
        save_estimated(path, backbone, corpus, 300)
        return int(re.search(r"Embedded (\d+)", capsys.readouterr().err)[1])

    assert embedded(sentences) == 300
    first = load_features(path).vectors
    assert embedded(sentences[::-1]) == 0
    assert np.array_equal(load_features(path).vectors[::-1], first)
    assert embedded([*SENTENCES[:20], *sentences]) <= 9  # 3 are expected


@pytest.mark.parametrize(
    ("count", "options", "exact"),
    [(4_000, [], None), (4_001, [], 4_000), (4_001, ["--exact", "all"], None)],
)
def test_init_estimates_a_large_corpus_and_says_so(count, options, exact, write, tmp_path, capsys):
    from multicap.cli.main import main

    corpus = write("text.txt", "".join(f"A dog number {n} runs.\n" for n in range(count)))
    with pytest.raises(SystemExit):
        main(["init", str(tmp_path / "project"), "--corpus", str(corpus), *options])
    assert load_params(tmp_path / "project/params.yaml").corpora["own"].exact == exact
    assert ("`--exact all` embeds them all" in capsys.readouterr().err) == bool(exact)


def test_a_project_trains_on_estimates_within_its_budget(init, write, siglip, tmp_path, capsys):
    corpus = write("text.txt", "\n".join(SENTENCES))
    params = init("--corpus", corpus, "--exact", 20, "--backbone", siglip)
    work = Workspace(tmp_path)
    work.set(decoder__layers=1, training__max_steps=23)  # in the second epoch
    work.run_in_process("train@plus")
    assert "Estimated 28 sentences from 20" in capsys.readouterr().err
    assert work.read("data/curves/plus.json")[-1]["step"] == 23
    assert Path("data/models/plus/memory.json").is_file()

    content = params.model_dump()
    content["methods"]["plus"]["memory"] = False
    with pytest.raises(UserError, match="exact features only"):
        validate_params(content)
