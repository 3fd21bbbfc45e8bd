"""Any open_clip model: `open_clip:` and MODEL:TAG, hf-hub:REPO or local-dir:FOLDER."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from threading import Lock
from typing import Any

import open_clip
import torch
from open_clip.pretrained import download_pretrained_from_hf
from PIL.Image import Image
from torch import Tensor

from ..errors import UserError
from ..hardware import detect_hardware
from ..hub import OPEN_CLIP_CONFIG, OPEN_CLIP_PREFIX, Pretrained, hub_errors
from ..languages import closest_code, primary
from .features import Provenance


class OpenClipBackbone:
    pads_left = False

    def __init__(self, name: str, revision: str | None, lang: str = "en") -> None:
        self.provenance, self._name = Provenance(name, None, name), name
        self.hardware, self._lock = detect_hardware(), Lock()
        self._tag = self._repository = None
        scheme, _, rest = name.removeprefix(OPEN_CLIP_PREFIX).partition(":")
        if revision is not None and scheme != "hf-hub":
            raise UserError(
                f"{name} has no revisions, unlike an hf-hub: name. Set backbone.revision to null."
            )
        if scheme in ("hf-hub", "local-dir"):
            source = Pretrained(rest, revision, OPEN_CLIP_CONFIG)
            # open_clip hands its options to transformers, even the one that runs a stranger's code.
            if "trust_remote_code" in json.dumps(source.config):
                raise UserError(f"{name} asks to run its own code, which multicap never does.")
            self._model_name = f"local-dir:{source.folder}"  # open_clip itself takes no revision
            if source.revision:
                self._repository = rest
                self.provenance = Provenance(name, source.revision, f"{name}@{source.revision}")
            else:
                anywhere = OPEN_CLIP_PREFIX + self._model_name  # with the absolute path
                self.provenance = Provenance(anywhere, None, source.identity)
        else:
            self._model_name, self._tag = scheme, rest
            _check_tag(scheme, rest)
        self._text_config = open_clip.get_model_config(self._model_name).get("text_cfg", {})
        # NLLB's tokenizer marks each sentence with its language, by default English.
        marked = "nllb" in self._text_config.get("hf_tokenizer_name", "").lower()
        self.told_language = lang if marked and primary(lang) != "en" else None

    @property
    def vocabulary_size(self) -> int:
        return getattr(self._tokenizer, "tokenizer", self._tokenizer).vocab_size

    def fits(self, sentences: Sequence[str]) -> list[bool]:
        """A sentence that fits has only padding in a place after the window."""
        place = -2 if self._text_config.get("tokenizer_mode") == "clips" else -1  # its class token
        wider = self._tokenizer([*sentences, ""], self._tokenizer.context_length + 1)[:, place]
        return (wider[:-1] == wider[-1]).tolist()

    @torch.inference_mode()
    def encode_text(self, sentences: Sequence[str]) -> Tensor:
        model = self._model_and_transform[0]
        ids = self._tokenizer(list(sentences)).to(self.hardware.device)  # [batch, window]
        with self.hardware.autocast():
            causal = type(model) is open_clip.CLIP and model.attn_mask is not None
            if causal and model.text_pool_type == "argmax" and not model.output_dict:
                return _encode_without_padding(model, ids)
            return model.encode_text(ids)

    def prepare(self, images: Sequence[Image]) -> Mapping[str, Tensor]:
        with self._lock:  # so that one thread loads it, and the weights that it comes with
            transform = self._model_and_transform[1]
        return {"pixels": torch.stack([transform(image) for image in images])}

    @torch.inference_mode()
    def encode_images(self, inputs: Mapping[str, Tensor]) -> Tensor:
        pixels = inputs["pixels"].to(self.hardware.device)
        with self.hardware.autocast():
            return self._model_and_transform[0].encode_image(pixels)

    @cached_property
    def _tokenizer(self) -> Any:
        config = self._text_config
        with hub_errors(self._name):
            if self._repository and (name := config.get("hf_tokenizer_name")):
                # Given a folder, open_clip would look there, and not in the repository named here.
                tokenizer = open_clip.tokenizer.HFTokenizer(
                    name,
                    config.get("context_length", open_clip.tokenizer.DEFAULT_CONTEXT_LENGTH),
                    tokenizer_mode=config.get("tokenizer_mode"),
                    revision=self.provenance.revision if name == self._repository else None,
                    **config.get("tokenizer_kwargs", {}),
                )
            else:
                tokenizer = open_clip.get_tokenizer(self._model_name)
        if lang := self.told_language:
            if not (code := closest_code(lang, tokenizer.tokenizer.all_special_tokens)):
                raise UserError(f"The backbone {self._name} does not know the language {lang}.")
            tokenizer.tokenizer.src_lang = code  # the next call would undo `set_language`
        return tokenizer

    @cached_property
    def _model_and_transform(self) -> tuple[Any, Any]:
        with hub_errors(self._name):
            if self._repository:
                download_pretrained_from_hf(self._repository, revision=self.provenance.revision)
            model, transform = open_clip.create_model_from_pretrained(
                self._model_name, self._tag, device=self.hardware.device
            )
        return model.eval(), transform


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
        "positional_embedding": model.positional_embedding[:length],
        "attn_mask": model.attn_mask[:length, :length],
    }
    return torch.func.functional_call(model, cut, kwargs={"text": ids[:, :length]})[1]
