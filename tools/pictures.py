"""Remake the manual's pictures by running the pages that show them: ``python -m tools.pictures``.

Needs the ``test`` extra, and Chromium on the PATH.
"""

import contextlib
import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib as mpl
from PIL import Image
from playwright.sync_api import sync_playwright

from tools import manual

DOCS = manual.ROOT / "docs"
PAGES = ["tutorial.md", "explaining.md", "tutorial.zh.md"]
DESKTOP, PHONE, HEIGHT, GAP = 980, 375, 1330, 24
APP_WIDTH = 820


def photograph(report):
    """The top of the report on a desktop, beside its later sections on a phone."""
    picture = Image.new("RGB", (DESKTOP + GAP + PHONE, HEIGHT), "#dfe3e8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for left, width, anchor in (0, DESKTOP, ""), (DESKTOP + GAP, PHONE, "#errors"):
            page = browser.new_page(viewport={"width": width, "height": HEIGHT})
            page.goto(report.resolve().as_uri() + anchor)
            picture.paste(Image.open(io.BytesIO(page.screenshot())), (left, 0))
    picture.save(report.with_suffix(".png"))


def photograph_app(language, name):
    """The app's first steps beside its later ones, after a fit of the sample table."""
    command = [sys.executable, "-m", "nearkin", "app", "--no-browser", "--lang", language]
    app = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    with app, contextlib.ExitStack() as stack, sync_playwright() as playwright:
        stack.callback(app.terminate)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": APP_WIDTH, "height": 800})
        page.goto(app.stdout.readline())
        page.click("#sample")
        page.click("#fit")
        page.wait_for_selector("html:not(:has(#stop)) #get-model")
        whole = Image.open(io.BytesIO(page.screenshot(full_page=True)))
        top = page.evaluate("document.getElementById('result').offsetTop") - GAP
    picture = Image.new("RGB", (2 * APP_WIDTH + GAP, top), "#dfe3e8")
    for column in range(2):
        part = whole.crop((0, column * top, APP_WIDTH, (column + 1) * top))
        picture.paste(part, (column * (APP_WIDTH + GAP), 0))
    picture.save(name)


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        with mpl.rc_context({"savefig.dpi": 110, "savefig.bbox": "tight"}):
            for name in PAGES:
                manual.run(DOCS / name)
        photograph(Path("report.html"))
        photograph_app("en", "app.png")
        photograph_app("zh", "app.zh.png")
        for path in Path().glob("*.png"):
            shutil.copy(path, DOCS / "images")


if __name__ == "__main__":
    main()
