import numpy as np
import polars as pl
import pytest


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
