"""Any open_clip model: `open_clip:` and MODEL:TAG, hf-hub:REPO or local-dir:FOLDER."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import open_clip
import torch
from PIL.Image import Image
from torch import Tensor

from ..errors import UserError
from ..hardware import detect_hardware
from ..hub import OPEN_CLIP_PREFIX, commit_of, hub_errors, hub_file, weights_identity

CONFIG = "open_clip_config.json"


class OpenClipBackbone:
    def __init__(self, name: str, revision: str | None) -> None:
        if revision is not None:
            raise UserError(
                "open_clip cannot load a given revision: set backbone.revision to null."
            )
        self.name = self.identity = name
        self.revision: str | None = None
        self.hardware = detect_hardware()
        self._lock = Lock()
        self._model_name = name.removeprefix(OPEN_CLIP_PREFIX)
        self._tag = None
        scheme, _, rest = self._model_name.partition(":")
        if scheme == "local-dir":
            self.identity = weights_identity(_config(rest).parent)
            self.name = f"{OPEN_CLIP_PREFIX}local-dir:{Path(rest).resolve()}"
        elif scheme == "hf-hub":
            self.identity = f"{name}@{commit_of(_config(rest))}"
        else:
            self._model_name, self._tag = scheme, rest
            _check_tag(scheme, rest)

    @property
    def vocabulary_size(self) -> int:
        return getattr(self._tokenizer, "tokenizer", self._tokenizer).vocab_size

    def count_cut(self, sentences: Sequence[str]) -> int:
        """A sentence that fits has only padding in a place after the window."""
        wider = self._tokenizer([*sentences, ""], self._tokenizer.context_length + 1)[:, -1]
        return int((wider != wider[-1]).sum())

    @torch.inference_mode()
    def encode_text(self, sentences: Sequence[str]) -> Tensor:
        model = self._load()[0]
        ids = self._tokenizer(list(sentences)).to(self.hardware.device)  # [batch, window]
        with self.hardware.autocast():
            causal = type(model) is open_clip.CLIP and model.attn_mask is not None
            if causal and model.text_pool_type == "argmax":
                return _encode_without_padding(model, ids)
            return model.encode_text(ids)

    def prepare(self, images: Sequence[Image]) -> Mapping[str, Tensor]:
        transform = self._load()[1]
        return {"pixels": torch.stack([transform(image) for image in images])}

    @torch.inference_mode()
    def encode_images(self, inputs: Mapping[str, Tensor]) -> Tensor:
        with self.hardware.autocast():
            return self._load()[0].encode_image(inputs["pixels"].to(self.hardware.device))

    @cached_property
    def _tokenizer(self) -> Any:
        with hub_errors(self.name):
            return open_clip.get_tokenizer(self._model_name)

    @cached_property
    def _model_and_transform(self) -> tuple[Any, Any]:
        with hub_errors(self.name):
            model, transform = open_clip.create_model_from_pretrained(
                self._model_name, self._tag, device=self.hardware.device
            )
        return model.eval(), transform

    def _load(self) -> tuple[Any, Any]:
        with self._lock:  # the reader thread needs the transform, which comes with the weights
            return self._model_and_transform


def _config(name: str) -> Path:
    """open_clip hands its options to transformers, even the one that runs a stranger's code."""
    path = hub_file(name, CONFIG)
    if "trust_remote_code" in json.dumps(json.loads(path.read_bytes())):
        raise UserError(f"The backbone {name} asks to run its own code, which multicap never does.")
    return path


def _check_tag(model: str, tag: str) -> None:
    tags = open_clip.list_pretrained_tags_by_model(model)
    if tag not in tags:
        known = f"Its tags are: {', '.join(tags)}." if tags else "See open_clip.list_pretrained()."
        raise UserError(f"open_clip has no weights {tag!r} for {model!r}. {known}")
    # open_clip itself only warns here, and then gives worse features.
    trained = open_clip.get_pretrained_cfg(model, tag).get("quick_gelu", False)
    if trained and not open_clip.get_model_config(model).get("quick_gelu", False):
        raise UserError(
            f"The {tag} weights were trained with QuickGELU: "
            f"use {OPEN_CLIP_PREFIX}{model}-quickgelu:{tag}."
        )


def _encode_without_padding(model: Any, ids: Tensor) -> Tensor:
    """A causal tower pools at the end token, which nothing after it can reach."""
    length = int(ids.argmax(dim=-1).max()) + 1  # the end token has the highest id
    cut = {
        "model.positional_embedding": model.positional_embedding[:length],
        "model.attn_mask": model.attn_mask[:length, :length],
    }
    return torch.func.functional_call(_TextTower(model), cut, (ids[:, :length],))


class _TextTower(torch.nn.Module):
    """`functional_call` can only call `forward`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor) -> Tensor:
        return self.model.encode_text(ids)
