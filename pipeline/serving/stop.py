"""Ctrl+C, `kill` and a closed terminal, as the ordinary end of a server."""

import atexit
import os
import signal
from collections.abc import Callable
from threading import Thread

from ..errors import handle_stops


class Stop:
    """Inside, a signal is only noted. An exception could be swallowed, or cut a save short."""

    heard = False
    _worker: Thread | None = None

    def __enter__(self) -> "Stop":
        self._before = handle_stops(self._hear)
        return self

    def __exit__(self, fault: type[BaseException] | None, *_: object) -> None:
        for number, handler in self._before.items():  # Python takes a while to end
            signal.signal(number, signal.SIG_IGN if self.heard else handler)
        if not fault and (worker := self._worker):
            # Python's own end would abort the process, with a thread still inside torch.
            atexit.register(lambda: os._exit(0) if worker.is_alive() else None)

    def wait_for(self, work: Callable[[], object]) -> None:
        """Until `work` is done, or a stop is heard: even a stalled download holds up no stop."""
        faults = []

        def run() -> None:
            try:
                work()
            except Exception as fault:
                faults.append(fault)

        if not self.heard:
            self._worker = Thread(target=run, daemon=True)
            self._worker.start()
            while self._worker.is_alive() and not self.heard:
                self._worker.join(0.1)
        if faults and not self.heard:
            raise faults[0]

    def _hear(self, number: int, _: object) -> None:
        self.heard = True
        if signal.Signals(number).name == "SIGHUP":  # a message to a closed terminal would fail
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
