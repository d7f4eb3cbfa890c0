"""Roles and meanings in tables whose names say nothing, or mislead."""

import numpy as np
import polars as pl
import pytest

from parcelworth import simulate_sales
from parcelworth.schema import Config, Meaning, Role

from helpers import prepare

PRICE = Config(target="price")


@pytest.fixture(scope="module")
def homes():
    return simulate_sales(2500, seed=1).sales.rename({"sale_price": "price"})


def unnamed(cells):
    """Each column's role and meaning, under its own name, as found under the names c0, c1, ..."""
    names = {name: f"c{i}" for i, name in enumerate(cells.columns) if name != "price"}
    columns = {c.name: c for c in prepare(cells.rename(names), PRICE).schema.columns}
    return {name: columns[blank].meaning or columns[blank].role for name, blank in names.items()}


def noise(cells):
    return np.random.default_rng(7), cells.height


def test_a_town_without_names(homes):
    assert unnamed(homes) == {
        "parcel_id": Role.ID,
        "address": Role.ADDRESS,
        "neighborhood": Role.PLACE,
        "lat": Role.LAT,
        "lon": Role.LON,
        "living_area": Meaning.AREA,
        "lot_area": Meaning.LOT,
        "year_built": Meaning.YEAR_BUILT,
        "bedrooms": Meaning.BEDROOMS,
        "bathrooms": Meaning.BATHROOMS,
        "garage_spaces": Role.NUMBER,
        "condition": Role.SCALE,
        "style": Role.CATEGORY,
        "inspection_score": Role.NUMBER,
        "meter_route": Role.CATEGORY,
        "sale_date": Role.DATE,
    }


@pytest.mark.parametrize("dropped", [[], ["lat", "lon"]])
def test_a_postcode_is_a_place_and_a_districts_income_is_a_number(homes, dropped):
    district = pl.col("neighborhood").rank("dense")
    level = (pl.col("price") / pl.col("living_area")).median().over("neighborhood")
    cells = homes.with_columns(zip=68_400 + district, income=(level * 411).round())
    found = unnamed(cells.drop("neighborhood", *dropped))
    assert (found["zip"], found["income"]) == (Role.PLACE, Role.NUMBER)


def test_a_long_number_is_the_id_unless_it_is_the_deeds(sales):
    rng, count = noise(sales)
    keys = pl.Series(rng.integers(10**9, 10**10, count))
    cells = sales.drop("parcel").with_columns(key=keys.scatter(range(40), keys[40:80]))
    assert unnamed(cells)["key"] == Role.ID
    on_one_deed = cells.with_columns(pl.col("price").first().over("key"))
    assert unnamed(on_one_deed)["key"] == Role.UNUSED


def test_addresses_that_repeat_or_end_in_their_number(homes):
    flats = homes.with_columns(pl.col("address").gather(pl.int_range(pl.len()) // 5))
    assert unnamed(flats)["address"] == Role.ADDRESS
    turned = homes.with_columns(pl.col("address").str.replace(r"^(\d+) (.*)", "$2 $1"))
    assert unnamed(turned)["address"] == Role.ADDRESS


def test_a_year_and_month_of_sale_but_not_a_recent_year_built(homes):
    day = pl.col("sale_date").cast(pl.Date)
    found = unnamed(homes.with_columns(y=day.dt.year(), m=day.dt.month()).drop("sale_date"))
    assert (found["y"], found["m"]) == (Role.SALE_YEAR, Role.SALE_MONTH)
    new_town = homes.drop("sale_date").with_columns(pl.col("year_built") % 9 + 2010)
    assert unnamed(new_town)["year_built"] == Role.NUMBER


def test_a_size_that_prices_hardly_follow_is_the_lot(sales):
    rng, count = noise(sales)
    named = sales.rename({"living_area": "property_size"})
    assert prepare(named, PRICE).schema.meaning(Meaning.AREA) == "property_size"
    lots = named.with_columns(property_size=rng.lognormal(6.4, 0.8, count).round())
    schema = prepare(lots, PRICE).schema
    assert (schema.meaning(Meaning.LOT), schema.meaning(Meaning.AREA)) == ("property_size", None)


@pytest.mark.parametrize("step", [0.04, -0.04])
def test_a_condition_where_one_is_best_loses_its_meaning_with_a_note(sales, step):
    rng, count = noise(sales)
    code = rng.integers(1, 6, count)
    cells = sales.with_columns(condition=code, price=pl.col("price") * np.exp(step * code))
    screened = prepare(cells, PRICE)
    assert (screened.schema.meaning(Meaning.CONDITION) is None) == (step < 0)
    assert any("prices fall as it rises" in note for note in screened.notes) == (step < 0)
    said = Config(target="price", meanings={"condition": "condition"})
    assert prepare(cells, said).schema.meaning(Meaning.CONDITION) == "condition"


@pytest.mark.parametrize(("best", "found"), [(9, Meaning.GRADE), (1, Role.NUMBER)])
def test_a_nameless_grade_must_run_upwards(sales, best, found):
    rng, count = noise(sales)
    size = np.log(sales["living_area"].to_numpy()) - 7.4
    grade = (5 + 2.5 * size + rng.normal(0, 1, count)).round().clip(1, 9)
    cells = sales.with_columns(g=9 - abs(grade - best), price=pl.col("price") * 1.2**grade)
    assert unnamed(cells)["g"] == found


def test_price_bands_look_like_places_and_are_still_a_leak(sales):
    band = pl.format("b{}", pl.col("price").rank("dense") // 60)
    assert unnamed(sales.drop("lat", "lon").with_columns(band=band))["band"] == Role.UNUSED
