"""`make bench`: the product beside its baselines. Arguments choose some of the benchmarks."""

import json
import math
import subprocess
import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor

from pipeline.captioning.steps import Steps
from pipeline.encoding.backbone import load_backbone
from pipeline.encoding.embed import provenance
from pipeline.encoding.embed_media import embed_files
from pipeline.encoding.embed_text import embed_sentences
from pipeline.encoding.features import MEDIA_PREPROCESSING
from pipeline.hardware import Hardware
from pipeline.methods.paper import Paper
from pipeline.methods.plus import Plus
from pipeline.methods.plus.bank import Bank
from pipeline.methods.plus.remember import remember
from pipeline.models.decoder import Decoder
from pipeline.models.kinds import make_decoder
from pipeline.models.model import Model
from pipeline.models.prompts import nearest_concepts
from pipeline.params import load_params
from pipeline.project.sizes import SIZES
from pipeline.settings import Architecture, Decoding, Training
from pipeline.storage import write_json
from pipeline.text.vocabulary import END, Vocabulary
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.examples import make_examples
from pipeline.training.loop import fit

from . import inputs
from .baselines import BATCH, StockBackbone, StockDecoder
from .timing import matrix_limit, measure, seconds

NAMES = ("embed_text", "embed_images", "embed_videos", "train", "decode", "decode_plus")
LENGTH = 12  # of every decoded caption: untrained decoders would each end at another step
DECODING = Decoding(min_length=LENGTH, max_length={"default": LENGTH})

Result = dict[str, float]


class Unsaved(Checkpoint):
    """The baseline writes no checkpoint, and a real epoch has far more steps to spread one over."""

    def save(self, *_: object, **__: object) -> None:
        pass


class Benchmarks:
    def __init__(self, folder: Path) -> None:
        self.folder, self.params = folder, load_params()
        self.backbone = load_backbone(self.params.backbone.name, self.params.backbone.revision)
        self.hardware = self.backbone.hardware
        self.limit = matrix_limit(self.hardware)
        self.float32_limit = matrix_limit(Hardware(self.hardware.device, torch.float32))
        self.scale = 1 if self.hardware.device.type == "cpu" else 6  # of the number of items
        self.sentences, vectors = inputs.made_up_corpus(30_000)
        self.features = torch.from_numpy(vectors)

    @cached_property
    def stock(self) -> StockBackbone:
        return StockBackbone(self.backbone.name, self.backbone.revision, self.hardware.device)

    def embed_text(self) -> Result:
        sentences, found = inputs.starter_sentences(192 * self.scale), {}

        def ours() -> None:
            found["ours"] = embed_sentences(self.backbone, {s: s for s in sentences}).vectors

        def stock() -> None:
            found["stock"] = self.stock.embed_text(sentences).numpy()

        return measure(len(sentences), self.limit, ours, stock) | _cosine(**found)

    def embed_images(self) -> Result:
        paths, found = inputs.jpeg_files(self.folder, 64 * self.scale), {}

        def ours() -> None:
            found["ours"] = self._embed_files(paths)

        def stock() -> None:
            found["stock"] = self.stock.embed_images(paths).numpy()

        return measure(len(paths), self.limit, ours, stock) | _cosine(**found)

    def embed_videos(self) -> Result:
        paths = [inputs.video_file(self.folder / f"{n}.mp4", 15, n) for n in range(6 * self.scale)]
        return measure(len(paths), self.limit, lambda: self._embed_files(paths))

    def train(self) -> Result:
        model, count = self._model("paper", "paper"), 20 * BATCH * self.scale
        examples = make_examples(model.vocabulary, {"en": self.sentences[:count]}, range(count), 40)
        training = Training(epochs=1, batch_size=BATCH, learning_rate=1e-4)
        concepts = model.concept_features.to(self.hardware.device, torch.float32)

        def shown(rows: Tensor) -> tuple[Tensor, Tensor]:
            features = self.features[rows].to(concepts)
            features = model.method.augment(features)[:, None]
            return features, concepts[nearest_concepts(features, concepts, model.prompts)]

        def ours() -> None:
            checkpoint = Unsaved(self.folder / "checkpoint", "bench")
            fit(model.decoder, examples, shown, training, self.hardware, checkpoint)

        stock = self._stock_decoder(model)
        return measure(
            count, self.limit, ours, lambda: stock.train(self.features, examples[0].tokens)
        )

    def decode(self) -> Result:
        model, features = self._model("paper", "paper"), self.features[: 128 * self.scale]
        stock, items = self._stock_decoder(model), list(features[:, None].numpy())
        return measure(
            len(items),
            self.float32_limit,
            lambda: Steps(model, self.hardware).predict(items, "en"),
            lambda: stock.decode(features, DECODING.beam_size, LENGTH),
        )

    def decode_plus(self) -> Result:
        memory = remember(Bank(self.features), {"en": self.sentences})
        model = self._model("small", "plus")
        model = replace(model, method=Plus(model.method.settings, memory))
        items = list(inputs.made_up_corpus(128 * self.scale, seed=1)[1][:, None])
        return measure(
            len(items),
            self.float32_limit,
            lambda: Steps(model, self.hardware).predict(items, "en"),
        )

    def _embed_files(self, paths: list[Path]) -> np.ndarray:
        files = embed_files(self.backbone, paths, 8)
        return np.concatenate([file.vectors for file in files if file.vectors is not None])

    def _model(self, size: str, method: str) -> Model:
        pieces = ["", *(f" {inputs.word(number)}" for number in range(inputs.WORDS))]
        vocabulary = Vocabulary(None, pieces, {"en": list(range(len(pieces)))})
        torch.manual_seed(0)
        decoder = make_decoder(Architecture(**SIZES[size]["decoder"]), inputs.WIDTH, vocabulary)
        assert isinstance(decoder, Decoder)
        # One that would not end at LENGTH would be searched again and again for a whole caption.
        decoder.output_bias.data[END] = math.log(len(pieces))
        return Model(
            decoder.eval(),
            vocabulary,
            self.sentences[:1000],
            self.features[:1000],
            Paper(self.params.methods[method].but(SIZES[size]["methods"].get(method, {}))),
            DECODING,
            provenance(self.backbone),
            MEDIA_PREPROCESSING,
            "en",
        )

    def _stock_decoder(self, model: Model) -> StockDecoder:
        return StockDecoder(model.decoder.shape, inputs.WIDTH, model.prompts, self.hardware.device)


def _cosine(ours: np.ndarray, stock: np.ndarray) -> Result:
    lowest = torch.cosine_similarity(torch.tensor(ours).float(), torch.tensor(stock)).min()
    return {"lowest_cosine": round(float(lowest), 6)}


def help_seconds() -> float:
    command = [str(Path(sys.executable).with_name("multicap")), "--help"]
    times = [seconds(lambda: subprocess.check_output(command)) for _ in range(5)]
    return round(sorted(times)[2], 3)


def main(names: list[str]) -> None:
    if unknown := set(names) - set(NAMES):
        sys.exit(f"error: no benchmark is named {min(unknown)}; use: {', '.join(NAMES)}.")
    with TemporaryDirectory() as folder:
        benchmarks = Benchmarks(Path(folder))
        results: dict[str, object] = {"bfloat16": benchmarks.hardware.dtype == torch.bfloat16}
        results |= {name: getattr(benchmarks, name)() for name in names or NAMES}
    machine = {
        "hardware": str(benchmarks.hardware),
        "threads": torch.get_num_threads(),
        "gflops": round(benchmarks.limit / 1e9),
        "gflops_float32": round(benchmarks.float32_limit / 1e9),
        "help_seconds": help_seconds(),
    }
    write_json(inputs.OUT / "ratios.json", results)
    write_json(inputs.OUT / "machine.json", machine)
    print(json.dumps(results | machine, indent=1))


if __name__ == "__main__":
    main(sys.argv[1:])
