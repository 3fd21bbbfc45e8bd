"""The one exception that reaches users as a message instead of a traceback."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any


class UserError(Exception):
    """A fault in the user's input or set-up. The message names the place and the remedy."""


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def first_line(error: BaseException) -> str:
    """The gist of a library's exception, to quote inside a message of our own."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


def printable(text: str) -> str:
    """A file's name need not be UTF-8, and a table or JSON must be."""
    return text.encode(errors="backslashreplace").decode()


def some_of(names: Sequence[object], most: int = 5) -> str:
    return ", ".join(map(str, names[:most])) + (", ..." if len(names) > most else "")


def handle_stops(handler: Any) -> dict[int, Any]:
    """Ctrl+C, `kill` and a closed terminal, unless ignored as by nohup. Returns their handlers."""
    stops = (x for x in signal.Signals if x.name in ("SIGINT", "SIGTERM", "SIGHUP"))
    return {x: signal.signal(x, handler) for x in stops if signal.getsignal(x) != signal.SIG_IGN}


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Wrap an entry point. A full disk or a missing permission is no bug either."""
    try:
        yield
    except BrokenPipeError:  # as under `| head`; Python would flush and fail again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
