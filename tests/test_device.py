"""Training, decoding and the towers on a stand-in for a GPU, which holds them to a GPU's rules."""

import os
import re
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
from imports import ROOT
from packaging.requirements import Requirement
from stand_in import DEVICE, StandInDevice, on_the_device

from multicap import Captioner, UserError, hardware
from multicap.captioning.corrections import Correction, Corrections
from multicap.captioning.generate import Generator
from multicap.decoding.beam import Beams
from multicap.encoding.backbone import load_backbone, unit_vectors
from multicap.encoding.backbone_transformers import TransformersBackbone
from multicap.storage import file_hash

RELEASED = Path(__file__).with_name("released")
TEXTS = [english for english, _ in tiny.PAIRS[::4]]
CHECKS = """
import stand_in
from benchmarks import checks, speed
from pipeline import hardware
checks.run_checks(str(stand_in.DEVICE), lambda: stand_in.on_the_device(hardware), tiny=True)
checks.torch.cuda.is_available = lambda: False
checks.main()
"""


def released(name):
    return Captioner.load(RELEASED / "models" / name, backbone=str(RELEASED / "backbone"))


def install(packages, folder):
    """Links to these packages and to what they require, and to nothing else."""
    seen = set()
    while packages:
        package = distribution(packages.pop())
        if package.name not in seen:
            seen.add(package.name)
            for name in set(re.findall(r"^\w[^/,]*", package.read_text("RECORD"), re.M)):
                if not (folder / name).is_symlink():
                    (folder / name).symlink_to(package.locate_file(name))
            wanted = map(Requirement, package.requires or [])
            packages += [x.name for x in wanted if not x.marker or x.marker.evaluate()]


def test_the_gpu_checks_need_only_the_listed_packages_and_fail_without_a_gpu(tmp_path):
    listed = re.search(r"pip install (torch .*)", (ROOT / "docs/performance.md").read_text("utf-8"))
    install(listed[1].split(), tmp_path)
    assert not {"dvc", "faiss", "spacy", "av"} & {path.name for path in tmp_path.iterdir()}
    places = os.pathsep.join([str(tmp_path), str(ROOT / "tests")])
    done = subprocess.run(
        [sys.executable, "-S", "-c", CHECKS],  # without its own site-packages
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": places, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    names = "embedding estimates training fine_tuning transformer lstm facts constraints"
    names += " corrections pairs columns"
    assert re.findall(r"^ok +(\w+)", done.stdout, re.M) == names.split(), done.stdout + done.stderr
    assert done.returncode == 1
    assert "error: these checks need a CUDA GPU" in done.stderr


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


@pytest.mark.parametrize("kind", ["clip", "siglip2", "open_clip"])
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
    with on_the_device(hardware):
        np.testing.assert_allclose(vectors(), expected, atol=2e-3)


@pytest.mark.parametrize("name", ["plus", "compressed", "tuned", "nic"])
def test_each_kind_of_model_gives_the_cpus_captions(name):
    media = [RELEASED / "media" / file for file in ("0.png", "1.png", "clip.mp4")]
    corrected = Corrections([Correction(str(media[0]), TEXTS[0], hash=file_hash(media[0]))])
    requests = [
        {},
        {"must": "horse", "never": "red", "alternatives": 1},
        {"corrections": corrected},
    ]
    requests = requests if name == "plus" else [{}]

    def captions():
        captioner = released(name)
        found = [result for asked in requests for result in captioner.caption(media, **asked)]
        found += captioner.caption_text(TEXTS[0]) if captioner.source else []
        return [result.caption for result in found]

    with on_the_device(hardware):  # first, so that it also embeds
        found = captions()
    assert found == captions()


def test_the_logits_of_a_constrained_search_stay_on_the_device(monkeypatch):
    read, logits = Beams.read, []
    monkeypatch.setattr(Beams, "read", lambda beams: logits.append(read(beams)) or logits[-1])
    with on_the_device(hardware) as device:
        released("paper").caption(RELEASED / "media/0.png", must="horse")
    assert logits
    assert not device.fetched & {steps.untyped_storage() for steps in logits}


@pytest.mark.parametrize(("gigabytes", "size"), [(2, 32), (16, 128), (80, 512)])
def test_batches_follow_a_cards_memory(gigabytes, size, monkeypatch):
    card = type("Card", (), {"total_memory": gigabytes * 10**9})
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: card)
    assert hardware.Batches(32, torch.device("cuda")).size == size
    assert hardware.Batches(32, torch.device("cpu")).size == 32


@pytest.mark.parametrize(
    ("owner", "method"),
    [
        (TransformersBackbone, "encode_text"),
        (TransformersBackbone, "encode_images"),
        (Generator, "__call__"),
    ],
)
def test_batches_shrink_when_the_memory_runs_out(owner, method, tmp_path, monkeypatch):
    work, refused = getattr(owner, method), []

    def captions(room):
        def limited(self, batch, *others):
            if len(batch["pixel_values"] if isinstance(batch, dict) else batch) > room:
                refused.append(room)
                raise torch.OutOfMemoryError
            return work(self, batch, *others)

        monkeypatch.setattr(owner, method, limited)
        monkeypatch.setenv("MULTICAP_CACHE", str(tmp_path / str(room)))
        captioner = released("paper")
        found = captioner.caption(sorted(RELEASED.glob("media/*.png")))
        return [result.caption for result in found + captioner.caption_text(TEXTS[:4])]

    assert captions(1) == captions(99)
    assert 2 <= len(refused) <= 4  # each halves a batch of four, which then stays small
    with pytest.raises(UserError, match="lacks the memory for even one item"):
        captions(0)
