"""METEOR from pycocoevalcap's jar. Its own wrapper takes no options for Java, and hides errors."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryFile

from pycocoevalcap.meteor import meteor

from ..errors import UserError
from .words import JAVA

JAR = Path(meteor.__file__).with_name(meteor.METEOR_JAR)
ARGUMENTS = ["-Xmx2G", "-jar", JAR.name, "-", "-", "-stdio", "-l", "en", "-norm"]


def meteor_score(pairs: Iterable[tuple[Sequence[str], str]]) -> float:
    """Each pair is an item's references and its caption."""
    with TemporaryFile() as log:
        with (
            suppress(OSError, ValueError),  # it has closed its input, or ended its output
            Popen([*JAVA, *ARGUMENTS], cwd=JAR.parent, stdin=PIPE, stdout=PIPE, stderr=log) as java,
        ):
            counts = [_ask(java, "SCORE", *references, guess) for references, guess in pairs]
            return float(_ask(java, "EVAL", *counts, lines=len(counts) + 1))  # after each item's
        log.seek(0)
        said = log.read().decode(errors="replace").splitlines()
    reason = next((line for line in said if not line.startswith("Picked up")), None)
    raise UserError(
        f"METEOR's Java process stopped: {reason or 'it was killed, and may lack its 2 GB'}. "
        "To go without it, set scoring.meteor to false, or pass --no-meteor."
    )


def _ask(java: Popen[bytes], *fields: str, lines: int = 1) -> str:
    """The last of the `lines` that it answers."""
    assert java.stdin
    assert java.stdout
    java.stdin.write(" ||| ".join(field.replace("|||", "") for field in fields).encode() + b"\n")
    java.stdin.flush()
    return [java.stdout.readline() for _ in range(lines)][-1].decode().strip()
