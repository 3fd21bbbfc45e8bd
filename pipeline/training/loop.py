"""The one training loop. What the decoder is shown for an example is the caller's choice."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from ..errors import UserError
from ..hardware import Hardware
from ..models.decoder import Decoder
from ..settings import Training
from .checkpoint import Checkpoint, Curve
from .examples import IGNORE, Examples, shuffled_batches

# From feature rows [batch] to features [batch, frames, d] and prompts [batch, K, d].
Inputs = Callable[[Tensor], tuple[Tensor, Tensor]]
POINTS_PER_EPOCH = 10  # of the loss curve


def fit(
    decoder: Decoder,
    examples: Sequence[Examples],
    inputs: Inputs,
    training: Training,
    hardware: Hardware,
    checkpoint: Checkpoint,
) -> Curve:
    device = hardware.device
    decoder.to(device).train()
    optimizer = _optimizer(decoder, training)
    done, curve = checkpoint.restore(decoder, optimizer)
    if done:
        print(f"Resuming after epoch {done}.", file=sys.stderr)
    per_epoch = sum(math.ceil(len(own.rows) / training.batch_size) for own in examples)
    total, step = per_epoch * training.epochs, per_epoch * done
    ids = [own.ids.to(device) for own in examples]

    with tqdm(desc=f"train ({hardware})", total=total, initial=step, mininterval=1) as bar:
        for epoch in range(done, training.epochs):
            # Each epoch has its own seed, so a checkpoint needs no generator state.
            torch.manual_seed(training.seed * 100_003 + epoch + 1)
            losses = []
            for lang, chosen in shuffled_batches(examples, training.batch_size):
                for group in optimizer.param_groups:
                    group["lr"] = learning_rate(training, step, total)
                tokens, targets = (part.to(device) for part in examples[lang].batch(chosen))
                features, prompts = inputs(examples[lang].rows[chosen])
                with hardware.autocast():
                    hidden = decoder(tokens, decoder.start(features, prompts, lang))
                    logits = F.linear(hidden.flatten(0, 1), *decoder.output_layer(ids[lang]))
                loss = F.cross_entropy(  # Eq. 3
                    logits.float(),
                    targets.flatten(),
                    ignore_index=IGNORE,
                    label_smoothing=training.label_smoothing,
                )
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(decoder.parameters(), 1.0)
                optimizer.step()
                losses.append(loss.detach())
                step += 1
                if len(losses) >= per_epoch / POINTS_PER_EPOCH or step % per_epoch == 0:
                    curve.append({"step": step, "loss": _mean_loss(losses, step)})
                    bar.set_postfix(epoch=epoch + 1, loss=curve[-1]["loss"], refresh=False)
                    losses = []
                bar.update()
            checkpoint.save(decoder, optimizer, epoch + 1, curve)
    decoder.cpu().eval()
    return curve


def learning_rate(training: Training, step: int, total: int) -> float:
    warmup = int(training.warmup * total)
    if step < warmup:
        return training.learning_rate * (step + 1) / warmup
    if training.schedule == "linear":
        return training.learning_rate * (total - step) / (total - warmup)
    return training.learning_rate


def _optimizer(decoder: Decoder, training: Training) -> torch.optim.Optimizer:
    matrices = [p for p in decoder.parameters() if p.ndim > 1]
    vectors = [p for p in decoder.parameters() if p.ndim == 1]  # biases and norms: no decay
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, weight_decay=training.weight_decay, fused=True)


def _mean_loss(losses: list[Tensor], step: int) -> float:
    mean = float(torch.stack(losses).mean())
    if not math.isfinite(mean):
        raise UserError(f"Training diverged by step {step}. Lower training.learning_rate.")
    return round(mean, 4)
