"""Any CLIP or SigLIP model of transformers, by hub name or local folder."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor

from ..errors import UserError
from ..hardware import detect_hardware
from ..hub import commit_of, hub_errors, hub_file, read_config, weights_identity

# model_type: transformers' classes for the text tower and the image tower
TOWERS = {
    "clip": ("CLIPTextModelWithProjection", "CLIPVisionModelWithProjection"),
    "siglip": ("SiglipTextModel", "SiglipVisionModel"),
    "siglip2": ("Siglip2TextModel", "Siglip2VisionModel"),
}


class TransformersBackbone:
    def __init__(self, name: str, revision: str | None) -> None:
        self.name = name
        self.hardware = detect_hardware()
        self.told_language: str | None = None
        self._lock = Lock()
        config = hub_file(name, "config.json", revision)
        if Path(name).is_dir():
            self.name = str(Path(name).resolve())  # models record it, and are used from anywhere
            self.revision, self.identity = None, weights_identity(config.parent)
        else:
            self.revision = commit_of(config)
            self.identity = f"{name}@{self.revision}"
        self._kind = read_config(name, config).get("model_type", "")
        if self._kind not in TOWERS:
            raise UserError(
                f"The backbone {name} is a {self._kind!r} model; use one of: {', '.join(TOWERS)}."
            )

    @property
    def vocabulary_size(self) -> int:
        return len(self._tokenizer)

    @property
    def pads_left(self) -> bool:
        return self._tokenizer.padding_side == "left"

    def fits(self, sentences: Sequence[str]) -> list[bool]:
        whole = self._tokenizer([sentence.lower() for sentence in sentences], verbose=False)
        return [len(ids) <= self._window for ids in whole["input_ids"]]

    @torch.inference_mode()
    def encode_text(self, sentences: Sequence[str]) -> Tensor:
        tower = self._text_tower
        ids = self._tokenizer(
            [sentence.lower() for sentence in sentences],  # SigLIP 2 needs it; the others do it
            # CLIP is causal, so padding cannot matter. SigLIP uses its padding as working memory.
            padding="longest" if self._kind == "clip" else "max_length",
            padding_side="right",
            max_length=self._window,
            truncation=True,
            return_tensors="pt",
        )["input_ids"]
        output = tower(input_ids=ids.to(self.hardware.device))
        return output.text_embeds if self._kind == "clip" else output.pooler_output

    def prepare(self, images: Sequence[Image]) -> Mapping[str, Tensor]:
        with self._lock:  # so that one thread loads it
            processor = self._processor
        return dict(processor(images=list(images), return_tensors="pt"))

    @torch.inference_mode()
    def encode_images(self, inputs: Mapping[str, Tensor]) -> Tensor:
        inputs = {key: value.to(self.hardware.device) for key, value in inputs.items()}
        output = self._image_tower(**inputs)
        return output.image_embeds if self._kind == "clip" else output.pooler_output

    @cached_property
    def _window(self) -> int:
        return self._load("AutoConfig").text_config.max_position_embeddings

    @cached_property
    def _tokenizer(self) -> Any:
        return self._load("AutoTokenizer")

    @cached_property
    def _processor(self) -> Any:
        return self._load("AutoImageProcessor")

    @cached_property
    def _text_tower(self) -> Any:
        return self._load_tower(TOWERS[self._kind][0])

    @cached_property
    def _image_tower(self) -> Any:
        return self._load_tower(TOWERS[self._kind][1])

    def _load_tower(self, class_name: str) -> Any:
        options = {"dtype": self.hardware.dtype, "output_loading_info": True}
        if self._kind == "clip":
            # A tower's own config often holds a default here, not the checkpoint's width.
            options["projection_dim"] = self._load("AutoConfig").projection_dim
        tower, report = self._load(class_name, **options)
        if report["missing_keys"]:
            raise UserError(
                f"The backbone {self.name} lacks weights, such as {min(report['missing_keys'])}."
            )
        return tower.to(self.hardware.device).eval().requires_grad_(False)

    def _load(self, class_name: str, **options: Any) -> Any:
        import transformers

        # Loading one tower of a pair would report each weight of the other as unused.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with hub_errors(self.name):
            return getattr(transformers, class_name).from_pretrained(
                self.name, revision=self.revision, trust_remote_code=False, **options
            )
