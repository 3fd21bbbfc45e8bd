"""Stages that start with their libraries imported, which is most of a small project's time.

A server process imports the libraries once, and each stage is a fork of it. The server holds none
of the stages' code, so a stage still runs the project's files as they are when it starts.
"""

import gc
import multiprocessing
import os
import re
import runpy
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection

_EVERY_STAGE = ["pydantic.main", "ruamel.yaml", "regex", "langcodes", "h5py", "tqdm"]
_DECODING = [*_EVERY_STAGE, "torch", "scipy.sparse"]
_TRAINING = [*_DECODING, "torch._dynamo"]  # every optimizer imports it
_EMBEDDING = [*_TRAINING, "transformers.modeling_utils", "transformers.models.auto.processing_auto"]
# These have a server of their own, so that FAISS and torch never share a process.
WITH_TORCH = {
    **dict.fromkeys(("embed_captions", "embed_media", "embed_references"), _EMBEDDING),
    **dict.fromkeys(("fit", "train_pairs"), _TRAINING),
    **dict.fromkeys(("train", "predict"), _DECODING),
}
GPU_DEVICES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


@dataclass(frozen=True)
class WarmStages:
    light: Connection | None = None
    with_torch: Connection | None = None

    def run(self, command: str, folder: str, environment: Mapping[str, str]) -> int | None:
        """The exit status, or None for a command that is left to a new process."""
        if not (parts := re.fullmatch(r"python -m stages\.(\w+) ([\w-]+)", command)):
            return None
        stage, entry = parts.groups()
        # The report loads torch only for its maps, so it uses what that server has by then.
        server = self.with_torch if stage in (*WITH_TORCH, "report") else self.light
        if server is None:
            return None
        try:
            server.send((stage, entry, folder, dict(environment)))
            return server.recv()
        except (EOFError, OSError):  # the server was killed
            return 1


@contextmanager
def warm_stages(first_run: bool) -> Iterator[WarmStages]:
    """Enter it before any thread starts. A first run will embed, so it begins to import at once."""
    if sys.platform != "linux":  # elsewhere, forking is unsafe or impossible
        yield WarmStages()
        return
    with ExitStack() as stack:
        light, with_torch = stack.enter_context(_server([])), None
        if not any(map(os.path.exists, GPU_DEVICES)):  # a fork cannot use one that imports touched
            with_torch = stack.enter_context(_server(_EMBEDDING if first_run else []))
        yield WarmStages(light, with_torch)


@contextmanager
def _server(ahead: Sequence[str]) -> Iterator[Connection]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, ours, ahead))
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.join()


def _serve(requests: Connection, other_end: Connection, ahead: Sequence[str]) -> None:
    other_end.close()  # so that the pipe ends when DVC does
    gc.disable()  # imports make little garbage, and looking for it takes a seventh of their time
    with suppress(EOFError, OSError):
        _import(name for name in ahead if not requests.poll())
        while True:
            stage, *rest = requests.recv()
            _import(WITH_TORCH.get(stage, _EVERY_STAGE))
            gc.freeze()
            process = multiprocessing.get_context("fork").Process(target=_run, args=(stage, *rest))
            process.start()
            process.join()
            requests.send(process.exitcode)


def _import(names: Iterable[str]) -> None:
    for name in names:
        with suppress(Exception):  # a stage that needs it will show the error itself
            import_module(name)


def _run(stage: str, entry: str, folder: str, environment: dict[str, str]) -> None:
    """As `python -m stages.<stage> <entry>` in `folder`."""
    gc.enable()
    os.chdir(folder)
    os.environ.update(environment)
    sys.path.insert(0, os.getcwd())
    sys.argv[1:] = [entry]
    runpy.run_module(f"stages.{stage}", run_name="__main__", alter_sys=True)
