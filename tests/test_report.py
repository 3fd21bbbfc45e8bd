"""The report of a project whose text, ids and references all try to be markup."""

import base64
import io
import re
import shutil
from dataclasses import replace
from html import escape

import numpy as np
import pytest
import tiny
from browser import PHONE, browser_page, fits_width
from PIL import Image
from workspace import Workspace

from multicap.encoding.features import load_features
from multicap.methods.paper import Paper
from multicap.models.model import load_model
from multicap.params import load_params
from multicap.project.params_file import STARTER
from multicap.reporting.charts import BOTTOM, LEFT, RIGHT, TOP, chart
from multicap.reporting.gap import modality_map, received
from multicap.reporting.page import few_shot_charts
from multicap.reporting.studies import ablations, evaluations_by_seeds

SCRIPT = "<script>alert(1)</script>"
NAME = 'x"><img src=x onerror=alert(2)>'


@pytest.fixture(scope="module")
def reported(once, siglip):
    return Workspace(once("reported", lambda root: run_project(Workspace(root), siglip)))


def run_project(work, siglip):
    (work.root / "text.txt").write_text("".join(f"{en} {SCRIPT}\n" for en, _ in tiny.PAIRS))
    (media := work.root / "media").mkdir()
    names = [f"{NAME}.png", *(f"{n}.png" for n in range(6))]
    for seed, name in enumerate(names):
        tiny.picture(seed, (400, 300)).save(media / name)
    tiny.video(media / "clip.mp4")
    rows = zip([*names, "clip.mp4"], tiny.PAIRS[::5], strict=False)
    (work.root / "truth.tsv").write_text("".join(f"{n}\t{en} {SCRIPT}\n" for n, (en, _) in rows))
    options = ["--corpus", "text.txt", "--media", "media", "--references", "truth.tsv"]
    work.run("multicap", "init", "project", *options, "--backbone", siglip, cwd=work.root)
    plain = {"corpus": "own", "concepts": "none", "vocabulary": "learnt", "languages": ["en"]}
    test = {"dataset": "test", "lang": "en", "references": "test-en", "output": "predictions"}
    work.set(
        decoder={"layers": 1, "width": 32, "heads": 2, "feedforward": 64},
        training={"epochs": 25, "batch_size": 16, "learning_rate": 0.01},
        scoring__meteor=False,
        methods__base={"prompts": 0, "neighbours": 1, "noise": 0.0},
        **{"models__ablation-base": plain | {"method": "base"}},
        **{"evaluations__ablation-base-en": test | {"model": "ablation-base"}},
    )
    work.run_in_process()


def html(work):
    return (work.project / "data/report/index.html").read_text("utf-8")


def test_users_text_stays_text_and_nothing_is_linked(reported):
    page = html(reported)
    caption = reported.read("data/results/plus-en/predictions.json")[0]["caption"]
    assert SCRIPT in caption
    assert escape(caption) in page
    assert "<script" not in page
    assert NAME not in page
    assert set(re.findall(r' (?:src|href)="(data:|#|.)', page)) == {"data:", "#"}


def test_the_gallery_ranks_by_ciders_whose_mean_is_the_tables(reported):
    items = dict(reported.read("data/exhibits/scores/plus-en.json")["items"])
    metrics = reported.read("data/results/plus-en/metrics.json")
    ciders = sorted(item["CIDEr"] for item in items.values())
    assert np.mean(ciders) == pytest.approx(metrics["CIDEr"], abs=0.02)
    assert ciders[0] < ciders[-1]
    page = html(reported)
    assert f"<td>{metrics['CIDEr_low']:.1f} to {metrics['CIDEr_high']:.1f}</td>" in page
    own = page.split("<summary>plus-en</summary>")[1].split("<summary>ablation-base-en<")[0]
    shown = [int(n) for n in re.findall(r"<b>plus-en</b> CIDEr (\d+)", own)]
    assert shown[:6] == [round(c) for c in ciders[:-4:-1] + ciders[:3]]
    assert len(set(re.findall(r'<figcaption class="clue">(.*?)<', own))) == len(shown) == 8
    assert own.count("<b>ablation-base-en</b>") == own.count("Nearest sentences") == 8
    assert "Ablation" in page


def test_a_video_is_a_strip_of_its_frames_in_order(reported):
    stored = dict(reported.read("data/exhibits/thumbnails/test.json")["items"])
    found = {item: Image.open(io.BytesIO(base64.b64decode(x))) for item, x in stored.items()}
    assert found["0"].size == (200, 150)
    greys = np.asarray(found["clip"].convert("L")).reshape(64, 4, 96).mean(axis=(0, 2))
    assert greys == pytest.approx([32, 96, 160, 224], abs=6)


def test_the_gap_is_that_of_the_features_which_each_decoder_receives(reported):
    data = reported.project / "data"
    media, captions = (
        load_features(data / f"features/{n}.h5") for n in ("media/test", "references/test-en")
    )
    base, plus = (load_model(data / "models" / name) for name in ("ablation-base", "plus"))
    pictures = np.array([frames.astype(float).mean(axis=0) for frames in media.per_item()])
    pictures /= np.linalg.norm(pictures, axis=1, keepdims=True)
    gap = np.linalg.norm(pictures.mean(axis=0) - captions.vectors.astype(float).mean(axis=0))
    assert modality_map(base, media, captions).gap == pytest.approx(gap, abs=1e-3)
    assert f"ablation-base on test-en: gap {gap:.2f}" in html(reported)
    assert modality_map(plus, media, captions).gap < gap / 2
    noisy = replace(base, method=Paper(base.method.settings.but({"noise": 0.5})))
    assert (received(noisy, media, captions)[1] * captions.vectors).sum(axis=1).max() < 0.8


def test_words_and_lengths_are_counted(reported):
    counts = reported.read("data/exhibits/wording/own.json")["languages"]["en"]
    assert dict(counts["words"]).items() >= {"script": 96, "stands": 48, "park": 16}.items()
    assert counts["lengths"] == [[11, 48]]


def test_the_same_report_is_made_without_the_media(reported, tmp_path):
    work = reported.copy(tmp_path / "work")
    shutil.rmtree(work.root / "media")
    shutil.rmtree(work.project / "data/report")
    work.run("stages.report", "index")
    assert html(work) == html(reported)
    output = work.run("stages.thumbnails", "test", ok=False)
    assert "remove the data set's entry of thumbnails" in output


@pytest.mark.parametrize("media", [False, True])
def test_a_project_without_references_has_a_report(media, tmp_path, siglip, write, init):
    write("text.txt", "".join(f"{english}\n" for english, _ in tiny.PAIRS))
    (tmp_path / "media").mkdir()
    tiny.picture(0).save(tmp_path / "media/a.png")
    init("--corpus", "text.txt", "--backbone", siglip, *["--media", "media"] * media)
    work = Workspace(tmp_path)
    work.set(training__epochs=1, decoder__layers=1)
    work.run_in_process()
    page = html(work)
    assert "plus: loss" in page
    assert "own, en: 48 sentences" in page
    assert (page.count("<img "), "Random" in page, "<h3>Best" in page) == (media, media, False)


def with_models(section, models, **sections):
    """The starter's params with these models, each evaluated under its own name."""
    params = load_params(STARTER)
    entry = params.evaluations["plus-en"].model_dump()
    evaluations = {name: entry | {"model": name} for name in models}
    return params.but({section: models, "evaluations": evaluations, **sections})


def test_few_shot_points_are_the_means_of_their_seeds_whatever_their_names():
    runs = {
        "a": (60, 0, 50),
        "b": (60, 1, 70),
        "c": (6, 0, 30),
        "d": (600, 0, 0),
        "e": (None, 0, 99),
    }
    photos = {"dataset": "photos", "path": "captions.tsv", "languages": ["en"]}
    pairs = {name: photos | {"limit": n, "seed": seed} for name, (n, seed, _) in runs.items()}
    tuned = {"start": "data/models/paper", "vocabulary": None, "validation": "data/none"}
    models = {name: tuned | {"pairs": name} for name in runs}
    models["d"] |= {"start": "data/none", "vocabulary": "words"}
    params = with_models("paired_models", models, pairs=pairs)
    (found,) = few_shot_charts(params, {name: {"CIDEr": x[2]} for name, x in runs.items()}).values()
    assert found.series["tuned"] == [(LEFT + 8, (TOP + BOTTOM) / 2), ((LEFT + RIGHT) / 2, TOP)]
    assert found.series["supervised"] == [(RIGHT - 8, BOTTOM)]


def test_seeds_and_ablations_come_from_settings_and_not_from_names():
    plus = load_params(STARTER).models["plus"].model_dump()
    models = {
        "m-seed0": plus | {"training": {}},
        "again": plus | {"training": {"seed": 1}},
        "m-seed2": plus | {"training": {"seed": 2, "epochs": 1}},
        "twin": plus | {"training": {"seed": 0}},
        "ablation-alone": plus | {"method": "base", "vocabulary": "words"},
    }
    params = with_models("models", models)
    assert evaluations_by_seeds(params, models) == {
        "m": ["m-seed0", "again"],
        **{name: [name] for name in ("m-seed2", "twin", "ablation-alone")},
    }
    assert ablations(params, models) == []
    models = {"with": plus, "without": plus | {"method": "base"}}
    assert ablations(with_models("models", models), models) == [["with", "without"]]


@pytest.mark.parametrize("seed", range(20))
def test_a_charts_marks_and_ticks_stay_in_its_area(seed):
    random = np.random.default_rng(seed)
    points = random.random((seed % 4 + 1, 2)) * 10.0 ** random.integers(-2, 7, 2) * (seed > 0)
    found = chart({"one": points.tolist()})
    assert all(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for x, y in found.series["one"])
    assert all(LEFT <= x <= RIGHT for x, _ in found.x_ticks)
    assert all(TOP <= y <= BOTTOM for y, _ in found.y_ticks)
    assert 1 <= len(found.y_ticks) <= 7


@pytest.mark.slow
def test_in_a_browser_it_runs_nothing_fetches_nothing_and_fits_a_phone(reported):
    with browser_page() as (page, faults):
        page.set_viewport_size(PHONE)
        page.goto((reported.project / "data/report/index.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert SCRIPT in page.locator(".caption").first.inner_text()
        assert page.get_by_alt_text(NAME).count() == 2
        assert page.evaluate("[...document.images].every(i => i.naturalWidth > 0)")
        assert page.locator("#gap circle").count() == 2 * 2 * 8
        assert fits_width(page)
    assert faults == []
