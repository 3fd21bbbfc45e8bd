"""Learning from pictures that have no captions."""

import shutil

import pytest
import torch
from torch.nn import functional as F

from multicap import Captioner, UserError
from multicap.encoding.index import compress
from multicap.methods.plus.bank import Bank
from multicap.methods.plus.confidence import Calibration
from multicap.methods.plus.hubs import hub_bias
from multicap.models.model import load_model
from multicap.params import load_params, validate_params

SUBJECTS, EACH, WIDTH = 6, 40, 32
SUBJECT = torch.arange(SUBJECTS).repeat_interleave(EACH)
HUB = torch.arange(len(SUBJECT)) % 4 == 0  # worded in a way that all pictures resemble
AXES = torch.eye(WIDTH)
CALIBRATION = Calibration("nearest", half=0.6, scale=0.03)


def bank(compressed=False):
    noise = 0.05 * torch.randn(len(SUBJECT), WIDTH, generator=torch.Generator().manual_seed(0))
    features = F.normalize(AXES[SUBJECT] + 0.3 * HUB[:, None] * AXES[-1] + noise).half()
    if not compressed:
        return Bank(features)
    index = compress(features.numpy())
    return Bank(torch.from_numpy(index.codes), torch.from_numpy(index.basis))


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("shown", [[0], range(SUBJECTS)])
def test_hubs_are_lowered_and_no_subject_is_whatever_the_pictures_cover(shown, compressed):
    bias = hub_bias(bank(compressed), AXES[list(shown)] + AXES[-1], CALIBRATION)
    assert bias[HUB].mean() - bias[~HUB].mean() > 0.05
    assert bias.view(SUBJECTS, EACH).mean(dim=1).abs().max() < 0.01


def test_pictures_of_another_field_teach_nothing_and_get_a_warning(capsys):
    own, foreign = AXES[:3] + AXES[-1], AXES[SUBJECTS : SUBJECTS + 3] + AXES[-1]
    alone = hub_bias(bank(), own, CALIBRATION)
    mixed = hub_bias(bank(), torch.cat([own, foreign]), CALIBRATION)
    assert mixed == pytest.approx(alone / 2, abs=1e-3)
    assert not capsys.readouterr().err
    assert hub_bias(bank(), foreign, CALIBRATION).abs().max() < 1e-3
    assert "nothing like 3 of the 3 unlabelled" in capsys.readouterr().err


@pytest.mark.parametrize("compressed", [False, True])
def test_the_projection_takes_the_bias_off_and_added_pairs_have_none(compressed):
    plain = bank(compressed)
    biased = Bank(plain.features, plain.basis, 0.1 * HUB.float())
    picture, features = F.normalize(AXES[0] + AXES[-1], dim=0), plain.vectors([*range(len(plain))])
    projected, similarities = Bank.unpack(biased.pack()).scan(picture[None, None], 0.05)
    weights = ((features @ picture - biased.bias) / 0.05).softmax(dim=0)
    assert projected[0, 0] == pytest.approx(F.normalize(weights @ features, dim=0), abs=1e-4)
    assert similarities[0] == pytest.approx(features @ picture, abs=1e-4)
    assert biased.extended(AXES[:2]).bias.tolist() == [*biased.bias.tolist(), 0, 0]


def test_plus_learns_from_a_folder_and_its_results_stand_apart(work, cli, monkeypatch, capsys):
    monkeypatch.chdir(work.root)
    shutil.rmtree(work.project)
    shutil.copytree("media/more", "unlabelled")  # one of the five that are scored
    (work.root / "unlabelled/damaged.jpg").write_bytes(b"not a picture")
    options = ["--corpus", "text", "--media", "media", "--references", "references.csv"]
    options += ["--unlabelled", "unlabelled", "--backbone", "backbone"]
    assert cli("init", "project", *options)[0] == 0
    work.set(decoder__layers=1, training__epochs=3, scoring__meteor=False)
    work.run_in_process()
    assert "plus-en: 20% of the scored pictures are among the unlabelled" in capsys.readouterr().err

    metrics = work.read("data/results/plus-en/metrics.json")
    assert (metrics["unlabelled"], metrics["seen_pictures"]) == (1, 20)
    assert "unlabelled" not in work.read("data/results/text-only-en/metrics.json")
    folders = [work.project / "data/models" / name for name in ("text-only", "plus")]
    assert [load_model(f).method.memory.bank.bias is None for f in folders] == [True, False]

    shutil.rmtree("unlabelled")  # all that was learnt is in the model
    captioner, paths = Captioner.load(folders[1]), ["media/a.jpg", "media/b.png"]
    assert captioner.caption(paths) == [captioner.caption(path)[0] for path in paths]

    content = load_params(work.project / "params.yaml").model_dump()
    content["methods"]["plus"]["memory"] = False
    with pytest.raises(UserError, match="must be a `plus` model"):
        validate_params(content)
