"""What embedding text and embedding media share."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from ..errors import UserError
from .backbone import Backbone
from .features import Provenance

Job = TypeVar("Job")
Result = TypeVar("Result")


def provenance(backbone: Backbone) -> Provenance:
    return Provenance(backbone.name, backbone.revision, backbone.identity)


def unit_vectors(raw: Tensor) -> np.ndarray:
    vectors = F.normalize(raw.float(), dim=-1)
    if not vectors.isfinite().all():  # the cache would keep them for good
        raise UserError("The backbone gave features that are not finite. Check its weights.")
    return vectors.half().cpu().numpy()


def in_order(
    jobs: Iterable[Job], start: Callable[[Job], Callable[[], Result]], ahead: int
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result. `start` begins one and returns the call that finishes it."""
    started: deque[tuple[Job, Callable[[], Result]]] = deque()
    for job in jobs:
        started.append((job, start(job)))
        if len(started) > ahead:
            oldest, finish = started.popleft()
            yield oldest, finish()
    for job, finish in started:
        yield job, finish()


def report(backbone: Backbone, address: str, computed: int, total: int, unit: str) -> None:
    place = address or backbone.hardware
    print(f"Embedded {computed} {unit} ({place}); {total - computed} were cached.", file=sys.stderr)
