"""What embedding text and embedding media share."""

import sys

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from ..errors import UserError
from .backbone import Backbone
from .features import Features, Provenance


def provenance(backbone: Backbone) -> Provenance:
    return Provenance(backbone.name, backbone.revision, backbone.identity)


def unit_vectors(raw: Tensor) -> np.ndarray:
    vectors = F.normalize(raw.float(), dim=-1)
    if not vectors.isfinite().all():  # the cache would keep them for good
        raise UserError("The backbone gave features that are not finite. Check its weights.")
    return vectors.half().cpu().numpy()


def collect_features(
    backbone: Backbone, space: str, ids: list[str | int], keys: list[str], items: list[np.ndarray]
) -> Features:
    vectors = np.concatenate(items) if items else np.zeros((0, 0), np.float16)
    counts = np.array([len(item) for item in items])
    return Features(provenance(backbone), space, ids, keys, counts, vectors)


def report(backbone: Backbone, computed: int, total: int, unit: str) -> None:
    print(
        f"Embedded {computed} {unit} ({backbone.hardware}); {total - computed} were cached.",
        file=sys.stderr,
    )
