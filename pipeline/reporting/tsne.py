"""Exact t-SNE (van der Maaten and Hinton, 2008), for the thousand points that a chart can show.

scikit-learn has one too, but it loads a second OpenMP runtime beside torch's, which is reported to
crash on macOS (pytorch#121101).
"""

import math

import torch
from torch import Tensor

PERPLEXITY = 30
STEPS = 500
EARLY_STEPS, EXAGGERATION = 150, 12  # at first neighbours attract more, so that clusters form


def tsne(vectors: Tensor) -> Tensor:
    """From [points, d] to [points, 2], for four points or more. Nothing in it is random."""
    count = len(vectors)
    wanted = affinities(vectors, min(PERPLEXITY, (count - 1) / 3))
    wanted = (wanted + wanted.T) / (2 * count)
    principal = torch.linalg.svd(vectors - vectors.mean(dim=0), full_matrices=False).U[:, :2]
    dots, velocity = 1e-4 * math.sqrt(count) * principal, torch.zeros(count, 2)
    for step in range(STEPS):
        pull, momentum = (EXAGGERATION, 0.5) if step < EARLY_STEPS else (1, 0.8)
        near = (1 / (1 + _squared_distances(dots))).fill_diagonal_(0)  # [points, points]
        force = (pull * wanted - near / near.sum()) * near
        gradient = force.sum(dim=1, keepdim=True) * dots - force @ dots
        # A point's affinities sum to about pull / count, so a longer step would overshoot.
        velocity = momentum * velocity - count / pull * gradient
        dots = dots + velocity
    return dots


def affinities(vectors: Tensor, perplexity: float) -> Tensor:
    """[points, points]. Each row is a Gaussian over the others, with this perplexity."""
    distances = _squared_distances(vectors).fill_diagonal_(math.inf)
    log_precision = torch.zeros(len(vectors), 1)
    for halving in range(20):
        rows = torch.softmax(-distances * log_precision.exp(), dim=1)
        too_wide = torch.special.entr(rows).sum(dim=1, keepdim=True) > math.log(perplexity)
        log_precision += torch.where(too_wide, 8, -8) / 2**halving
    return rows


def _squared_distances(points: Tensor) -> Tensor:
    squares = points.square().sum(dim=1)
    return torch.addmm(squares[:, None] + squares, points, points.T, alpha=-2).clamp_(min=0)
