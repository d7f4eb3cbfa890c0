import os
import shutil
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from parcelworth import Valuer, simulate_sales
from parcelworth.cli import main
from parcelworth.dataset.dataset import LOCATION, Dataset, Feature, number
from parcelworth.simulate import write_sales
from parcelworth.training.executor import use_one_thread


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
    return simulate_sales(1500, seed=3)


@pytest.fixture(scope="session")
def valuer(town):
    """The default engine, fitted to the simulated town."""
    return Valuer().fit(town.sales, "sale_price", parcels=town.parcels)


@pytest.fixture(scope="session")
def small_town():
    return simulate_sales(300, seed=4)


@pytest.fixture
def save(tmp_path):
    def save(content, name="sales.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def sales():
    """Simulated sales, with prices that follow size and place."""
    rng, n = np.random.default_rng(0), 1500
    district = rng.integers(0, 8, n)
    area = np.exp(rng.normal(7.4, 0.35, n)).round()
    price = 150 * area * np.exp(0.12 * district + rng.normal(0, 0.1, n))
    return pl.DataFrame(
        {
            "parcel": [f"{key:09}" for key in rng.choice(10**8, n, replace=False)],
            "sale_date": [date(2021, 1, 1) + timedelta(int(d)) for d in rng.integers(0, 700, n)],
            "price": price.round(-2),
            "living_area": area,
            "bedrooms": rng.integers(1, 6, n),
            "zip": 53200 + district,
            "condition": rng.choice(["Fair", "Good", "Poor", "Average"], n),
            "lat": 43 + district / 50 + rng.random(n) / 50,
            "lon": -88 + rng.random(n) / 10,
        }
    )


@pytest.fixture
def roll():
    """A simulated roll of three years, in wide form."""
    rng, n = np.random.default_rng(1), 400
    columns = {"account": [f"R{i:05}" for i in range(n)], "district": rng.integers(1, 6, n)}
    land, building = rng.uniform(2e4, 9e4, n), rng.uniform(5e4, 4e5, n)
    area = rng.integers(800, 3000, n)
    for year in (2021, 2022, 2023):
        land, building = (land * 1.03).round(), (building * rng.normal(1.05, 0.02, n)).round()
        columns |= {
            f"land_value_{year}": land,
            f"building_value_{year}": building,
            f"assessed_{year}": land + building,
            f"taxable_{year}": ((land + building) * rng.uniform(0.6, 1, n)).round(),
            f"floor_area_{year}": area,
            f"protested_{year}": rng.random(n) < 0.2,
        }
    return pl.DataFrame(columns)


@pytest.fixture
def one_thread():
    with use_one_thread():
        yield


@pytest.fixture
def make_rows(one_thread):
    """Rows of random properties: a size, a quality, a street, coordinates and a sale time."""

    def make(count, seed=0, streets=200):
        rng = np.random.default_rng(seed)
        features = {
            "size": number(rng.lognormal(7.3, 0.35, count), "size"),
            "quality": number(rng.integers(1, 8, count), "quality"),
            "street": Feature(rng.integers(1, streets + 1, count), (LOCATION,), streets + 2),
        }
        xy, time = rng.uniform(-2000, 2000, (count, 2)), rng.uniform(2020, 2023, count)
        return Dataset(features, np.arange(count), xy, time)

    return make


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PARCELWORTH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def houses():
    """Simulated sales whose price is a known sum of products, plus noise of about 1,000."""
    rng, count = np.random.default_rng(0), 600
    table = pl.DataFrame(
        {
            "parcel_id": [f"P{i:04}" for i in range(count)],
            "living_area": rng.integers(60, 300, count),
            "lot_size": rng.integers(200, 900, count),
            "bedrooms": rng.integers(1, 6, count),
            "neighborhood": rng.choice(["north", "south", "east"], count),
            "roof": rng.choice(["tile", "slate"], count),
        }
    )
    area = pl.col("living_area")
    price = 50_000 + 900 * area + 100 * area * pl.col("bedrooms") + 20 * pl.col("lot_size")
    return table.with_columns(price=(price + pl.Series(rng.normal(0, 1000, count))).round())


@pytest.fixture(scope="session")
def launch():
    """Run the command in a new process."""

    def run(*words):
        command = [sys.executable, "-m", "parcelworth", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def call(monkeypatch, capsys):
    """Run the command in this process, which is quicker."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["parcelworth", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        return subprocess.CompletedProcess(words, ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def files(small_town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    write_sales(small_town, folder)
    return folder


@pytest.fixture(scope="session")
def first_run(files, launch, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    ran = launch(
        "value",
        files / "sales.csv",
        files / "parcels.csv",
        "--target",
        "sale_price",
        "--effort",
        "quick",
        "--out",
        out,
    )
    assert ran.returncode == 0, ran.stderr
    ran.out = out
    return ran
