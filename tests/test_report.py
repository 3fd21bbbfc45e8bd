"""The report of a project whose text, ids and references all try to be markup."""

import base64
import io
import json
import re
import shutil
from contextlib import chdir
from html import escape

import markupsafe
import numpy as np
import pytest
import tiny
from browser import PHONE, chromium, fits_width, watched_page
from PIL import Image
from playwright.sync_api import expect
from test_studies import flickr  # noqa: F401
from workspace import Workspace

from multicap import UserError, layout
from multicap.cli.main import main
from multicap.encoding.features import Provenance, load_features, write_features
from multicap.entries import ReportParams
from multicap.params import load_params
from multicap.project.params_file import STARTER
from multicap.reporting.charts import BOTTOM, LEFT, RIGHT, TOP, chart
from multicap.reporting.comparison import rankings
from multicap.reporting.evaluation import Evaluation
from multicap.reporting.figures import few_shot_charts, modality_maps
from multicap.reporting.page import render_report
from multicap.reporting.studies import ablations, evaluations_by_seeds
from multicap.stages import received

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
    with chdir(work.root), pytest.raises(SystemExit, match=r"^0$"):
        main(["init", "project", *options, "--backbone", str(siglip)])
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
    pictures = np.array([frames.astype(float).mean(axis=0) for frames in media.per_item()])
    pictures /= np.linalg.norm(pictures, axis=1, keepdims=True)
    gap = np.linalg.norm(pictures.mean(axis=0) - captions.vectors.astype(float).mean(axis=0))
    gaps = dict(re.findall(r"(\S+) on test-en: gap ([\d.]+)", html(reported).replace(">", " ")))
    assert float(gaps["ablation-base"]) == pytest.approx(gap, abs=0.006)
    assert float(gaps["plus"]) < gap / 2
    stored = load_features(data / "features/received/test-en.h5")
    shown = {name: rows[8:] for name, rows in zip(stored.ids, stored.per_item(), strict=True)}
    assert (shown["ablation-base"] == captions.vectors).all()
    assert (
        0.9 < (shown["plus"] * captions.vectors).sum(axis=1, dtype=float).mean() < 0.9995
    )  # noise


def test_a_map_keeps_each_picture_by_its_reference_however_few_or_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = np.tile(np.eye(16), (2, 1)) + np.random.default_rng(0).normal(0, 0.01, (32, 16))
    models = {"near": pairs, "one": pairs[:2], "two": pairs[:4], "same": np.ones((8, 16))}
    items = [(name, "", rows) for name, rows in models.items()]
    write_features(layout.features("received", "a"), Provenance("", None, ""), "", items)
    maps = {model: np.array([*found.series.values()]) for model, _, found in modality_maps("a")}
    assert [*maps] == ["near", "two", "same"]
    assert all(np.isfinite(dots).all() for dots in maps.values())
    distances = np.linalg.norm(maps["near"][0, :, None] - maps["near"][1], axis=2)
    assert (distances.argmin(axis=1) == np.arange(16)).mean() > 0.9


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
    assert imported & {"torch", "sklearn", "faiss"} == {"sklearn"}
    assert html(work) == html(reported)
    with pytest.raises(UserError, match="remove the data set's entry of thumbnails"):
        work.stage("thumbnails", "test")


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
    assert (page.count("<img "), "Random" in page, ">Best</h4>" in page) == (media, media, False)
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
    scores = {name: {"CIDEr": cider, "references": []} for name, (_, _, cider) in runs.items()}
    evaluations = [Evaluation(n, params.evaluations[n], x, {0: x}) for n, x in scores.items()]
    (found,) = few_shot_charts(params, next(rankings(params, evaluations)).rows).values()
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
    card = own.split(">Worst</h4>")[1].split("</article>")[0]
    assert f"<bdi>{markupsafe.escape(worst)}</bdi>" in card
    assert "No picture. Raise the <code>limit</code>" in card
    assert "<img " in own.split(">Random</h4>")[1].split("</article>")[0]


def test_a_map_is_left_out_where_no_mapped_picture_could_be_read(copied):
    references = load_features(path := layout.features("references", "test-en"))
    lost = [("unreadable", "", references.vectors[:1])]
    write_features(path, references.backbone, references.space, lost)
    received.main(copied, "test-en")
    assert [*modality_maps("test-en")] == []


def test_a_teammate_without_the_thumbnails_gets_a_report_without_pictures(copied):
    layout.exhibit("thumbnails", "test").unlink()
    page = render_report(copied, ReportParams())
    assert (page.count("<article>"), "<img " in page) == (16, False)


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


def test_it_says_how_the_methods_differ_and_counts_each_models_copies(reported, phone):
    phone.goto((reported.project / "data/report/index.html").as_uri())
    expect(phone.locator("#methods")).to_contain_text(
        "The method plus keeps its training sentences"
    )
    expect(phone.locator("#methods")).to_contain_text("paper (in ablation-base) is MultiCapCLIP")
    sentences = (reported.root / "text.txt").read_text().splitlines()
    for name in ("plus-en", "ablation-base-en"):
        results = reported.read(f"data/results/{name}/predictions.json")
        copies = sum(result["caption"] in sentences for result in results)
        assert copies
        expect(phone.locator(f"#captions-{name}")).to_contain_text(f": {copies} of its 8 captions")
        cell = phone.locator("tr", has_text=name).locator("[data-label='Copied %']")
        expect(cell).to_have_text(f"{100 * copies / 8:.1f}")


def test_on_a_phone_the_worst_captions_are_one_link_away(reported, phone):
    address = (reported.project / "data/report/index.html").as_uri()
    phone.goto(address)
    leader, other = phone.locator("tbody th a:first-child").all_inner_texts()
    expect(phone.get_by_role("link", name="Worst captions", exact=True)).to_be_in_viewport()
    for link, name in (("Worst captions", leader), (f"Worst captions of {other}", other)):
        phone.goto(address)
        phone.get_by_role("link", name=link, exact=True).click()
        caption = phone.locator(f"#worst-{name} + article .lead .caption")
        expect(caption).to_be_in_viewport()
        items = reported.read(f"data/exhibits/scores/{name}.json")["items"]
        lowest = min(item["CIDEr"] for _, item in items)
        assert caption.inner_text() in [x["caption"] for _, x in items if x["CIDEr"] == lowest]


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
    prompts = {"concepts": ["Nike حذاء"]}
    edit(layout.exhibit("clues", "plus-en"), lambda x: [y.update(prompts) for _, y in x["items"]])
    entries = {"plus-en": copied.evaluations["plus-en"].but({"lang": "ar"})}
    corpora = {"own": copied.corpora["own"].but({"source": "ar"})}
    params = copied.model_copy(update={"evaluations": entries, "corpora": corpora})
    phone.set_content(render_report(params, ReportParams()))
    from_the_right = """element => {
        const range = document.createRange();
        range.setEnd(element.firstChild, 4), range.setStart(element.firstChild, 0);
        return element.closest("div").getBoundingClientRect().right
            - range.getBoundingClientRect().right;
    }"""
    assert phone.locator(".caption").first.evaluate(from_the_right) < 1
    assert 10 < phone.locator("article li").first.evaluate(from_the_right) < 30  # its bullet's room
    expect(phone.get_by_text("Nike حذاء", exact=True).first).to_have_css("direction", "rtl")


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
    assert re.match(r"With unlabelled pictures\s+adapted-en leak worst captions\s+999.0", apart)
    expect(phone.locator(".caveats")).to_contain_text("adapted-en: 12.5% of the scored pictures")
    expect(phone.locator("#captions-adapted-en article").first).to_contain_text("unlabelled")
