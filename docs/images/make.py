"""Remake this folder's pictures by running the code of the pages that show them.

Needs the ``test`` extra, and Chromium on the PATH.
"""

import contextlib
import io
import re
import shutil
import tempfile
from pathlib import Path

import matplotlib as mpl
from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent
PAGES = ["tutorial.md", "explaining.md"]
DESKTOP, PHONE, HEIGHT, GAP = 980, 375, 1330, 24


def run(page):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    with mpl.rc_context({"savefig.dpi": 110}):
        exec("\n".join(blocks), {})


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


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in PAGES:
            run(HERE.parent / name)
        photograph(Path("report.html"))
        for path in Path().glob("*.png"):
            with Image.open(path) as picture:
                small = picture.convert("RGB").quantize(dither=Image.Dither.NONE)
            small.save(HERE / path.name, optimize=True)


if __name__ == "__main__":
    main()
