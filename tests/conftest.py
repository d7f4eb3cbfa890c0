import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not part of the project."""
    folder = Path(os.environ.get("PARCELWORTH_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent: set PARCELWORTH_DATA to their folder")
    return folder


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. While it is open an event loop runs, so it closes with each module."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=chromium)
        yield opened
        opened.close()


@pytest.fixture(scope="session")
def town():
    from parcelworth import simulate_sales

    return simulate_sales(1500, seed=3)


@pytest.fixture(scope="session")
def valuer(town):
    """The default engine, fitted to the simulated town."""
    from parcelworth import Valuer

    return Valuer().fit(town.sales, "sale_price", parcels=town.parcels)


@pytest.fixture(scope="session")
def small_town():
    from parcelworth import simulate_sales

    return simulate_sales(300, seed=4)
