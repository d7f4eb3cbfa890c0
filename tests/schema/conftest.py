from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest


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
