"""`serve` and `review` on loopback: in this process, or as the real command."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from multicap import Captioner
from multicap.serving import server
from multicap.serving.export import Exporter
from multicap.serving.review import Change, Decision, Review
from multicap.serving.review_app import review_app
from multicap.serving.suggester import Suggester
from multicap.text.row import Columns
from multicap.writing.corrections_file import CorrectionsFile
from multicap.writing.outputs import Outputs

HOST = "127.0.0.1"
TOKEN = "0123456789abcdef" * 2
FILE = Path("corrections.csv")
RELEASED = Path(__file__).parent / "released"
MODEL = "--model", RELEASED / "models/plus", "--backbone", RELEASED / "backbone"


def load_captioner():
    return Captioner.load(MODEL[1], backbone=str(MODEL[3]))


@contextmanager
def serving(app, port=0, page=""):
    with server.listen(HOST, port) as socket, server.running(app, socket, HOST, page) as address:
        yield address


def opened(lang="en", folder="photos", facts=None, lists=None):
    return Review(CorrectionsFile(FILE, Path(folder)), lang, "en", facts, lists or Columns())


def edit(review, name, caption, status="edited", certainty=None):
    """Without a caption, the decision is withdrawn."""
    saved = caption and Decision(caption, status, certainty)
    assert review.decide([Change(name, saved, review.items[name].decision)]) == {}


def serving_review(review, port=0, outputs=None, max_chars=None):
    """Yields the address as it is printed, which ends in a slash."""
    app = review_app(review, Exporter(review, outputs or Outputs()), TOKEN, max_chars)
    return serving(app, port, f"/{TOKEN}/")


def caption_all(review, captioner, **options):
    """Returns the suggester, which has nothing left to do."""
    suggester = Suggester(review, captioner, {"alternatives": 3, "frames": 8} | options)
    while suggester.step():
        pass
    return suggester


@contextmanager
def working(suggester):
    """In a thread, as the command does it in its main one."""
    stop = Event()

    def work():
        while not stop.is_set():
            if not suggester.step():
                stop.wait(0.05)

    (thread := Thread(target=work)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def command(*arguments, **variables):
    """The process, once it listens, and its address."""
    line = [sys.executable, "-m", "multicap", *map(str, [*arguments, *MODEL])]
    env = os.environ | {name: str(value) for name, value in variables.items()}
    with subprocess.Popen(line, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            lines = (re.match(r"Serving at (.*)", line) for line in process.stderr)
            yield process, next(found[1] for found in lines if found)
        finally:
            process.kill()
