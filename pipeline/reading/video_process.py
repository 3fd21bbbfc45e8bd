"""Videos are decoded in a child process: on a damaged file, a decoder may crash or never return."""

import atexit
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, LifoQueue
from threading import Timer
from typing import Any

import numpy as np

from ..errors import UserError
from . import video

SECONDS = 30.0  # for one step of reading a file, and more for a large one
SECONDS_PER_MEGABYTE = 2.0
DAMAGED = "the file is damaged or cut short"


class _Child:
    """Started at first use, and again after it has died. Only it and we use these pickles."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self.stop)

    def call(self, seconds: float, function: Callable[..., Any], *arguments: object) -> Any:
        if self._process is None or self._process.poll() is not None:
            self._process = _start()
        process = self._process
        assert process.stdin
        assert process.stdout
        timer = Timer(seconds, process.kill)
        timer.start()
        try:
            pickle.dump((function, arguments), process.stdin)
            process.stdin.flush()
            result, fault = pickle.load(process.stdout)
        except BaseException as error:  # after an interrupt too, its answer must not be read
            self.stop()
            if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise
            result, fault = None, f"the decoder crashed, or took over {seconds:.0f} seconds"
        finally:
            timer.cancel()
        if fault:
            raise UserError(fault)
        return result

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError):
                process.communicate()


def _start() -> subprocess.Popen[bytes]:
    # Not multiprocessing, which would run the user's script again, or fork torch's threads.
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
    command = [sys.executable, "-c", code, *map(os.path.abspath, sys.path)]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


_idle: LifoQueue[_Child] = LifoQueue()  # as many as threads have ever read videos at once


def read_video(path: Path, frames: int) -> list[np.ndarray]:
    path = path.absolute()
    seconds = SECONDS + SECONDS_PER_MEGABYTE * path.stat().st_size / 1e6
    try:
        child = _idle.get_nowait()
    except Empty:
        child = _Child()
    try:
        chosen = child.call(seconds, video.plan, path, frames)
        with suppress(UserError):
            return child.call(seconds, video.read_with_decord, path, chosen)
        return child.call(seconds, video.read_with_pyav, path, chosen)
    finally:
        _idle.put(child)


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a decoder prints must not get among the answers
    answer: tuple[object, str | None]
    while True:  # until the parent is gone, and reading fails
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = function(*arguments), None
        except Exception as error:
            answer = None, str(error) if isinstance(error, UserError) else DAMAGED
        pickle.dump(answer, answers)
        answers.flush()
