from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest

from parcelworth import InputError, Valuer, simulate_sales
from parcelworth.training import executor
from parcelworth.training.presets import PRESETS


def misses(values, truth):
    return np.log(np.asarray(values) / np.asarray(truth))


def width(values):
    return (values["high"] / values["low"]).log()


def test_values_are_close_to_the_towns_true_values(valuer, town):
    miss = misses(valuer.predict(town.parcels), town.truth["true_value"])
    assert miss.std() < 0.08
    assert abs(miss.mean()) < 0.02
    assert valuer.metrics_["as_of"] == str(town.sales["sale_date"].max())


def test_it_is_validated_on_random_folds_and_on_later_sales(valuer, town):
    card = valuer.metrics_
    simple = min(rung["rmsle"] for rung in card["baselines"])
    assert card["validation"]["rmsle"] < 0.7 * simple
    assert card["later_sales"]["rmsle"] < 0.7 * simple
    since = town.sales["sale_date"] >= date.fromisoformat(card["later_sales"]["from"])
    assert card["later_sales"]["rows"] == pytest.approx(since.sum(), rel=0.05)
    assert card["with_excluded"]["rmsle"] > card["validation"]["rmsle"]


def test_pandas_dicts_and_single_rows_give_the_same_values(valuer, town):
    import pandas as pd

    parcels = town.parcels.head(1200)
    expected = valuer.predict(parcels)
    assert (valuer.predict(pd.DataFrame(parcels.to_dict(as_series=False))) == expected).all()
    assert (valuer.predict(parcels.to_dicts()) == expected).all()
    assert [valuer.predict(parcels[i])[0] for i in range(40)] == list(expected[:40])


@pytest.mark.parametrize("columns", [[], ["parcel_id"]], ids=["with ids", "without"])
def test_order_of_rows_and_columns_and_number_of_cores_change_nothing(
    small_town, columns, monkeypatch
):
    sales, parcels = small_town.sales.drop(columns), small_town.parcels.drop(columns)
    expected = Valuer().fit(sales, "sale_price").appraise(parcels)
    monkeypatch.setattr(executor, "cores", lambda: 1)
    jumbled = sales.sample(fraction=1, shuffle=True, seed=1)[sales.columns[::-1]]
    assert Valuer().fit(jumbled, "sale_price").appraise(parcels).equals(expected)


@pytest.mark.parametrize("columns", [[], ["parcel_id"]], ids=["with ids", "without"])
def test_a_sold_parcels_value_does_not_depend_on_its_own_price(columns):
    town = simulate_sales(600, seed=5, bad_records=False)
    sales = town.sales.unique("parcel_id", keep="none", maintain_order=True)
    chosen = sales["parcel_id"].gather_every(25)
    dearer = pl.when(pl.col("parcel_id").is_in(chosen.implode())).then(1.4).otherwise(1)
    theirs = sales.filter(pl.col("parcel_id").is_in(chosen.implode())).drop("sale_date", *columns)

    def rise(**settings):
        before, after = (
            Valuer(**settings).fit(table.drop(columns), "sale_price").predict(theirs)
            for table in (sales, sales.with_columns(pl.col("sale_price") * dearer))
        )
        return misses(after, before).mean()

    # One sale in 25 rose by a third, so the whole market rises by about 0.013.
    assert rise(effort="quick") < 0.02
    assert rise(effort="quick", own_sales=True) > 0.025


def test_sold_parcels_on_a_roll_are_no_closer_to_their_prices_than_out_of_fold(valuer, town):
    sales = town.sales.with_row_index("row", 1).join(valuer.excluded_, on="row", how="anti")
    index, last = valuer.model_.ensemble.index, valuer.model_.ensemble.last_sale
    time = 1970 + sales["sale_date"].to_physical().to_numpy() / 365.25
    brought_forward = sales["sale_price"].to_numpy() * np.exp(index(last) - index(time))
    miss = misses(valuer.predict(sales.drop("sale_date")), brought_forward)
    assert np.sqrt(np.mean(miss**2)) > 0.98 * valuer.metrics_["validation"]["rmsle"]


def test_undated_parcels_are_valued_at_the_last_sale_and_as_of_moves_everyone(small_town):
    sales, parcels = small_town.sales, small_town.parcels
    valuer = Valuer(effort="quick").fit(sales, "sale_price", parcels=parcels)
    unsold = parcels.join(sales, on="parcel_id", how="anti").filter(pl.col("year_built") < 2015)

    def on(day):
        return unsold.with_columns(sale_date=day)

    assert (valuer.predict(unsold) == valuer.predict(on(sales["sale_date"].max()))).all()
    earlier = Valuer(effort="quick", as_of="2020-06-01").fit(sales, "sale_price")
    assert (earlier.predict(on(date(2024, 1, 1))) == valuer.predict(on(date(2020, 6, 1)))).all()
    assert misses(valuer.predict(unsold), earlier.predict(unsold)).mean() > 0.1


def test_as_of_needs_dates(small_town):
    with pytest.raises(InputError, match="--as-of needs sale dates"):
        Valuer(as_of="2020-06-01").fit(small_town.sales.drop("sale_date"), "sale_price")


@pytest.mark.parametrize("effort", ["quick", "standard", "best"])
def test_thirty_sales_are_enough(effort):
    town = simulate_sales(30, bad_records=False)
    values = Valuer(effort=effort).fit(town.sales, "sale_price").appraise(town.parcels)
    assert (
        misses(values["value"], town.truth["true_value"]).std()
        < np.log(town.truth["true_value"]).std()
    )
    assert (values["low"] < values["value"]).all()
    assert (values["value"] < values["high"]).all()


def test_prices_in_millions_are_valued_as_well_as_prices_in_units(small_town):
    millions = small_town.sales.with_columns(pl.col("sale_price") / 1e6)
    large, small = (
        Valuer(effort="quick").fit(sales, "sale_price").predict(small_town.parcels)
        for sales in (small_town.sales, millions)
    )
    assert np.abs(misses(small * 1e6, large)).mean() < 0.02


def test_best_effort_tunes_and_adds_members(monkeypatch, tmp_path):
    monkeypatch.setitem(PRESETS, "best", replace(PRESETS["best"], trials=3, exact_rows=500))
    monkeypatch.setattr("parcelworth.training.presets.SMALL_ROWS", 250)
    sales = simulate_sales(600, bad_records=False).sales
    card = Valuer(effort="best", cv=2).fit(sales, "sale_price").metrics_
    assert {"xgboost", "wide net"} <= set(card["members"])
    assert sum(note.startswith("Tuned") for note in card["notes"]) == 2
    assert card["validation"]["rows"] < 0.75 * len(sales)
