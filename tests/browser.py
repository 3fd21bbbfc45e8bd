"""Headless Chromium, which may ask for nothing but files and this machine's own servers."""

import os
import shutil
from contextlib import contextmanager

import av
import numpy as np
from playwright.sync_api import expect, sync_playwright

DESKTOP = {"width": 1100, "height": 800}
PHONE = {"width": 375, "height": 740}

expect.set_options(timeout=30_000)  # for a busy machine


@contextmanager
def chromium():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "Install Chromium, or set CHROMIUM to its path."
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=[offline])
        yield browser
        browser.close()


def watched_page(browser):
    """A page, and a list of what went wrong: outside addresses, dialogs and scripts' errors."""
    page, faults = browser.new_page(viewport=DESKTOP), []
    inside = ("file:", "data:", "blob:", "http://127.0.0.1:")
    page.on("request", lambda asked: asked.url.startswith(inside) or faults.append(asked.url))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: faults.append(str(error)))
    return page, faults


@contextmanager
def borrowed(page, faults):
    """A watched page for one test of many, as a new one would start processes of its own."""
    faults.clear()
    yield page
    page.evaluate("onbeforeunload = null")
    page.goto("about:blank")
    page.unroute_all()
    page.set_viewport_size(DESKTOP)
    assert faults == []


def fits_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


def phone_video(path, codec):
    """With sound. Without a graphics card, Chromium decodes no picture of `libx265`, or HEVC."""
    with av.open(str(path), "w") as container:
        picture = container.add_stream(codec, rate=1, options={"x265-params": "log-level=none"})
        picture.width, picture.height, picture.pix_fmt = 96, 64, "yuv420p"
        sound = container.add_stream("aac", rate=8000, layout="mono")
        grey = av.VideoFrame.from_ndarray(np.full((64, 96, 3), 99, np.uint8), format="rgb24")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24_000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        for second in range(3):
            grey.pts = second
            container.mux(picture.encode(grey))
        container.mux([*picture.encode(), *sound.encode(silence), *sound.encode()])
    return path
