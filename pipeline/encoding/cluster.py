"""Where embeddings are computed: here, or on a Dask cluster. The cache and outputs stay here."""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache, lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from ..errors import UserError, first_line
from ..storage import text_hash
from .backbone import Backbone, load_backbone
from .features import Provenance

ADDRESS = "DASK_SCHEDULER_ADDRESS"
AHEAD = 128  # batches on the cluster at once: two for each of 64 workers

T = TypeVar("T")
Work = Iterable[Sequence[Any]]  # batches of sentences or paths
Task = Callable[[Backbone, Work], Iterator[Any]]  # it yields a result for each batch


def cluster_address() -> str:
    """It is no param: where work runs must not invalidate a stage."""
    return os.environ.get(ADDRESS, "")


def compute(task: Task, backbone: Backbone, batches: Work, address: str) -> Iterator[Any]:
    """Here, or at an `address`. Batches that are all empty need no scheduler."""
    if not address:
        yield from task(backbone, batches)
        return
    source = backbone.provenance, backbone.told_language or "en"

    def start(batch: Sequence[Any]) -> Any:
        work = pickle.dumps(partial(_run, _code_hash(), *source, task, batch))
        # A lambda travels by value, so the scheduler imports neither multicap nor torch.
        return client().submit(lambda: pickle.loads(work)(), pure=False)

    with ExitStack() as stack:
        client = cache(lambda: stack.enter_context(closing(_connect(address))))
        for future in made_ahead((batch and start(batch) for batch in batches), AHEAD):
            try:
                yield future.result() if future else []
            except Exception as error:  # whatever a worker raised, or Dask's word that it died
                fault = f"Embedding on {address} failed: {first_line(error)}"
                raise UserError(f"{fault}\nWhat was finished is cached.") from error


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


def _connect(address: str) -> Any:
    try:
        from distributed import Client

        client = Client(address, set_as_default=False)
    except ImportError as error:
        raise UserError(f"{ADDRESS} needs Dask: pip install 'multicap[dask]'.") from error
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {address} ({first_line(error)}). "
            f"Start one, or unset {ADDRESS} to embed here."
        ) from error
    if not client.nthreads():
        print(f"Waiting for a worker to join {address}.", file=sys.stderr)
    return client


@cache
def _code_hash() -> str:
    """Of the code that makes vectors. Another release's must not get into this one's cache."""
    library = Path(__file__).parents[1]
    files = sorted([*library.glob("encoding/*.py"), *library.glob("reading/*.py")])
    return text_hash("".join(file.read_text("utf-8") for file in files))


# The rest runs on a worker.
_lock = Lock()  # torch spreads one batch over the cores, and a tokenizer cannot be shared
_load_backbone = lru_cache(1)(load_backbone)


def _run(code: str, wanted: Provenance, lang: str, task: Task, batch: Sequence[Any]) -> Any:
    if code != _code_hash():
        raise UserError("A worker runs another multicap. Install this one there, and restart it.")
    if unseen := [item for item in batch if isinstance(item, Path) and not item.exists()]:
        raise UserError(f"A worker has no {unseen[0]}. Each needs the media at that same path.")
    with _lock:
        load = partial(_load_backbone, wanted.name, wanted.revision, lang)
        if load().provenance.identity != wanted.identity:
            _load_backbone.cache_clear()  # a folder's weights may have been replaced since
        if (backbone := load()).provenance.identity != wanted.identity:
            raise UserError(f"A worker has other weights under the name {wanted.name}.")
        return next(task(backbone, [batch]))
