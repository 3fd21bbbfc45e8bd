"""How a small catalogue combines what it knows: "Orange" from one title with "sofa" from another.

A near title with one word swapped for a rival is an imagined title. The word vectors say how much
nearer to the picture it would be, and it votes accordingly.
"""

import numpy as np

from .recall import Recalled

SOURCES = 5  # of the nearest titles
IMAGINED = 20  # titles that vote
TRUST = 0.3  # an imagined title's weight, beside a real one that is as near


def with_combinations(recalled: Recalled) -> Recalled:
    wording, sources = recalled.wording, recalled.voters[:SOURCES]
    swaps = [
        (row, swapped)
        for row, text in enumerate(sources)
        for swapped in wording.swaps(text)
        if not wording.has(swapped)
    ]
    if not swaps:
        return recalled
    rows, titles = [row for row, _ in swaps], [title for _, title in swaps]
    change = wording.sums(titles) - wording.sums(sources)[rows]
    gains = (change @ recalled.picture).double().numpy() / recalled.decoding.vote_temperature
    odds = TRUST * recalled.weights[rows] * np.exp(gains) * (gains > 0)
    best = [row for row in np.argsort(-odds)[:IMAGINED] if odds[row]]
    weights = odds[best] / (1 + odds[best].sum())
    return recalled.joined_by([titles[row] for row in best], weights, [{} for _ in best])
