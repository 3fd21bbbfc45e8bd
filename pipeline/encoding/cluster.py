"""Embedding on a Dask cluster. The workers only compute: the cache and the outputs stay here."""

import os
import pkgutil
import sys
from collections.abc import Callable
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from ..errors import UserError, first_line
from ..storage import text_hash
from .backbone import Backbone, load_backbone

ADDRESS = "DASK_SCHEDULER_ADDRESS"
AHEAD = 128  # batches on the cluster at once: two for each of 64 workers
T = TypeVar("T")


def cluster_address() -> str:
    """It is no param: where work runs must not invalidate a stage."""
    return os.environ.get(ADDRESS, "")


class Cluster:
    """Connects at the first task, so work that is wholly cached needs no scheduler."""

    def __init__(self, backbone: Backbone, address: str) -> None:
        self._backbone, self._address = backbone, address

    def start(self, task: Callable[..., T], *arguments: object) -> Callable[[], T]:
        """Begin `task(backbone, *arguments)` on a worker. Call the result to wait for it."""
        backbone, runner = self._backbone, _installed_name(_run)
        source = backbone.name, backbone.revision, backbone.told_language or "en"
        job = _installed_name(task), _code_hash(), source, backbone.identity, arguments
        # A lambda travels by value, so the scheduler imports neither multicap nor torch.
        future = self._client.submit(lambda: pkgutil.resolve_name(runner)(*job), pure=False)
        return partial(self._result, future)

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    @cached_property
    def _client(self) -> Any:
        try:
            from distributed import Client
        except ImportError as error:
            raise UserError(
                f"{ADDRESS} is set, but Dask is missing: pip install 'multicap[dask]'."
            ) from error
        try:
            client = Client(self._address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask scheduler answers at {self._address} ({first_line(error)}). "
                f"Start one, or unset {ADDRESS} to embed here."
            ) from error
        if not client.nthreads():
            print(f"Waiting for a worker to join {self._address}.", file=sys.stderr)
        return client

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        except Exception as error:  # whatever a worker raised, or Dask's word that it died
            raise UserError(
                f"Embedding on {self._address} failed: {first_line(error)}\n"
                "What was finished is cached."
            ) from error


def _installed_name(function: Callable[..., object]) -> str:
    """In a clone, the stages import the library as `pipeline`."""
    return f"multicap.{function.__module__.partition('.')[2]}:{function.__name__}"


@cache
def _code_hash() -> str:
    """Of the code that makes vectors. Another release's must not get into this one's cache."""
    library = Path(__file__).parents[1]
    files = sorted([*library.glob("encoding/*.py"), *library.glob("reading/*.py")])
    return text_hash("".join(file.read_text("utf-8") for file in files))


# The rest runs on a worker.
_lock = Lock()  # torch spreads one batch over the cores, and a tokenizer cannot be shared
_load_backbone = lru_cache(1)(load_backbone)


def _run(task: str, code: str, source: tuple[Any, ...], identity: str, arguments: Any) -> object:
    if code != _code_hash():
        raise UserError("A worker runs another multicap. Install this one there, and restart it.")
    with _lock:
        if _load_backbone(*source).identity != identity:
            _load_backbone.cache_clear()  # a folder's weights may have been replaced since
        if (backbone := _load_backbone(*source)).identity != identity:
            raise UserError(f"A worker has other weights under the name {source[0]}.")
        return pkgutil.resolve_name(task)(backbone, *arguments)
