"""transformers' stock models, used as its documentation shows, on the same device."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from transformers import DynamicCache, EncoderDecoderCache

from pipeline.hardware import Hardware, batch_scale
from pipeline.settings import Architecture
from pipeline.training.examples import IGNORE

BATCH = 32  # for inference on a GPU it grows as ours does
VOCABULARY = 30_522  # English BERT's. The multilingual one is four times as large, and slower


class StockBackbone:
    def __init__(self, name: str, revision: str | None, hardware: Hardware) -> None:
        model = transformers.AutoModel.from_pretrained(name, revision=revision)
        self.model = model.to(hardware.device, hardware.dtype)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
        self.processor = transformers.AutoImageProcessor.from_pretrained(name, revision=revision)
        self.batch = BATCH * batch_scale(hardware.device)

    def embed_text(self, sentences: Sequence[str]) -> Tensor:
        def inputs(batch: Sequence[str]) -> Any:
            return self.tokenizer(batch, padding="max_length", return_tensors="pt")

        return self._embed(self.model.get_text_features, inputs, sentences, self.batch)

    def embed_images(self, paths: Sequence[Path]) -> Tensor:
        def inputs(batch: Sequence[Path]) -> Any:
            images = [Image.open(path).convert("RGB") for path in batch]
            return self.processor(images=images, return_tensors="pt")

        return self._embed(self.model.get_image_features, inputs, paths, self.batch // 2)

    @torch.inference_mode()
    def _embed(
        self, tower: Any, inputs: Callable[[Any], Any], items: Sequence[Any], size: int
    ) -> Tensor:
        batches = (inputs(items[i : i + size]) for i in range(0, len(items), size))
        found = [tower(**batch.to(self.model.device)).pooler_output for batch in batches]
        return F.normalize(torch.cat(found).float()).cpu()


class StockDecoder:
    """BERT as a decoder with cross-attention. Its prompts are tokens, which cost the same."""

    def __init__(self, shape: Architecture, width: int, prompts: int, hardware: Hardware) -> None:
        device = hardware.device
        config = transformers.BertConfig(
            vocab_size=VOCABULARY,
            hidden_size=shape.width,
            num_hidden_layers=shape.layers,
            num_attention_heads=shape.heads,
            intermediate_size=shape.feedforward,
            is_decoder=True,
            add_cross_attention=True,
        )
        self.model = transformers.BertLMHeadModel(config).to(device)
        self.project = torch.nn.Linear(width, shape.width).to(device)
        self.prompts, self.device, self.autocast = prompts, device, hardware.autocast

    def train(self, features: Tensor, captions: Tensor) -> None:
        """captions [examples, longest] end in IGNORE. Each batch is padded to its own longest."""
        parameters = [*self.model.train().parameters(), *self.project.parameters()]
        optimizer = torch.optim.AdamW(parameters, 1e-4, fused=True)
        for rows in torch.randperm(len(captions)).split(BATCH):
            own = captions[rows, : (captions[rows] != IGNORE).sum(dim=1).max()].long()
            labels = F.pad(own, (self.prompts + 1, 0), value=IGNORE).to(self.device)
            memory = self.project(features[rows].to(self.device, torch.float32))[:, None]
            with self.autocast():
                output = self.model(
                    labels.clamp(min=1), encoder_hidden_states=memory, labels=labels
                )
            optimizer.zero_grad()
            output.loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()

    @torch.inference_mode()
    def decode(self, features: Tensor, beams: int, length: int) -> Tensor:
        """[items, length + 1]: so many tokens, and one step more for the end."""
        with self.autocast():
            batches = features.split(BATCH * batch_scale(self.device))
            found = [self._generate(batch, beams, length) for batch in batches]
        return torch.cat(found)[:, self.prompts + 1 :].cpu()

    def _generate(self, batch: Tensor, beams: int, length: int) -> Tensor:
        return self.model.eval().generate(
            torch.ones(len(batch), self.prompts + 1, dtype=torch.long, device=self.device),
            encoder_hidden_states=self.project(batch.to(self.device, torch.float32))[:, None],
            num_beams=beams,
            min_new_tokens=length,
            max_new_tokens=length + 1,
            eos_token_id=2,
            # `generate` would make a cache without the cross-attention's half, and fail.
            cache=EncoderDecoderCache(DynamicCache(), DynamicCache()),
        )
