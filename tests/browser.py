"""Headless Chromium, which may ask for nothing but files and this machine's own servers."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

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
    page, faults = browser.new_page(viewport={"width": 1100, "height": 800}), []
    inside = ("file:", "data:", "blob:", "http://127.0.0.1:")
    page.on("request", lambda asked: asked.url.startswith(inside) or faults.append(asked.url))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: faults.append(str(error)))
    return page, faults


@contextmanager
def browser_page():
    with chromium() as browser:
        yield watched_page(browser)


def fits_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
