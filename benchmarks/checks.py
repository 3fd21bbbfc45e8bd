"""`make test-gpu`: each kind of work is done on the CPU and on CUDA, and the two must agree."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from pipeline.captioning.request import Request
from pipeline.captioning.steps import Ranked, Steps, require
from pipeline.encoding.backbone import load_backbone
from pipeline.encoding.embed_media import save_dataset
from pipeline.encoding.embed_text import save_estimated, save_sentences
from pipeline.encoding.features import load_features
from pipeline.encoding.pairs import Pairs
from pipeline.hardware import detect_hardware
from pipeline.methods.interface import Precedents
from pipeline.models.model import Model
from pipeline.settings import Architecture, MethodSettings, Training
from pipeline.text.row import Columns
from pipeline.training.checkpoint import Checkpoint, Curve
from pipeline.training.from_pairs import train_from_pairs

from . import inputs, made_up

COSINE, SAME, LOSS = 0.999, 0.9, 0.05  # of features; the share of captions; a loss's deviation
WORDS = ("red", "green", "blue"), ("dog", "cat", "horse"), ("park", "street", "garden")
THINGS = list(product(*WORDS))
SENTENCES = [f"A {colour} {animal} stands in the {place}." for colour, animal, place in THINGS]
SHOWN = 10  # pictures that are captioned
SHAPE = Architecture(layers=2, width=32, heads=2, feedforward=32, dropout=0.0)
TRAINING = Training(epochs=25, batch_size=9, learning_rate=0.01, schedule="linear")
SHORT = TRAINING.but({"epochs": 2, "learning_rate": 0.003})
# Without noise or dropout, since a GPU draws other random numbers.
PAPER = MethodSettings(prompts=2, neighbours=1, noise=0.0)


class Killed(Checkpoint):
    def save(self, *state: Any, **named: Any) -> None:
        super().save(*state, **named)
        raise InterruptedError


class Work:
    """Each public method is a check. The models that they start from are trained once, here."""

    def __init__(self, folder: Path, tiny: bool) -> None:
        self.folder, words = folder, " ".join(SENTENCES).lower().replace(".", " .").split()
        self.backbone = made_up.random_backbone(folder / "backbone", words, tiny)
        self.files = inputs.jpeg_files(folder, 3)
        # A random backbone understands nothing, so the models get a coordinate for each word.
        meanings = [[word in thing for kind in WORDS for word in kind] for thing in THINGS]
        vectors = _unit(np.array(meanings, np.float32))
        noise = np.random.default_rng(0).normal(0, 0.05, (len(THINGS), 2, vectors.shape[1]))
        self.videos = _unit(vectors[:, None] + noise).astype(np.float16)  # [items, frames, d]
        self.pictures = self.videos[:, :1]
        self.text = made_up.text_data(SENTENCES, vectors)
        brands = [("Acme", "Contoso")[row % 2] for row in range(len(THINGS))]
        titles = [f"{brand} {text[2:]}" for brand, text in zip(brands, SENTENCES, strict=True)]
        cells = {"animal": [[t[1]] for t in THINGS], "tags": [[t[0], t[2]] for t in THINGS]}
        known = {"cells": {"brand": brands}, "columns": Columns(cells, "tags")}
        shop = made_up.text_data(titles, vectors, **known)
        self.paper = made_up.trained(self.text, PAPER, SHAPE, TRAINING)[0]
        lstm = SHAPE.but({"kind": "lstm", "layers": 1})
        self.nic = made_up.trained(self.text, PAPER, lstm, TRAINING.but({"learning_rate": 0.03}))[0]
        self.shop = made_up.trained(shop, made_up.PLUS, SHAPE.but({"layers": 1}), TRAINING)[0]

    def embedding(self) -> np.ndarray:
        backbone, path = load_backbone(self.backbone), self.folder / "features.h5"
        longer_than_a_window = " ".join(SENTENCES[:9])
        save_sentences(path, backbone, dict(enumerate([*SENTENCES[:4], longer_than_a_window])))
        sentences = load_features(path).vectors
        save_dataset(path, backbone, dict(enumerate(self.files)), 8)
        return np.concatenate([sentences, load_features(path).vectors])

    def estimates(self) -> np.ndarray:
        save_estimated(self.folder / "features.h5", load_backbone(self.backbone), SENTENCES, 12)
        return load_features(self.folder / "features.h5").vectors

    def training(self) -> list[float]:
        """The CPU's run is whole, and the other is killed after its first epoch."""
        train = partial(made_up.trained, self.text, PAPER, SHAPE, SHORT)
        if detect_hardware().device.type == "cpu":
            return _losses(train()[1])
        path = Path(mkdtemp(dir=self.folder), "checkpoint")
        for _ in range(SHORT.epochs):  # a run that started over would never get to its end
            with suppress(InterruptedError):
                train(Killed(path, "run"))
        return _losses(train(Killed(path, "run"))[1])

    def fine_tuning(self) -> list[float]:
        """Of both decoders, on videos, with validation."""
        found = []
        for start in (self.paper, self.nic):
            data = self._pairs(self.videos), self._pairs(self.videos[:2]), start.vocabulary
            settings = SHORT.but({"epochs": 1}), start.decoding, made_up.UNSAVED
            found += _losses(train_from_pairs(*data, start, *settings)[1])
        return found

    def transformer(self) -> list[str]:
        return [x.caption for x in _captioned(self.paper, self.videos)]

    def lstm(self) -> list[str]:
        return [x.caption for x in _captioned(self.nic, self.pictures)]

    def facts(self) -> list[str]:
        request = Request(facts={"brand": "Northwind"})
        return [x.caption for x in _captioned(self.shop, self.pictures, request)]

    def constraints(self) -> list[str]:
        request = Request(must=["garden"], never=["cat"], max_chars=40)
        return [x.caption for x in _captioned(self.paper, self.pictures, request)]

    def corrections(self) -> list[str]:
        captions = [text.replace("stands", "sleeps") for text in SENTENCES[:SHOWN]]
        corrected = {"en": Precedents(torch.from_numpy(self.videos[:SHOWN, 1]).float(), captions)}
        return [x.caption for x in _captioned(self.shop, self.pictures, corrections=corrected)]

    def pairs(self) -> list[str]:
        start, kept = self.shop, TRAINING.but({"epochs": 0})
        pairs = self._pairs(self.videos[:, 1:])
        settings = kept, start.decoding, made_up.UNSAVED
        model = train_from_pairs(pairs, None, start.vocabulary, start, *settings)[0]
        return [x.caption for x in _captioned(model, self.pictures)]

    def columns(self) -> list[str]:
        found = _captioned(self.shop, self.pictures, Request(row={"tags": ["park"]}))
        return [
            f"{x.columns['animal'].value}: {sorted(k.value for k in x.keywords)}" for x in found
        ]

    def _pairs(self, vectors: np.ndarray) -> Pairs:
        texts = SENTENCES[: len(vectors)]
        return Pairs(made_up.features(texts, vectors), {"en": [[text] for text in texts]})


CHECKS = [name for name in vars(Work) if not name.startswith("_")]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _losses(curve: Curve) -> list[float]:
    return [point["loss"] for point in curve]


def _captioned(
    model: Model, items: np.ndarray, request: Request | None = None, **known: Any
) -> list[Ranked]:
    model = replace(model, decoder=deepcopy(model.decoder))  # it is moved to the device
    requests = [request or Request()] * SHOWN
    found = Steps(model, detect_hardware()).predict([*items[:SHOWN]], "en", requests, **known)
    return [require(result, number) for number, result in enumerate(found)]


def compare(expected: Any, found: Any) -> tuple[bool, str]:
    """Whether they agree, and the figure that says so."""
    if isinstance(expected, np.ndarray):
        cosine = (_unit(expected.astype(float)) * _unit(found.astype(float))).sum(axis=1).min()
        return cosine >= COSINE, f"the lowest cosine is {cosine:.5f}"
    both = list(zip(expected, found, strict=True))
    if isinstance(expected[0], float):
        off = max(abs(other / one - 1) for one, other in both)
        return off <= LOSS, f"the losses differ by up to {off:.2%}"
    if len(set(expected)) < 3:
        return False, f"the CPU's results hardly follow the pictures: {set(expected)}"
    same = sum(one == other for one, other in both)
    return same >= SAME * len(both), f"{same} of {len(both)} are the same"


def run_checks(device: str, watched: Callable[[], AbstractContextManager[None]], tiny: bool) -> int:
    """The number that failed. `watched` fails if nothing inside it ran on the device."""
    failed, cpu = 0, {"MULTICAP_DEVICE": "cpu", "MULTICAP_PRECISION": "float32"}
    with TemporaryDirectory() as folder:

        def on(**environment: str) -> AbstractContextManager[Any]:
            return patch.dict(os.environ, environment, MULTICAP_CACHE=mkdtemp(dir=folder))

        with on(**cpu):
            work = Work(Path(folder), tiny)
        for name in CHECKS:
            try:
                with on(**cpu):
                    expected = getattr(work, name)()
                with on(MULTICAP_DEVICE=device), watched():
                    found = getattr(work, name)()
                agree, figure = compare(expected, found)
            except Exception:  # time on a GPU is scarce, so one run shows every fault
                agree, figure = False, traceback.format_exc()
            print(f"{'ok' if agree else 'FAILED':<7}{name}: {figure}", flush=True)
            failed += not agree
    return failed


@contextmanager
def _cuda_is_used() -> Iterator[None]:
    before = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    yield
    if torch.cuda.memory_stats()["allocation.all.allocated"] < before + 20:  # more than a probe
        raise RuntimeError("This check did not run on the GPU.")


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit(f"error: these checks need a CUDA GPU, and torch {torch.__version__} finds none.")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}", flush=True)
    if failed := run_checks("cuda", _cuda_is_used, tiny=False):
        sys.exit(f"error: {failed} of {len(CHECKS)} checks failed.")


if __name__ == "__main__":
    main()
