import numpy as np
import polars as pl
import pytest
from scipy.optimize import lsq_linear

from parcelworth import InputError, Valuer, simulate_roll, simulate_sales
from parcelworth.features.monotone import constrained, never_falling

IMPROVED = {
    "living_area": pl.col("living_area") * 1.1,
    "lot_area": pl.col("lot_area") * 1.1,
    "bathrooms": pl.col("bathrooms") + 1,
    "condition": pl.col("condition").replace({"Fair": "Average", "Average": "Good"}),
}


def change(model, parcels, column):
    return model.predict(parcels.with_columns(column)) / model.predict(parcels) - 1


@pytest.fixture(scope="module")
def small(small_town):
    """Small enough for the Gaussian process and the formula."""
    return Valuer().fit(small_town.sales, "sale_price"), small_town.parcels[:400]


@pytest.mark.parametrize("column", IMPROVED)
@pytest.mark.parametrize("hidden", [[], ["year_built", "bedrooms", "lat", "style"]])
def test_an_improvement_never_lowers_a_value(valuer, town, small, column, hidden):
    for model, parcels in ((valuer, town.parcels[:800]), small):
        parcels = parcels.with_columns(pl.lit(None).alias(name) for name in hidden)
        changes = change(model, parcels, IMPROVED[column])
        assert changes.min() > -1e-5
        assert changes.mean() > 0


def test_more_floor_area_never_lowers_a_parcel_on_a_roll():
    files = simulate_roll(1500).files
    model = Valuer("rmse").fit(files["train.csv.gz"], "TARGET", parcels=files["test.csv.gz"])
    area = pl.col(model.model_.schema.meaning("area"))
    assert np.nanmin(change(model, files["test.csv.gz"], area * 1.2)) > -1e-5


def test_the_config_frees_reverses_and_adds_columns():
    town = simulate_sales(500)
    sales = town.sales.with_columns(pl.col("sale_price") * 1.3 ** -pl.col("bathrooms").fill_null(2))

    def changes(monotone, column):
        model = Valuer(effort="quick", config={"monotone": monotone}).fit(sales, "sale_price")
        return change(model, town.parcels[:200], pl.col(column) + 1)

    assert changes({}, "bathrooms").min() > -1e-5
    assert np.median(changes({"bathrooms": "free"}, "bathrooms")) < -0.1
    assert changes({"year_built": "down"}, "year_built").max() < 1e-5
    with pytest.raises(InputError, match="'style' cannot be monotone"):
        changes({"style": "up"}, "bedrooms")


def test_constrained_least_squares_agrees_with_scipy():
    rng = np.random.default_rng(0)
    design, target = rng.normal(size=(40, 6)), rng.normal(size=40)
    root = np.linalg.cholesky(np.linalg.inv(design.T @ design))
    free = np.linalg.lstsq(design, target)[0]
    expected = lsq_linear(design, target, ([0] * 4 + [-np.inf] * 2, np.inf), "bvls").x
    assert free[:4].min() < 0
    np.testing.assert_allclose(constrained(free, root, np.eye(6)[:4]), expected, atol=1e-9)


def test_a_curve_is_flattened_only_where_it_falls_too_fast():
    anchors, at = np.tile([0.0, 1, 2, 3], (7, 1)), np.linspace(0, 3, 7)
    gentle, steep = (np.tile(heights, (7, 1)) for heights in ([0, 1, 0.6, 2], [0.0, 3, 1, 4]))
    np.testing.assert_allclose(
        never_falling(anchors, gentle, at, 0.5), np.interp(at, anchors[0], gentle[0]), atol=1e-6
    )
    np.testing.assert_allclose(
        never_falling(anchors, steep, at, 0), [0, 1, 2, 2, 2, 3, 4], atol=1e-6
    )
