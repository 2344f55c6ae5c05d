"""A real Chromium, driven by playwright.

with browser() as chromium:
    page = chromium.new_page()
"""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

from tests.support.programs import AS_ROOT, version_text

SETTING = "EARLYVOTE_TEST_CHROMIUM"
NAMES = ["chromium", "chromium-browser", "google-chrome"]
MISSING = f"No working Chromium: `python scripts/dev.py test` tries to install one, or set {SETTING}."


def _candidates():
    yield from filter(None, map(shutil.which, NAMES))
    with sync_playwright() as playwright:
        downloaded = playwright.chromium.executable_path
    yield downloaded


def chromium_path():
    """The path of a Chromium that runs, or None."""
    if chosen := os.environ.get(SETTING):
        if not version_text(chosen):
            raise RuntimeError(f"{SETTING} is {chosen}, which does not run.")
        return shutil.which(chosen)
    return next(filter(version_text, _candidates()), None)


def install_chromium():
    """Try each way to get a Chromium until there is one."""
    download = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    steps = [download]
    if AS_ROOT and shutil.which("apt-get"):
        # A bare container lacks the libraries that the download needs; the package brings its own.
        package = ["apt-get", "install", "-qq", "--no-install-recommends", "chromium", "fonts-dejavu-core"]
        steps = [["apt-get", "update", "-qq"], package, [*download, "--with-deps"]]
    for step in steps:
        if chromium_path():
            return
        print("Getting Chromium for the browser tests:", *step, flush=True)
        subprocess.run(step, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"}, check=False)


@contextlib.contextmanager
def browser():
    """Skips the test when there is no Chromium; under CI=true, fails it.

    While this is open, playwright's event loop runs in the calling thread, so `asyncio.run` cannot.
    """
    path = chromium_path()
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(MISSING)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as chromium:
        yield chromium
