"""Embedding on a Dask cluster. The workers only compute: the cache and the outputs stay here."""

import io
import os
import pkgutil
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, TypeVar

from ..errors import UserError, first_line
from ..storage import text_hash
from .backbone import Backbone, load_backbone

ADDRESS = "DASK_SCHEDULER_ADDRESS"
AHEAD = 128  # batches on the cluster at once: two for each of 64 workers
PACKAGE = Path(__file__).parents[1]
T = TypeVar("T")


class Cluster:
    """Connects at the first task, so work that is wholly cached needs no scheduler."""

    def __init__(self, backbone: Backbone, address: str) -> None:
        self.address = address
        source = backbone.name, backbone.revision, backbone.told_language or "en"
        self._backbone = source, backbone.identity
        files = sorted(set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("template/**/*.py")))
        self._code = {f.relative_to(PACKAGE).as_posix(): f.read_bytes() for f in files}
        # Each project owns its code, and several may share a cluster: so name it by its content.
        self._package = f"multicap_{text_hash(repr(self._code))[:16]}"

    def start(self, task: Callable[..., T], *arguments: object) -> Callable[[], T]:
        """Begin `task(backbone, *arguments)` on a worker. Call the result to wait for it."""
        runner, name = self._remote_name(_run), self._remote_name(task)
        # A lambda travels by value, so neither the scheduler nor a worker imports this copy.
        future = self._client.submit(
            lambda *values: pkgutil.resolve_name(runner)(*values),
            name,
            self._backbone,
            arguments,
            pure=False,
        )
        return partial(self._result, future)

    def close(self) -> None:
        if "_client" in vars(self):
            self._client.close()

    def _remote_name(self, function: Callable[..., object]) -> str:
        return f"{self._package}.{function.__module__.partition('.')[2]}:{function.__name__}"

    @cached_property
    def _client(self) -> Any:
        try:
            from distributed import Client, UploadFile
        except ImportError as error:
            raise UserError(
                f"{ADDRESS} is set, but Dask is missing: pip install 'multicap[dask]'."
            ) from error
        try:
            client = Client(self.address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask scheduler answers at {self.address} ({first_line(error)}). "
                f"Start one, or unset {ADDRESS} to embed here."
            ) from error
        with TemporaryDirectory() as folder:
            archive = Path(folder, f"{self._package}.zip")
            archive.write_bytes(self._zipped())
            # As a plugin, it also reaches the workers that join later.
            client.register_plugin(UploadFile(str(archive)), name=self._package)
        if not client.nthreads():
            print(f"Waiting for a worker to join {self.address}.", file=sys.stderr)
        return client

    def _zipped(self) -> bytes:
        """The same bytes each time: a worker that has this code keeps reading its first index."""
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, code in self._code.items():
                archive.writestr(zipfile.ZipInfo(f"{self._package}/{name}"), code)
        return content.getvalue()

    def _result(self, future: Any) -> Any:
        try:
            result = future.result()
        except Exception as error:  # whatever a worker raised, or Dask's word that it died
            result = first_line(error)
        if isinstance(result, str):
            raise UserError(
                f"Embedding on {self.address} failed: {result}\nWhat was finished is cached."
            )
        return result


@contextmanager
def cluster_from_environment(backbone: Backbone) -> Iterator[Cluster | None]:
    """The address is no param: where work runs must not invalidate a stage."""
    cluster = Cluster(backbone, address) if (address := os.environ.get(ADDRESS)) else None
    try:
        yield cluster
    finally:
        if cluster:
            cluster.close()


# The rest runs on a worker.
_lock = Lock()  # torch spreads one batch over the cores, and a tokenizer cannot be shared
_load_backbone = lru_cache(1)(load_backbone)


def _run(
    task: str, wanted: tuple[tuple[str, str | None, str], str], arguments: tuple[object, ...]
) -> object:
    """A UserError goes back as its text, because the client could not import its class."""
    source, identity = wanted
    with _lock:
        try:
            if _load_backbone(*source).identity != identity:
                _load_backbone.cache_clear()  # a folder's weights may have been replaced since
            if (backbone := _load_backbone(*source)).identity != identity:
                raise UserError(f"A worker has other weights under the name {source[0]}.")
            return pkgutil.resolve_name(task)(backbone, *arguments)
        except UserError as error:
            return str(error)
