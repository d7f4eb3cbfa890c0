"""Unknown means typical."""

import numpy as np
import polars as pl
import pytest

from parcelworth import Valuer


def homes(count, seed):
    """Simulated. A blank garage finish means no garage; surveys are missing for flats."""
    rng = np.random.default_rng(seed)
    area, garage = rng.lognormal(4.8, 0.3, count).round(), rng.random(count) < 0.7
    flat, zone = rng.random(count) < 0.3, rng.integers(0, 12, count)
    logs = 0.9 * np.log(area) + 0.3 * garage - 0.2 * flat + 0.06 * zone + rng.normal(8, 0.06, count)
    survey = {name: np.where(flat, np.nan, rng.integers(1, 4, count)) for name in ("a", "b", "c")}
    return pl.DataFrame(
        {
            "floor_area": area,
            "garage_area": garage * rng.integers(15, 40, count),
            "garage_finish": np.where(garage, rng.choice(["Raw", "Lined"], count), ""),
            "zip": 50010 + zone,
            "lat": 42 + zone // 4 * 0.01 + rng.random(count) * 0.01,
            "lon": -93 + zone % 4 * 0.01 + rng.random(count) * 0.01,
            "batch": rng.choice(["A", "B", "C"], count),
            "price": np.exp(logs).round(),
        }
        | survey
    ).fill_nan(None)


@pytest.fixture(scope="module")
def model():
    sales = homes(1200, 0)
    rare = pl.int_range(pl.len()) < 40
    sales = sales.with_columns(
        batch=pl.when(rare).then(pl.format("R{}", pl.int_range(pl.len()))).otherwise("batch"),
        price=pl.when(rare).then(pl.col("price") / 4).otherwise("price"),
    )
    return Valuer(effort="quick").fit(sales, "price")


@pytest.mark.parametrize(
    "hidden",
    [
        ["garage_finish"],
        ["garage_area", "garage_finish"],
        ["lat", "lon"],
        ["zip"],
        ["a"],
        ["lat", "lon", "zip"],
    ],
)
def test_unknown_fields_leave_values_level_and_ranges_true(model, hidden):
    parcels = homes(1500, 1)
    found = model.appraise(parcels.with_columns(pl.lit(None).alias(name) for name in hidden))
    assert (found["value"] / parcels["price"]).median() == pytest.approx(1, abs=0.05)
    assert parcels["price"].is_between(found["low"], found["high"]).mean() > 0.82


def test_a_new_level_is_typical_though_the_rare_ones_were_cheap(model):
    parcels = homes(300, 2)
    ratio = model.predict(parcels.with_columns(batch=pl.lit("Z"))) / parcels["price"].to_numpy()
    assert np.median(ratio) == pytest.approx(1, abs=0.07)


def test_columns_that_are_blank_together_share_one_effect(model):
    flat = homes(50, 3).filter(pl.col("a").is_null())[0]
    (found,) = model.explain(flat)
    amounts = [reason.amount / found.value for reason in found.reasons if reason.column in "abc"]
    assert amounts == pytest.approx([-0.2 * 0.7 / 3] * 3, abs=0.03)
