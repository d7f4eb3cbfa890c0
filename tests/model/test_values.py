from datetime import date

import numpy as np
import polars as pl
import pytest

from parcelworth import InputError, Valuer, simulate_sales
from parcelworth.training import workers


def misses(values, truth):
    return np.log(np.asarray(values) / np.asarray(truth))


def width(values):
    return (values["high"] / values["low"]).log()


def test_values_are_close_to_the_towns_true_values(valuer, town):
    miss = misses(valuer.predict(town.parcels), town.truth["true_value"])
    assert miss.std() < 0.08
    assert abs(miss.mean()) < 0.02
    assert valuer.metrics_["as_of"] == str(town.sales["sale_date"].max())


def test_it_is_validated_on_random_folds_and_on_later_sales(valuer):
    facts = valuer.metrics_
    simple = min(rung["rmsle"] for rung in facts["baselines"])
    assert facts["validation"]["rmsle"] < 0.7 * simple
    assert facts["later_sales"]["rmsle"] < 0.7 * simple
    assert facts["with_excluded"]["rmsle"] > facts["validation"]["rmsle"]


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
    monkeypatch.setattr(workers, "cores", lambda: 1)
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


def test_a_dated_row_may_use_only_its_parcels_strictly_earlier_sales(valuer, town):
    sale = town.sales.unique("parcel_id", keep="none", maintain_order=True)[5]
    rows = [sale.with_columns(pl.col("sale_date").dt.offset_by(by)) for by in ("-1d", "0d", "1d")]
    before, same_day, after = valuer.model_.subjects(pl.concat(rows)).fold
    assert before == same_day >= 0
    assert after == -1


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


def test_intervals_widen_with_the_distance_past_the_last_sale(valuer, town):
    days = [date(2024, 12, 1), date(2025, 6, 1), date(2026, 6, 1), date(2030, 1, 1)]
    parcel = town.parcels.join(town.sales, on="parcel_id", how="anti")[0]
    values = valuer.appraise(parcel.join(pl.DataFrame({"sale_date": days}), how="cross"))
    assert (width(values).diff().drop_nulls() > 0).all()
    assert values["flags"][-1] == "outside the training range: date"


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        ({"living_area": 40_000}, "outside the training range: living_area"),
        ({"living_area": None}, "key field missing: living_area"),
        ({"living_area": 0}, "key field missing: living_area"),
        ({"style": "Yurt"}, "unseen category: style"),
        ({"lat": pl.col("lat") + 1}, "few comparables; outside the training range: location"),
        ({"condition": "Ruin"}, "unseen category: condition"),
        ({"year_built": 19999}, "outside the training range: year_built"),
        ({"lat": 0, "lon": 0}, "key field missing: coordinates"),
    ],
)
def test_a_doubtful_parcel_is_valued_with_a_flag_and_less_confidence(valuer, town, change, flag):
    parcels = town.parcels.filter(valuer.appraise(town.parcels)["flags"].is_null()).head(60)
    change = {k: v if isinstance(v, pl.Expr) else pl.lit(v) for k, v in change.items()}
    usual, odd = valuer.appraise(parcels), valuer.appraise(parcels.with_columns(**change))
    assert odd["flags"].to_list() == [flag] * 60
    assert (odd["value"] > 0).all()
    assert width(odd).mean() > width(usual).mean()
    assert odd["confidence"].mean() < usual["confidence"].mean()


def test_a_row_that_cannot_be_valued_keeps_its_place_and_says_why(valuer, town):
    rows = town.parcels.head(3).to_dicts()
    rows[0] = dict.fromkeys(rows[0]) | {"parcel_id": "empty"}
    rows[1]["living_area"] = "ask Jo"
    values = valuer.appraise(rows)
    assert values["value"].to_list() == [None, None, valuer.predict(town.parcels[2])[0]]
    assert values["flags"][:2].to_list() == [
        "not valued: every column is blank",
        "not valued: 'ask Jo' in living_area is not a number",
    ]


def test_parcels_outside_the_training_filter_are_not_valued(small_town):
    valuer = Valuer(effort="quick", config={"where": "bedrooms >= 3"}).fit(
        small_town.sales, "sale_price"
    )
    values = valuer.appraise(small_town.parcels)
    assert values["value"].is_null().equals((small_town.parcels["bedrooms"] < 3).fill_null(False))


def test_one_date_settles_how_all_in_the_table_are_read(valuer, town):
    parcel = town.parcels.join(town.sales, on="parcel_id", how="anti")[0]
    written = pl.DataFrame({"sale_date": ["13/12/22", *["1/12/22"] * 2999]})
    values = valuer.predict(parcel.join(written, how="cross"))
    assert set(values[1:]) == {valuer.predict(parcel.with_columns(sale_date=date(2022, 12, 1)))[0]}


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
    monkeypatch.setattr("parcelworth.training.engine.TRIALS", 3)
    monkeypatch.setattr("parcelworth.training.engine.SMALL_ROWS", 250)
    sales = simulate_sales(600, bad_records=False).sales
    facts = Valuer(effort="best", cv=2).fit(sales, "sale_price").metrics_
    assert {"xgboost", "wide net"} <= set(facts["members"])
    assert sum(note.startswith("Tuned") for note in facts["notes"]) == 2
    assert facts["validation"]["rows"] < 0.75 * len(sales)


def test_the_filter_judges_a_row_the_same_alone_and_in_a_table(small_town):
    where = "living_area > 0.7 * AVG(living_area) AND living_area < 9000 AND garage_spaces >= 0"
    valuer = Valuer(effort="quick", config={"where": where}).fit(small_town.sales, "sale_price")
    rows = [
        small_town.parcels.row(0, named=True) | change
        for change in (
            {"living_area": 500, "garage_spaces": None},
            {"living_area": 2000, "garage_spaces": None},
            {"living_area": "big"},
        )
    ]
    together = valuer.appraise(rows)
    assert together["value"].is_null().to_list() == [True, False, True]
    assert together.equals(pl.concat(valuer.appraise([row]) for row in rows))


def test_row_numbers_as_ids_tell_a_resurveyed_parcel_from_another_files_first_row(small_town):
    sales = small_town.sales.unique("parcel_id", maintain_order=True).drop("parcel_id", "address")
    sales = sales.drop_nulls().with_row_index("Id", 1)
    model = Valuer(effort="quick").fit(sales, "sale_price")
    kept = sales.filter(~pl.col("Id").is_in(model.excluded_["row"].implode())).drop("sale_date")
    assert (model.model_.subjects(kept.with_columns(pl.col("lot_area") + 1)).fold >= 0).all()
    others = kept.reverse().with_columns(pl.col("lot_area") + 1, Id=kept["Id"])
    assert (model.model_.subjects(others).fold < 0).mean() > 0.9
