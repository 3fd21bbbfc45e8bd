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
from ..models.kinds import AnyDecoder
from ..settings import Training
from .checkpoint import Checkpoint, Curve, Progress
from .examples import IGNORE, Examples, shuffled_batches

# From feature rows [batch] to features [batch, frames, d] and prompts [batch, K, d].
Inputs = Callable[[Tensor], tuple[Tensor, Tensor]]
POINTS_PER_EPOCH = 10  # of the loss curve


def fit(
    decoder: AnyDecoder,
    examples: Sequence[Examples],
    inputs: Inputs,
    training: Training,
    hardware: Hardware,
    checkpoint: Checkpoint,
    validate: Callable[[], float] | None = None,
) -> Curve:
    """Leaves the decoder at its last epoch or, with `validate`, at the one of highest CIDEr."""
    decoder.to(hardware.device)
    optimizer = _optimizer(decoder, training)
    progress = checkpoint.restore(decoder, optimizer)
    if progress.epochs:
        print(f"Resuming after epoch {progress.epochs}.", file=sys.stderr)
    per_epoch = sum(math.ceil(len(lang.rows) / training.batch_size) for lang in examples)
    total = per_epoch * training.epochs
    total = min(total, training.max_steps or total)
    step, last = min(per_epoch * progress.epochs, total), math.ceil(total / per_epoch)
    between_points = min(per_epoch, total) / POINTS_PER_EPOCH

    with tqdm(desc=f"train ({hardware})", total=total, initial=step, mininterval=1) as bar:
        for epoch in range(progress.epochs + 1, last + 1):
            # Each epoch has its own seed, so a checkpoint needs no generator state.
            torch.manual_seed(training.seed * 100_003 + epoch)
            decoder.train()
            losses = []
            for index, chosen in shuffled_batches(examples, training.batch_size)[: total - step]:
                for group in optimizer.param_groups:
                    group["lr"] = learning_rate(training, step, total)
                loss = caption_loss(decoder, examples[index], chosen, inputs, training, hardware)
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(decoder.parameters(), 1.0)
                optimizer.step()
                losses.append(loss.detach())
                step += 1
                if len(losses) >= between_points or step % per_epoch == 0 or step == total:
                    progress.curve.append({"step": step, "loss": _mean_loss(losses, step)})
                    bar.set_postfix(epoch=epoch, loss=progress.curve[-1]["loss"], refresh=False)
                    losses = []
                bar.update()
            if validate:
                _keep_if_best(decoder.eval(), validate(), progress)
            progress.epochs = epoch
            checkpoint.save(decoder, optimizer, progress)
    if progress.best:
        decoder.load_state_dict(progress.best)
    decoder.cpu().eval()
    return progress.curve


def caption_loss(
    decoder: AnyDecoder,
    examples: Examples,
    chosen: Tensor,
    inputs: Inputs,
    training: Training,
    hardware: Hardware,
) -> Tensor:
    """Eq. 3: cross-entropy, on the caption's tokens alone."""
    device = hardware.device
    tokens, targets = examples.batch(chosen)
    scored = (targets.flatten() != IGNORE).nonzero()[:, 0]  # here, so that a GPU need not wait
    features, prompts = inputs(examples.rows[chosen])
    with hardware.autocast():
        hidden = decoder(tokens.to(device), decoder.start(features, prompts, examples.lang))
        hidden = hidden.flatten(0, 1).index_select(0, scored.to(device))
        logits = F.linear(hidden, *decoder.output_layer(examples.ids.to(device)))
    wanted = targets.flatten()[scored].to(device)
    return F.cross_entropy(logits.float(), wanted, label_smoothing=training.label_smoothing)


def _keep_if_best(decoder: AnyDecoder, cider: float, progress: Progress) -> None:
    if all(cider > point["CIDEr"] for point in progress.curve if "CIDEr" in point):
        progress.best = {k: v.to("cpu", copy=True) for k, v in decoder.state_dict().items()}
    progress.curve[-1]["CIDEr"] = cider


def learning_rate(training: Training, step: int, total: int) -> float:
    warmup = int(training.warmup * total)
    if step < warmup:
        return training.learning_rate * (step + 1) / warmup
    if training.schedule == "linear":
        return training.learning_rate * (total - step) / (total - warmup)
    return training.learning_rate


def _optimizer(decoder: AnyDecoder, training: Training) -> torch.optim.Optimizer:
    matrices = [p for p in decoder.parameters() if p.ndim > 1]
    vectors = [p for p in decoder.parameters() if p.ndim == 1]  # biases and norms: no decay
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
    return torch.optim.AdamW(groups, weight_decay=training.weight_decay, fused=True)


def _mean_loss(losses: list[Tensor], step: int) -> float:
    mean = float(torch.stack(losses).mean())
    if not math.isfinite(mean):
        raise UserError(f"Training diverged by step {step}. Lower training.learning_rate.")
    return round(mean, 4)
