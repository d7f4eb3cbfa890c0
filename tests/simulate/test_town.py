import numpy as np
import polars as pl
import pytest

from parcelworth.errors import InputError
from parcelworth.simulate import simulate_sales


@pytest.fixture(scope="module")
def town():
    return simulate_sales(8000, bad_records=False)


@pytest.fixture(scope="module")
def noise(town):
    """Each sale's log price, less the parcel's true value carried to the month of sale."""
    return (
        town.sales.with_columns(month=pl.col("sale_date").dt.month_start())
        .join(town.index, on="month")
        .join(town.truth.select("parcel_id", "true_value"), on="parcel_id")
        .select(
            "true_value",
            "month",
            noise=(pl.col("sale_price") / pl.col("true_value")).log()
            - (pl.col("log_level") - town.index["log_level"][-1]),
        )
    )


@pytest.mark.parametrize("rows", [30, 31, 127, 512, 640, 3000])
@pytest.mark.parametrize("seed", range(3))
def test_has_the_rows_asked_for(rows, seed):
    town = simulate_sales(rows, seed)
    assert town.sales.height == rows
    assert town.parcels["parcel_id"].n_unique() == town.truth.height == rows * 3 // 2
    assert town.sales.columns == [*town.parcels.columns, "sale_date", "sale_price"]
    assert town.sales["sale_date"].is_sorted()


def test_too_few_rows_is_an_input_error():
    with pytest.raises(InputError, match="at least 30"):
        simulate_sales(5)


def test_the_seed_decides_the_town():
    assert simulate_sales(200, 1).sales.equals(simulate_sales(200, 1).sales)
    assert not simulate_sales(200, 1).sales.equals(simulate_sales(200, 2).sales)


def test_true_value_is_the_sum_of_the_effects(town):
    effects = town.truth.drop("parcel_id", "true_value").to_numpy().sum(axis=1)
    assert np.ptp(np.log(town.truth["true_value"].to_numpy()) - effects) < 1e-9


def test_prices_follow_true_values_and_the_index(noise):
    by_quarter = noise.group_by(pl.col("month").dt.truncate("1q")).agg(pl.col("noise").median())
    assert by_quarter["noise"].abs().max() < 0.015


def test_noise_is_heavy_tailed_and_larger_for_cheap_homes(noise):
    ordered = noise.sort("true_value")["noise"]
    assert ordered.head(1500).std() > 1.5 * ordered.tail(1500).std()
    assert ordered.kurtosis() > 2


def test_has_resales_blanks_and_unique_addresses(town):
    assert 0.1 < 1 - town.sales["parcel_id"].n_unique() / town.sales.height < 0.15
    assert 0 < town.sales["year_built"].null_count() < 0.03 * town.sales.height
    assert town.parcels["address"].is_unique().all()
    assert town.parcels["parcel_id"].str.starts_with("0").all()


def test_area_grows_with_the_rows(town):
    def width(town):
        return np.ptp(town.parcels["lat"].to_numpy())

    assert width(town) / width(simulate_sales(2000)) == pytest.approx(2, rel=0.3)


def test_only_the_listed_records_are_spoiled():
    clean, town = simulate_sales(1000, bad_records=False), simulate_sales(1000)
    changed = (town.sales["sale_price"] != clean.sales["sale_price"]).arg_true()
    assert changed.to_list() == town.bad_records["row"].to_list()
    assert town.bad_records["kind"].n_unique() == 4
    assert clean.bad_records.is_empty()
    assert town.sales.is_duplicated().sum() == 2
    assert town.sales["sale_price"].min() == 1
