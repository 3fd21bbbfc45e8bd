"""95% intervals of mean CIDEr that hold for few items too. A bootstrap's are too narrow."""

import numpy as np
from scipy.special import stdtrit

TAIL = 0.025
HIGHEST = 10  # CIDEr, before it is multiplied by 100


def score_interval(scores: np.ndarray) -> tuple[float, float]:
    """Student's, for the logarithm of the mean: a few items score far above the rest."""
    mean, count = scores.mean(), len(scores)
    relative_error = scores.std(ddof=1) / np.sqrt(count) / (mean or 1)
    factor = np.exp(stdtrit(count - 1, 1 - TAIL) * relative_error)
    return mean / factor, min(mean * factor, HIGHEST)


def difference_interval(differences: np.ndarray) -> tuple[float, float]:
    """The shifts that the paired permutation test does not reject. Infinite below six items.

    That test flips signs. It changes its verdict at the mean of each set of flipped items.
    """
    from scipy.stats import permutation_test  # late: its import takes longer than scoring

    ordered = np.sort(differences)  # the same interval in any order
    with np.errstate(invalid="ignore"):  # the empty set has no mean
        means = permutation_test(
            (np.ones(len(ordered)),),
            lambda signs, axis: (signs < 0) @ ordered / (signs < 0).sum(axis),
            permutation_type="samples",
            n_resamples=np.clip(2_000_000 // len(ordered), 999, 9_999),  # all, up to 13 items
            batch=50,
            random_state=0,
        ).null_distribution
    bounds = [-np.inf, *np.sort(means[np.isfinite(means)]), np.inf]
    outside = int(TAIL * (len(bounds) - 1))
    return bounds[outside], bounds[-1 - outside]
