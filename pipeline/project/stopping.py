"""One way to stop, for Ctrl-C, a closed terminal and `kill`.

`multicap repro` alone hears the request. It ends DVC and the stage, waits until they are gone, and
only then tidies up. They stay in its process group, so that Ctrl-Z pauses them too.
"""

import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import psutil

PATIENCE = 10  # seconds that a process has to end, before it is killed
# A terminal sends these to all its processes. Windows has no SIGHUP.
FROM_TERMINAL = [getattr(signal, name) for name in ("SIGINT", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Inside, a signal to stop interrupts nothing, and is added to the list."""
    heard: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: heard.append(number))
        for number in (*FROM_TERMINAL, signal.SIGTERM)
        if signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield heard
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def run_until_stopped(command: Sequence[str], env: Mapping[str, str], heard: list[int]) -> int:
    """Its exit status. It is ended as soon as a request to stop is `heard`."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP  # which Ctrl-C does not reach
        process = subprocess.Popen(command, env=env, creationflags=flags)
    else:
        process = subprocess.Popen(command, env=env, preexec_fn=_ignore_terminal)
    while not heard:
        with suppress(subprocess.TimeoutExpired):
            return process.wait(0.1)
    end_processes([psutil.Process(process.pid)])
    return process.wait()


def _ignore_terminal() -> None:
    """All descendants inherit this, so none is interrupted in an import and prints a traceback."""
    for number in FROM_TERMINAL:
        signal.signal(number, signal.SIG_IGN)


def end_processes(roots: Sequence[psutil.Process]) -> None:
    """With all their descendants."""
    living = _signal_all(roots, "terminate")
    deadline = time.monotonic() + PATIENCE
    while living := [process for process in living if _is_alive(process)]:
        if time.monotonic() > deadline:
            _signal_all(living, "kill")
            return
        time.sleep(0.05)


def _signal_all(roots: Sequence[psutil.Process], action: str) -> list[psutil.Process]:
    """All are paused first, so that none starts a child unseen, or reacts to another's end."""
    family = list(roots)
    for process in family:
        with suppress(psutil.Error):
            process.suspend()
            family += process.children()
    for step in (action, "resume"):
        for process in family:
            with suppress(psutil.Error):
                getattr(process, step)()
    return family


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
