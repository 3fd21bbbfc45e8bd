"""The report of a project whose text, ids and references all try to be markup."""

import base64
import io
import json
import re
import shutil
from dataclasses import replace
from html import escape

import markupsafe
import numpy as np
import pytest
import tiny
import torch
from browser import PHONE, chromium, fits_width, watched_page
from PIL import Image
from playwright.sync_api import expect
from test_studies import flickr  # noqa: F401
from workspace import Workspace

from multicap import layout
from multicap.encoding.features import load_features
from multicap.entries import ReportParams
from multicap.methods.paper import Paper
from multicap.models.model import load_model
from multicap.params import load_params
from multicap.project.params_file import STARTER
from multicap.reporting.charts import BOTTOM, LEFT, RIGHT, TOP, chart
from multicap.reporting.gap import modality_map, received
from multicap.reporting.page import few_shot_charts, render_report
from multicap.reporting.studies import ablations, evaluations_by_seeds
from multicap.reporting.tsne import affinities, tsne

SCRIPT = "<svg onload=alert(1)>"  # the readers remove better-known tags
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
    assert SCRIPT not in page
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
    assert f"<small>({metrics['CIDEr_low']:.1f} to {metrics['CIDEr_high']:.1f})</small>" in page
    own = page.split('id="captions-plus-en"')[1].split("Back to the results")[0]
    shown = [int(n) for n in re.findall(r"<b>plus-en</b>\s*<span.*?CIDEr (\d+)", own)]
    assert shown[:6] == [round(c) for c in ciders[:-4:-1] + ciders[:3]]
    assert len(set(re.findall(r'<figcaption class="clue"><bdi>(.*?)<', own))) == len(shown) == 8
    assert own.count("<b>ablation-base-en</b>") == own.count("Nearest sentences") == 8
    assert "ablation-base-en</a> <small>no CP, IA or FA</small>" in page
    assert re.search(r"plus-en</a> <small>[^<]*FA [\d.]+, memory", page)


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
    assert (received(noisy, media, captions)[1].numpy() * captions.vectors).sum(axis=1).max() < 0.8


def test_tsne_keeps_clusters_apart_and_neighbours_together():
    random = torch.Generator().manual_seed(0)
    steps = torch.arange(90)
    # Three far-apart lines of 30 points each, in 16 dimensions.
    vectors = 100 * torch.eye(16)[steps // 30] + (steps % 30)[:, None] * torch.eye(16)[5]
    vectors += 0.1 * torch.randn(90, 16, generator=random)
    entropy = torch.special.entr(affinities(vectors, 10)).sum(dim=1)
    assert entropy.exp().tolist() == pytest.approx([10] * 90, abs=0.01)
    dots = tsne(vectors)
    nearest = torch.cdist(dots, dots).argsort(dim=1)[:, 1]
    assert (nearest // 30 == steps // 30).all()
    assert (nearest - steps).abs().max() <= 2
    assert tsne(torch.ones(4, 8)).isfinite().all()


def test_words_and_lengths_are_counted(reported):
    counts = reported.read("data/exhibits/wording/own.json")["languages"]["en"]
    assert dict(counts["words"]).items() >= {"svg": 48, "stands": 48, "park": 16}.items()
    assert counts["lengths"] == [[11, 48]]


def test_the_same_report_is_made_without_the_media_and_with_one_openmp(
    reported, tmp_path, monkeypatch
):
    work = reported.copy(tmp_path / "work")
    shutil.rmtree(work.root / "media")
    shutil.rmtree(work.project / "data/report")
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPROFILEIMPORTTIME", "1")
        imported = set(re.findall(r"\| +(\w+)", work.run("multicap.stage", "report", "index")))
    assert imported & {"torch", "sklearn", "faiss"} == {"torch"}
    assert html(work) == html(reported)
    output = work.run("multicap.stage", "thumbnails", "test", ok=False)
    assert "remove the data set's entry of thumbnails" in output


@pytest.mark.parametrize("media", [False, True])
def test_a_project_without_references_has_a_report(media, tmp_path, siglip, write, init):
    write("text.txt", "".join(f"{english}\n" for english, _ in tiny.PAIRS))
    (tmp_path / "media").mkdir()
    tiny.picture(0).save(tmp_path / "media/a.png")
    write("media/cut short.png", b"\x89PNG")
    init("--corpus", "text.txt", "--backbone", siglip, *["--media", "media"] * media)
    work = Workspace(tmp_path)
    work.set(training__epochs=1, decoder__layers=1)
    if media:
        work.set(datasets__test__skip_unreadable=True)
    work.run_in_process()
    page = html(work)
    assert "plus: loss" in page
    assert "own, English: 48 sentences" in page
    assert (page.count("<img "), "Random" in page, "<h4>Best" in page) == (media, media, False)
    assert ("plus-en: 1 of 2 files could not be read" in page) == media
    assert ("Unreadable: cut short.png" in page) == media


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


def edit(path, change):
    stored = json.loads(path.read_bytes())
    change(stored)
    path.write_text(json.dumps(stored))


@pytest.fixture
def copied(reported, tmp_path, monkeypatch):
    """A copy to change, as the working folder, and its params. It draws no maps, for speed."""
    monkeypatch.chdir(reported.copy(tmp_path / "work").project)
    return load_params().but({"maps": {}})


def test_the_worst_are_of_all_items_even_without_a_thumbnail(copied):
    items = json.loads(layout.exhibit("scores", "plus-en").read_bytes())["items"]
    worst, *ranked = [item for item, x in sorted(items, key=lambda pair: pair[1]["CIDEr"])]
    edit(layout.exhibit("scores", "plus-en"), lambda x: dict(x["items"])[worst].update(CIDEr=-1))
    edit(
        layout.exhibit("thumbnails", "test"),
        lambda x: x.update(items=[pair for pair in x["items"] if pair[0] in ranked]),
    )
    own = render_report(copied, ReportParams(examples=1)).split('id="captions-plus-en"')[1]
    card = own.split("<h4>Worst</h4>")[1].split("</article>")[0]
    assert f"<bdi>{markupsafe.escape(worst)}</bdi>" in card
    assert "No picture. Raise the <code>limit</code>" in card
    assert "<img " in own.split("<h4>Random</h4>")[1].split("</article>")[0]


def test_certainty_is_shown_and_explained_only_where_the_clues_have_it(copied):
    def report_with(certainty):
        for name in copied.evaluations:
            edit(
                layout.exhibit("clues", name),
                lambda x: [clue.update(certainty=certainty) for _, clue in x["items"]],
            )
        return render_report(copied, ReportParams())

    assert "ertainty" not in report_with(None)
    page = report_with(0.0)
    assert "certainty 0%" in page
    assert "<dt>Certainty</dt>" in page


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def phone(browser):
    page, faults = watched_page(browser)
    page.set_viewport_size(PHONE)
    yield page
    page.close()
    assert faults == []


OPEN_ALL = "document.querySelectorAll('details').forEach(d => d.open = true)"


def test_in_a_browser_it_runs_nothing_fetches_nothing_and_fits_a_phone(reported, phone):
    phone.goto((reported.project / "data/report/index.html").as_uri())
    phone.evaluate(OPEN_ALL)
    assert SCRIPT in phone.locator("#captions-plus-en .caption").first.inner_text()
    assert phone.get_by_alt_text(NAME).count() == 2
    assert phone.evaluate("[...document.images].every(i => i.naturalWidth > 0)")
    assert phone.locator("#gap circle").count() == 2 * 2 * 8
    assert fits_width(phone)


# The numbers that run off the screen or out of their cells, or that something else covers.
HIDDEN_NUMBERS = """cells => cells.filter(cell => {
    cell.scrollIntoView({block: "center"});
    const box = cell.getBoundingClientRect();
    const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
    return scrollX || box.right > innerWidth || cell.scrollWidth > cell.clientWidth + 1
        || !cell.contains(top);
}).map(cell => cell.textContent)"""


@pytest.mark.parametrize("width", [PHONE["width"], 900])
def test_a_studys_long_names_hide_no_number(width, flickr, phone):  # noqa: F811
    phone.set_viewport_size(PHONE | {"width": width})
    phone.goto((flickr.project / "data/report/index.html").as_uri())
    row = phone.locator("tr", has_text="supervised-2-en-msrvtt")
    assert re.search(r"3 seeds.*\d ± \d", row.inner_text(), re.DOTALL)
    numbers = phone.locator("td:not(:empty), .bars b")
    assert numbers.count() > 100
    assert numbers.evaluate_all(HIDDEN_NUMBERS) == []
    phone.evaluate(OPEN_ALL)
    assert fits_width(phone)


def test_a_studys_rows_lead_to_their_captions_and_show_their_leaks(flickr, phone):  # noqa: F811
    phone.goto((flickr.project / "data/report/index.html").as_uri())
    targets = "[...document.links].every(link => document.getElementById(link.hash.slice(1)))"
    assert phone.evaluate(targets)
    leaked = phone.locator("#results-train-en")
    expect(leaked.locator("tbody th")).to_contain_text("leak")
    expect(leaked).to_contain_text("supervised-en-train: 100% of the scored items have an id")
    expect(phone.locator("#results-test-en")).not_to_contain_text("leak")
    card = phone.locator("#captions-supervised-zh article").first
    expect(card).to_be_hidden()
    phone.locator("#results").get_by_role("link", name="supervised-zh", exact=True).click()
    expect(card).to_be_in_viewport()
    *rivals, last = card.locator(".beside > div > .clue > b").all_inner_texts()
    assert (len(rivals), last) == (6, "supervised-en")
    assert all(name.endswith("-zh") for name in rivals)


def test_arabic_runs_from_the_right_even_after_a_latin_name(copied, phone):
    arabic = {"caption": "Nike حذاء رياضي أسود.", "references": ["Puma قميص أزرق."]}
    edit(layout.exhibit("scores", "plus-en"), lambda x: [y.update(arabic) for _, y in x["items"]])
    entry = copied.evaluations["plus-en"].but({"lang": "ar"})
    params = copied.model_copy(update={"evaluations": {"plus-en": entry}})
    phone.set_content(render_report(params, ReportParams()))
    from_the_right = """element => {
        const range = document.createRange();
        range.setEnd(element.firstChild, 4), range.setStart(element.firstChild, 0);
        return element.closest("div").getBoundingClientRect().right
            - range.getBoundingClientRect().right;
    }"""
    assert phone.locator(".caption").first.evaluate(from_the_right) < 1
    assert 10 < phone.locator("article li").first.evaluate(from_the_right) < 30  # its bullet's room


def test_results_with_unlabelled_pictures_stand_apart(copied, phone):
    def adapt(stored):
        stored["metrics"] |= {"unlabelled": 1200, "seen_pictures": 12.5, "CIDEr": 999.0}
        for _, item in stored["items"]:
            item["CIDEr"] = 999.0

    for kind in ("scores", "clues"):
        shutil.copy(layout.exhibit(kind, "plus-en"), layout.exhibit(kind, "adapted-en"))
    edit(layout.exhibit("scores", "adapted-en"), adapt)
    entries = copied.model_dump()["evaluations"]
    params = copied.but(
        {
            "adapted_models": {"adapted": {"model": "plus", "dataset": "test"}},
            "evaluations": {"adapted-en": entries["plus-en"] | {"model": "adapted"}} | entries,
        }
    )
    phone.set_content(render_report(params, ReportParams()))
    plain, apart = phone.locator("tbody").all_inner_texts()
    assert "leader\n" in plain
    assert "adapted" not in plain
    assert re.match(r"With unlabelled pictures\s+adapted-en leak\s+999.0", apart)
    expect(phone.locator(".caveats")).to_contain_text("adapted-en: 12.5% of the scored pictures")
    expect(phone.locator("#captions-adapted-en article").first).to_contain_text("unlabelled")
