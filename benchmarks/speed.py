"""`make bench`: the product beside its baselines. Arguments choose some of the rows."""

import json
import math
import subprocess
import sys
from argparse import ArgumentParser
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pipeline.captioning.request import Request
from pipeline.captioning.steps import Steps
from pipeline.encoding.backbone import Backbone, load_backbone
from pipeline.encoding.embed_media import embed_files
from pipeline.encoding.embed_text import save_sentences
from pipeline.encoding.features import MEDIA_PREPROCESSING, Provenance, load_features
from pipeline.hardware import Hardware, detect_hardware
from pipeline.methods.paper import Paper
from pipeline.methods.plus import Plus
from pipeline.methods.plus.bank import Bank
from pipeline.methods.plus.remember import remember
from pipeline.models.decoder import Decoder
from pipeline.models.kinds import make_decoder
from pipeline.models.model import Model
from pipeline.models.prompts import nearest_concepts
from pipeline.project.sizes import SIZES
from pipeline.settings import Architecture, Decoding, MethodSettings, Training
from pipeline.storage import write_json
from pipeline.text.vocabulary import END, Vocabulary
from pipeline.training.examples import language_examples
from pipeline.training.loop import fit

from . import inputs, made_up
from .baselines import BATCH, StockBackbone, StockDecoder
from .timing import Timed, matrix_limit, measure, seconds

NAMES = ["embed_text", "embed_images", "embed_videos", "train", "decode", "decode_plus"]
NAMES += ["caption", "caption_facts"]
LENGTH = 12  # of every decoded caption: untrained decoders would each end at another step
DECODING = Decoding(min_length=LENGTH, max_length={"default": LENGTH})
STOCK_SENTENCES = 30_000  # the most that the baseline embeds
BRANDS = 50

Result = dict[str, float]


class Sizes(NamedTuple):
    sentences: int
    pictures: int
    videos: int
    steps: int
    captions: int
    memory: int  # sentences that `plus` keeps
    first_steps: int  # of the training that `caption` needs, which is not timed
    matrix_rows: int
    rounds: int = 3


CPU = Sizes(192, 64, 6, 20, 128, 30_000, 300, 4_096)
GPU = Sizes(600_000, 8_192, 36, 1_000, 2_048, 600_000, 2_000, 65_536)
TINY = Sizes(4, 2, 1, 1, 2, 200, 10, 8, rounds=1)


class Benchmarks:
    def __init__(self, folder: Path, tiny: bool) -> None:
        self.folder, self.hardware = folder, detect_hardware()
        self.sizes = TINY if tiny else CPU if self.hardware.device.type == "cpu" else GPU
        float32 = Hardware(self.hardware.device, torch.float32)
        self.stock_hardware = float32 if self.sizes is CPU else self.hardware
        self.limit = matrix_limit(self.hardware, self.sizes.matrix_rows)
        self.float32_limit = matrix_limit(float32, self.sizes.matrix_rows)
        self.sentences, vectors = inputs.made_up_corpus(self.sizes.memory)
        self.features = torch.from_numpy(vectors)
        self.pictures = list(inputs.made_up_corpus(self.sizes.captions, seed=1)[1][:, None])

    @cached_property
    def backbone(self) -> Backbone:
        """A GPU's node may have no network."""
        if self.sizes is CPU:
            return load_backbone(**made_up.STARTER["backbone"])
        words = [inputs.word(number) for number in range(inputs.WORDS)]
        return load_backbone(made_up.random_backbone(self.folder / "b", words, self.sizes is TINY))

    @cached_property
    def stock(self) -> StockBackbone:
        source = self.backbone.provenance
        return StockBackbone(source.name, source.revision, self.stock_hardware)

    def embed_text(self) -> Result:
        count, path, stock = self.sizes.sentences, self.folder / "features.h5", []
        texts = inputs.starter_sentences(count) if self.sizes is CPU else self.sentences[:count]
        some = texts[:STOCK_SENTENCES]
        result = measure(
            self.sizes.rounds,
            self.limit,
            Timed(count, lambda: save_sentences(path, self.backbone, dict(enumerate(texts)))),
            Timed(len(some), lambda: stock.append(self.stock.embed_text(some))),
        )
        return result | _cosine(load_features(path).vectors[: len(some)], stock[0])

    def embed_images(self) -> Result:
        paths, ours, stock = inputs.jpeg_files(self.folder, self.sizes.pictures), [], []
        result = measure(
            self.sizes.rounds,
            self.limit,
            Timed(len(paths), lambda: ours.append(self._embed_files(paths))),
            Timed(len(paths), lambda: stock.append(self.stock.embed_images(paths))),
        )
        return result | _cosine(ours[0], stock[0])

    def embed_videos(self) -> Result:
        paths = [
            inputs.video_file(self.folder / f"{n}.mp4", 15, n) for n in range(self.sizes.videos)
        ]
        ours = Timed(len(paths), lambda: self._embed_files(paths))
        return measure(self.sizes.rounds, self.limit, ours)

    def train(self) -> Result:
        """Neither side writes a checkpoint: a real epoch has far more steps to spread one over."""
        model, count = self._model("paper", "paper"), self.sizes.steps * BATCH
        examples = language_examples(model.vocabulary, "en", enumerate(self.sentences[:count]), 40)
        training = Training(epochs=1, batch_size=BATCH, learning_rate=1e-4)
        concepts = model.concept_features.to(self.hardware.device, torch.float32)

        def shown(rows: Tensor) -> tuple[Tensor, Tensor]:
            features = self.features[rows].to(concepts)
            features = model.method.augment(features)[:, None]
            return features, concepts[nearest_concepts(features, concepts, model.prompts)]

        def ours() -> None:
            fit(model.decoder, [examples], shown, training, self.hardware, made_up.UNSAVED)

        stock = self._stock_decoder(model)
        baseline = Timed(count, lambda: stock.train(self.features, examples.tokens))
        return measure(self.sizes.rounds, self.limit, Timed(count, ours), baseline)

    def decode(self) -> Result:
        model, features = self._model("paper", "paper"), torch.tensor(np.vstack(self.pictures))
        stock = self._stock_decoder(model)
        baseline = Timed(len(features), lambda: stock.decode(features, DECODING.beam_size, LENGTH))
        return self._captioning(model, baseline=baseline)

    def decode_plus(self) -> Result:
        memory = remember(Bank(self.features[: CPU.memory]), {"en": self.sentences[: CPU.memory]})
        model = self._model("small", "plus")
        return self._captioning(replace(model, method=Plus(model.method.settings, memory)))

    def caption(self) -> Result:
        return self._captioning(self._trained(self.sentences))

    def caption_facts(self) -> Result:
        brands = [f"Q{inputs.word(row % BRANDS)}" for row in range(len(self.sentences))]
        titles = [f"{brand} {text}" for brand, text in zip(brands, self.sentences, strict=True)]
        requests = [Request({"brand": brand}) for brand in brands[: len(self.pictures)]]
        return self._captioning(self._trained(titles, cells={"brand": brands}), requests)

    def _captioning(
        self, model: Model, requests: list[Request] | None = None, baseline: Timed | None = None
    ) -> Result:
        def ours() -> None:
            Steps(model, self.hardware).predict(self.pictures, "en", requests)

        timed = Timed(len(self.pictures), ours)
        return measure(self.sizes.rounds, self.float32_limit, timed, baseline)

    def _trained(self, sentences: list[str], **known: object) -> Model:
        """Long enough to end its captions where the sentences end."""
        data, size = made_up.text_data(sentences, self.features.numpy(), **known), SIZES["small"]
        training = Training(**size["training"], max_steps=self.sizes.first_steps)
        return made_up.trained(data, made_up.PLUS, Architecture(**size["decoder"]), training)[0]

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
        settings = made_up.STARTER["methods"][method] | SIZES[size]["methods"].get(method, {})
        return Model(
            decoder.eval(),
            vocabulary,
            self.sentences[:1000],
            self.features[:1000],
            Paper(MethodSettings(**settings)),
            DECODING,
            Provenance("none", None, "none"),
            MEDIA_PREPROCESSING,
            "en",
        )

    def _stock_decoder(self, model: Model) -> StockDecoder:
        return StockDecoder(model.decoder.shape, inputs.WIDTH, model.prompts, self.stock_hardware)


def _cosine(ours: np.ndarray, stock: Tensor) -> Result:
    lowest = torch.cosine_similarity(torch.tensor(ours).float(), stock).min()
    return {"lowest_cosine": round(float(lowest), 6)}


def help_seconds() -> float:
    command = [sys.executable, "-m", "pipeline", "--help"]
    times = [seconds(lambda: subprocess.check_output(command)) for _ in range(5)]
    return round(sorted(times)[2], 3)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(NAMES))
    parser.add_argument("--tiny", action="store_true", help="only see that they run")
    args = parser.parse_args()
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"no benchmark is named {min(unknown)}; use: {', '.join(NAMES)}.")
    names = args.names or [name for name in NAMES if name != "embed_videos" or find_spec("av")]
    with TemporaryDirectory() as folder:
        benchmarks = Benchmarks(Path(folder), args.tiny)
        hardware = benchmarks.hardware
        machine = {
            "hardware": str(hardware),
            "card": torch.cuda.get_device_name() if hardware.device.type == "cuda" else None,
            "weights": "published" if benchmarks.sizes is CPU else "random",
            "threads": torch.get_num_threads(),
            "gflops": round(benchmarks.limit / 1e9),
            "gflops_float32": round(benchmarks.float32_limit / 1e9),
            "help_seconds": help_seconds(),
        }
        print(json.dumps(machine), flush=True)
        results: dict[str, object] = {"bfloat16": hardware.dtype == torch.bfloat16}
        for name in names:
            results[name] = getattr(benchmarks, name)()
            print(name, json.dumps(results[name]), flush=True)  # a later failure loses no figure
    if not args.tiny:
        write_json(inputs.OUT / "ratios.json", results)
        write_json(inputs.OUT / "machine.json", machine)


if __name__ == "__main__":
    main()
