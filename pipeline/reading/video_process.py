"""Videos are decoded in a child process: on a damaged file, a decoder may crash or never return."""

import faulthandler
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import numpy as np

from ..errors import UserError
from . import video

SECONDS = 30.0  # for one step of reading a file, and more for a large one
SECONDS_PER_MEGABYTE = 2.0
DAMAGED = "the file is damaged or cut short"

_idle: list[Popen[bytes]] = []  # as many as threads have ever read videos at once


def read_video(path: Path, frames: int) -> list[np.ndarray]:
    path = path.absolute()
    seconds = SECONDS + SECONDS_PER_MEGABYTE * path.stat().st_size / 1e6
    chosen = in_child(seconds, video.plan, path, frames)
    with suppress(UserError):
        return in_child(seconds, video.read_with_decord, path, chosen)
    return in_child(seconds, video.read_with_pyav, path, chosen)


def in_child(seconds: float, function: Callable[..., Any], *arguments: object) -> Any:
    """Only the child and we use these pickles."""
    child = _idle_child()
    try:
        pickle.dump((seconds, function, arguments), child.stdin)
        child.stdin.flush()
        result, fault = pickle.load(child.stdout)
    except (EOFError, OSError, pickle.UnpicklingError) as error:
        raise UserError(f"the decoder crashed, or took over {seconds:.0f} seconds") from error
    _idle.append(child)  # not after an interrupt, when its answer is still to come
    if fault:
        raise UserError(fault)
    return result


def _idle_child() -> Any:
    with suppress(IndexError):  # none is left
        while True:
            if (child := _idle.pop()).poll() is None:
                return child
    # Not multiprocessing, which would run the user's script again, or fork torch's threads.
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
    command = [sys.executable, "-c", code, *map(os.path.abspath, sys.path)]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a decoder prints must not get among the answers
    while True:  # until the parent is gone, and reading fails
        seconds, function, arguments = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(seconds, exit=True)  # it ends a hang in native code too
        try:
            answer = function(*arguments), ""
        except Exception as error:
            answer = None, str(error) if isinstance(error, UserError) else DAMAGED
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers)
        answers.flush()
