"""Any CLIP or SigLIP model of transformers, by hub name or local folder."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from threading import Lock
from typing import Any

import torch
from PIL.Image import Image
from torch import Tensor

from ..errors import UserError
from ..hardware import Hardware, detect_hardware
from ..hub import Pretrained
from .features import Provenance

# model_type: transformers' classes for the text tower and the image tower
TOWERS = {
    "clip": ("CLIPTextModelWithProjection", "CLIPVisionModelWithProjection"),
    "siglip": ("SiglipTextModel", "SiglipVisionModel"),
    "siglip2": ("Siglip2TextModel", "Siglip2VisionModel"),
}


class TransformersBackbone:
    def __init__(self, name: str, revision: str | None) -> None:
        source = Pretrained(name, revision)
        self.provenance = Provenance(source.name, source.revision, source.identity)
        self.hardware, self._lock = detect_hardware(), Lock()
        self.told_language: str | None = None
        self._load = cache(source.load)
        self._tower = cache(partial(_load_tower, source, self.hardware))
        self._kind = source.config.get("model_type", "")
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
        ids = self._tokenizer(
            [sentence.lower() for sentence in sentences],  # SigLIP 2 needs it; the others do it
            # CLIP is causal, so padding cannot matter. SigLIP uses its padding as working memory.
            padding="longest" if self._kind == "clip" else "max_length",
            padding_side="right",
            max_length=self._window,
            truncation=True,
            return_tensors="pt",
        )["input_ids"]
        output = self._tower(TOWERS[self._kind][0])(input_ids=ids.to(self.hardware.device))
        return output.text_embeds if self._kind == "clip" else output.pooler_output

    def prepare(self, images: Sequence[Image]) -> Mapping[str, Tensor]:
        with self._lock:  # so that one thread loads it
            processor = self._load("AutoImageProcessor")
        return dict(processor(images=list(images), return_tensors="pt"))

    @torch.inference_mode()
    def encode_images(self, inputs: Mapping[str, Tensor]) -> Tensor:
        inputs = {key: value.to(self.hardware.device) for key, value in inputs.items()}
        output = self._tower(TOWERS[self._kind][1])(**inputs)
        return output.image_embeds if self._kind == "clip" else output.pooler_output

    @property
    def _window(self) -> int:
        return self._load("AutoConfig").text_config.max_position_embeddings

    @property
    def _tokenizer(self) -> Any:
        return self._load("AutoTokenizer")


def _load_tower(source: Pretrained, hardware: Hardware, class_name: str) -> Any:
    options = {"dtype": hardware.dtype, "output_loading_info": True}
    if class_name in TOWERS["clip"]:
        # A tower's own config often holds a default here, not the checkpoint's width.
        options["projection_dim"] = source.load("AutoConfig").projection_dim
    tower, report = source.load(class_name, **options)
    if missing := report["missing_keys"]:
        raise UserError(f"The backbone {source.name} lacks weights, such as {min(missing)}.")
    return tower.to(hardware.device).eval().requires_grad_(False)
