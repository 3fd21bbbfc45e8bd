"""What embedding text and embedding media share."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from ..errors import UserError
from .backbone import Backbone
from .features import Provenance

T = TypeVar("T")


def provenance(backbone: Backbone) -> Provenance:
    return Provenance(backbone.name, backbone.revision, backbone.identity)


def unit_vectors(raw: Tensor) -> np.ndarray:
    vectors = F.normalize(raw.float(), dim=-1)
    if not vectors.isfinite().all():  # the cache would keep them for good
        raise UserError("The backbone gave features that are not finite. Check its weights.")
    return vectors.half().cpu().numpy()


def made_ahead(items: Iterable[T], count: int) -> Iterator[T]:
    """Each of the items, once the next `count` have been made too."""
    waiting: deque[T] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > count:
            yield waiting.popleft()
    yield from waiting


def report(backbone: Backbone, address: str, computed: int, total: int, unit: str) -> None:
    place = address or backbone.hardware
    print(f"Embedded {computed} {unit} ({place}); {total - computed} were cached.", file=sys.stderr)
