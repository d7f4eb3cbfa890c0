"""Remake the README's pictures from the simulated demo. Needs Playwright and chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from parcelworth import load, read_table
from parcelworth.report import sheet_page
from parcelworth.workflows import valuation

IMAGES = Path(__file__).parents[1] / "docs/images"
WIDTH = 960


def photograph(page, html, last, name):
    """The page from its top to the foot of the element `last`."""
    page.set_content(html)
    box = page.locator(last).first.bounding_box()
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 24}
    page.screenshot(path=IMAGES / name, clip=clip, full_page=True)
    print(IMAGES / name)


def main():
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        demo = Path(folder)
        valuation.demo(demo)
        parcel = read_table(demo / "simulated-town/parcels.csv")[:1]
        sheet = sheet_page(load(demo / "model.pw").explain(parcel)[0], simulated=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        photograph(page, (demo / "report.html").read_text("utf-8"), ".panels", "report.png")
        photograph(page, sheet, ".sheet", "sheet.png")


if __name__ == "__main__":
    main()
