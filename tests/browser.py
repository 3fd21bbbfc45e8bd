"""Headless Chromium, which may ask for nothing but files and this machine's own servers."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PHONE = {"width": 375, "height": 740}


@contextmanager
def browser_page():
    """The page, and a list of what went wrong: outside addresses, dialogs and scripts' errors."""
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "Install Chromium, or set CHROMIUM to its path."
    faults = []

    def route(asked):
        if asked.request.url.startswith(("file:", "http://127.0.0.1:")):
            asked.continue_()
        else:
            faults.append(asked.request.url)
            asked.abort()

    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=program, args=[offline])
        page = browser.new_page(viewport={"width": 1100, "height": 800})
        page.route("**/*", route)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page, faults
        browser.close()


def fits_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
