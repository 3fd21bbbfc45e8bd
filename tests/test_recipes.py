"""Each recipe on a miniature of its benchmark's files."""

import layouts
import pytest
import tiny

from multicap.reading.corpus import read_corpus
from multicap.reading.dataset import list_dataset, read_references

TRAINING = layouts.english(layouts.SPLITS["train"])


@pytest.fixture
def recipe(init, tmp_path):
    def run(name, *options, **layout):
        getattr(layouts, name.replace("-", "_"))(tmp_path / name, **layout)
        return init("--recipe", name, "--data", name, *options)

    return run


def references(params, name):
    entry = params.references[name]
    return read_references(entry, list(list_dataset(params.datasets[entry.dataset])))


@pytest.mark.parametrize(
    ("name", "languages", "size"),
    [
        ("flickr8k", ["en", "zh"], "small"),
        ("multi30k", ["de", "fr"], "small"),
        ("msrvtt", ["en"], "small"),
        ("coco", ["en"], "small"),
        ("flickr30k", ["en"], "paper"),
        ("vatex", ["zh"], "paper"),
    ],
)
def test_a_recipe_learns_the_training_text_and_embeds_only_test_media(
    name, languages, size, recipe
):
    params = recipe(name, "--size", size)
    assert sorted(set(read_corpus(params.corpora[name]).source)) == sorted(TRAINING)
    assert list(params.datasets) == ["test"]
    assert set(params.evaluations) == {
        f"{m}-{x}" for m in ("plus", "paper", "base") for x in languages
    }
    scored = references(params, f"test-{languages[0]}")
    assert len(scored) == (8 if name == "vatex" else 4)
    assert not {text for texts in scored.values() for text in texts} & set(TRAINING)
    assert params.decoder.layers == {"small": 3, "paper": 6}[size]
    assert (params.decoding.copy_penalty == 0) == (name in ("msrvtt", "vatex"))
    assert ("open_clip:ViT-B-16-quickgelu" in params.backbone.name) == (size == "paper")


def test_flickr8k_scores_chinese_against_peoples_translations(recipe):
    params = recipe("flickr8k", "--limit", "6")
    assert params.references["test-zh"].path.endswith("zhmtest.captions.txt")
    corpus = read_corpus(params.corpora["flickr8k"])
    assert len(corpus.source) == 6
    assert set(zip(*corpus.targets.values(), strict=True)) <= set(tiny.PAIRS)


def test_multi30k_scores_german_against_five_descriptions_and_french_against_one(recipe):
    params = recipe("multi30k")
    assert references(params, "test-de")["125"] == [f"Blick {n} auf Ort 25." for n in range(1, 6)]
    assert references(params, "test-fr")["125"] == ["Un animal est à l'endroit 25."]


def test_coco_keeps_its_own_ids_and_reports_the_published_count(recipe, capsys):
    params = recipe("coco", "--size", "paper", "--study", "supervised")
    assert list(list_dataset(params.datasets["test"])) == [24, 25, 26, 27]
    assert "found 4 items and took 4; the published split has 5,000" in capsys.readouterr().err
    assert list(list_dataset(params.datasets["train"])) == list(range(20))
    assert params.methods["paper"].noise == 0.1


def test_msrvtt_takes_one_annotation_file_too(init, tmp_path):
    videos = [{"video_id": "video0", "split": "train"}, {"video_id": "video1", "split": "test"}]
    sentences = [{"video_id": f"video{i}", "caption": f"clip {i}"} for i in range(2)]
    layouts.save(tmp_path / "m/videodatainfo.json", {"videos": videos, "sentences": sentences})
    layouts.media(tmp_path / "m/videos/video1.mp4", 1)
    params = init("--recipe", "msrvtt", "--data", "m")
    assert read_corpus(params.corpora["msrvtt"]).source == ["clip 0"]
    assert list_dataset(params.datasets["test"]) == {"video1": "video1.mp4"}


def test_vatex_aligns_only_its_parallel_captions_and_divides_its_validation_clips(recipe):
    params = recipe("vatex", "--study", "tuning", held_out=1600)
    corpus = read_corpus(params.corpora["vatex"])
    assert set(zip(*corpus.targets.values(), strict=True)) == set(tiny.PAIRS[:20])
    test, val = (list_dataset(params.datasets[split]) for split in ("test", "val"))
    assert (len(test), len(val), len(test | val)) == (1500, 100, 1600)
    assert test != list_dataset(params.datasets["test"].but({"seed": 1}))
    assert {len(texts) for texts in references(params, "test-zh").values()} == {10}


def test_vatex_takes_a_users_own_ids(recipe, write):
    write("vatex/test_ids.txt", "-Ab_21_000010_000020\n-Ab_23_000010_000020\n")
    found = references(recipe("vatex"), "test-zh")
    assert [texts[-1] for texts in found.values()] == [tiny.PAIRS[21][1], tiny.PAIRS[23][1]]


def test_msrvtt_cn_is_a_corpus_of_the_official_training_clips_to_test_on_vatex(recipe, tmp_path):
    layouts.vatex(tmp_path / "vatex")
    params = recipe("msrvtt-cn", "--also-test", "vatex", "vatex")
    corpus = read_corpus(params.corpora["msrvtt-cn"])
    assert list(zip(*corpus.targets.values(), strict=True)) == tiny.PAIRS[:20]
    assert set(params.evaluations) == {"plus-zh-vatex", "paper-zh-vatex", "base-zh-vatex"}


def test_the_ablation_has_the_eleven_rows_of_table_5(recipe):
    params = recipe("flickr8k", "--study", "ablation", "--size", "paper")
    parts = [
        (params.methods[model.method], params.concepts[model.concepts].kind)
        for name, model in params.models.items()
        if name.startswith("ablation-")
    ]
    rows = [(method.prompts, method.neighbours, method.noise, kind) for method, kind in parts]
    assert rows == [
        *[(k, n, e, "noun") for k, n, e in [(0, 1, 0), (16, 1, 0), (0, 5, 0), (0, 1, 0.01)]],
        *[(k, 5, 0.01, "noun") for k in (0, 4, 8, 16, 32)],
        *[(16, 5, 0.01, kind) for kind in ("verb", "noun+verb")],
    ]


def test_few_shot_takes_each_share_of_the_pictures(recipe, monkeypatch):
    """test_studies.py has too few pictures for all but one share."""
    monkeypatch.setattr("multicap.project.studies.list_dataset", lambda _: range(10_000))
    counts = [1, 10, 100, 1000]
    params = recipe("flickr8k", "--study", "few-shot", "--size", "paper")
    samples = [(p.limit, p.seed) for name, p in params.pairs.items() if name != "val"]
    assert samples == [(count, seed) for count in counts for seed in (0, 1, 2)]
    tuned, scratch = (
        params.paired_models[f"{kind}-{counts[0]}-seed1"] for kind in ("tuned", "supervised")
    )
    assert tuned.pairs == scratch.pairs
    rates = [params.training.but(model.training).learning_rate for model in (tuned, scratch)]
    assert rates == [1e-5, 1e-4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--study", "ablations"], "has no study 'ablations'; use: supervised"),
        (["--study", "nic"], "multi30k has no study 'nic'"),
        (["--study", "supervised"], "20 of the 20 items"),
        (["--also-test", "flickr8k", "."], "would not be out of domain"),
        (["--also-test", "coco", "."], "none of the languages"),
        (["--also-test", "coco", "gone"], "no folder gone"),
    ],
)
def test_a_study_that_cannot_run_is_refused(options, message, cli, tmp_path, monkeypatch):
    layouts.multi30k(tmp_path / "data")
    for item in layouts.SPLITS["train"]:
        (tmp_path / f"data/images/{100 + item}.jpg").unlink()
    monkeypatch.chdir(tmp_path)
    assert message in cli("init", "p", "--recipe", "multi30k", "--data", "data", *options)[0]
    assert not (tmp_path / "p").exists()
