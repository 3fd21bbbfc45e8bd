"""Training, decoding and the towers on a stand-in for a GPU, which holds them to a GPU's rules."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
from learning import train_from_text
from stand_in import DEVICE, StandInDevice

from multicap import Captioner, hardware
from multicap.captioning.corrections import Correction, Corrections
from multicap.encoding.backbone import load_backbone
from multicap.encoding.embed import unit_vectors
from multicap.encoding.features import Features, Provenance
from multicap.encoding.neighbours import find_neighbours
from multicap.encoding.pairs import Pairs
from multicap.params import load_params
from multicap.project.params_file import STARTER
from multicap.settings import Architecture, Training
from multicap.storage import file_hash
from multicap.text.vocabulary import build_vocabulary
from multicap.training.checkpoint import Checkpoint
from multicap.training.from_pairs import train_from_pairs
from multicap.training.from_text import TextData

RELEASED = Path(__file__).with_name("released")
SHIPPED = load_params(STARTER)
TEXTS = [english for english, _ in tiny.PAIRS[::4]]
SHAPE = Architecture(layers=2, width=32, heads=2, feedforward=32, dropout=0.0)
TRAINING = Training(epochs=2, batch_size=4, learning_rate=0.005)


@contextmanager
def on_the_device():
    with pytest.MonkeyPatch.context() as patch, StandInDevice() as device:
        patch.setenv("MULTICAP_DEVICE", str(DEVICE))
        patch.setattr(hardware, "MPS_TORCH", "0")
        patch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *_: True)  # torch 2.9 asks
        yield
    assert device.calls > 20  # more than the probe of the device


def features(count, frames=1):
    vectors = np.random.default_rng(count).normal(size=(count * frames, 16))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    ids, backbone = TEXTS[:count], Provenance("random", None, "random")
    return Features(backbone, "", ids, ids, np.full(count, frames), vectors.astype(np.float16))


def losses(curve):
    return [point["loss"] for point in curve]


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x + torch.ones(3),
        lambda x: torch.cat([x[:2], torch.ones(3)]),
        lambda x: torch.nn.Linear(3, 3)(x),
        lambda x: torch.ones(3)[x.long()],
        lambda x: (2 * x).numpy(),
        lambda x: np.asarray(x),
        lambda x: x.double(),
        lambda x: torch.from_numpy(np.ones(3)).to(x.device),
    ],
)
def test_the_stand_in_fails_where_a_gpu_would(fault):
    with StandInDevice():
        x = torch.ones(3, device=DEVICE)
        assert (x[torch.tensor([0])] + torch.tensor(1.0)).cpu().numpy() == 2
        fault(x.cpu())
        with pytest.raises((RuntimeError, TypeError), match="device"):
            fault(x)


@pytest.mark.parametrize("kind", ["clip", "siglip", "siglip2", "open_clip"])
def test_the_towers_give_the_cpus_vectors(kind, tmp_path):
    if kind == "open_clip":
        name = f"open_clip:local-dir:{tiny.open_clip_backbone(tmp_path)}"
    else:
        name = str(tiny.backbone(tmp_path, kind))

    def vectors():
        backbone = load_backbone(name)
        pictures = backbone.encode_images(backbone.prepare([tiny.picture(0)]))
        return [*unit_vectors(pictures), *unit_vectors(backbone.encode_text(TEXTS[:2]))]

    expected = vectors()
    with on_the_device():
        np.testing.assert_allclose(vectors(), expected, atol=2e-3)


@pytest.mark.parametrize("method", ["paper", "plus"])
def test_training_from_text_has_the_cpus_losses_and_resumes(method, bert, tmp_path):
    settings, targets = SHIPPED.methods[method], {"en": TEXTS}
    vocabulary = build_vocabulary(str(bert), targets, ["en"])
    data = TextData("en", TEXTS, targets, vocabulary, features(12), features(5))
    neighbours = find_neighbours(data.captions.vectors, settings.neighbours)

    def train(run, epochs):
        training = TRAINING.but({"epochs": epochs, "warmup": 0.0, "schedule": "constant"})
        options = SHAPE, training, SHIPPED.decoding, Checkpoint(tmp_path / run, run)
        return losses(train_from_text(data, neighbours, settings, *options)[1])

    expected = train("cpu", 2)
    with on_the_device():
        train("device", 1)
        assert train("device", 2) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["transformer", "lstm"])
def test_training_from_videos_with_validation_has_the_cpus_losses(kind, bert, tmp_path):
    pairs = Pairs(features(12, frames=2), {"en": [[text] for text in TEXTS]})
    vocabulary = build_vocabulary(str(bert), {"en": TEXTS}, ["en"])
    validation = Pairs(features(2, frames=2), {"en": [[text] for text in TEXTS[:2]]})
    short = SHIPPED.decoding.but({"min_length": 1, "max_length": {"default": 3}})

    def train(run):
        options = SHAPE.but({"kind": kind}), TRAINING, short, Checkpoint(tmp_path / run, run)
        return losses(train_from_pairs(pairs, validation, vocabulary, *options)[1])

    expected = train("cpu")
    with on_the_device():
        assert train("device") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["paper", "plus", "compressed", "tuned", "nic"])
def test_each_kind_of_model_gives_the_cpus_captions(name):
    media = [RELEASED / "media" / file for file in ("0.png", "1.png", "clip.mp4")]
    corrected = Corrections([Correction(str(media[0]), TEXTS[0], hash=file_hash(media[0]))])
    requests = [
        {},
        {"must": "horse", "never": "red", "alternatives": 1},
        {"corrections": corrected},
    ]
    requests = requests if name in ("plus", "paper") else [{}]

    def captions():
        captioner = Captioner.load(RELEASED / "models" / name, backbone=str(RELEASED / "backbone"))
        found = [result for asked in requests for result in captioner.caption(media, **asked)]
        found += captioner.caption_text(TEXTS[0]) if captioner.source else []
        return [result.caption for result in found]

    with on_the_device():  # first, so that it also embeds
        found = captions()
    assert found == captions()
