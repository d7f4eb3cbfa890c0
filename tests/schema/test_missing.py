import numpy as np
import polars as pl
import pytest

from parcelworth.schema import Config

from helpers import prepare

PRICE = Config(target="price")


def planted(sales, name, values, code):
    column = np.random.default_rng(3).choice(list(values), sales.height).astype(float)
    column[:60] = code
    return sales.with_columns(pl.Series(name, column))


@pytest.mark.parametrize(
    ("name", "values", "code", "missing"),
    [
        ("bedrooms", range(1, 6), 99, True),
        ("bedrooms", range(6), -1, True),
        ("year_built", range(1900, 2020), 9999, True),
        ("frontage", range(20, 200), -1, True),
        ("elevation", range(-20, 300), -999, True),
        ("lot_size", range(2000, 9000), 9999, True),
        ("bedrooms", range(1, 6), 0, False),
        ("garage_spaces", range(1, 4), 0, False),
        ("storey", range(12), -1, False),
        ("elevation", range(-20, 300), -1, False),
        ("walk_score", range(60, 101), 99, False),
        ("lot_size", range(2000, 9000), -1, False),
    ],
)
def test_a_code_is_blank_in_every_table_and_a_real_figure_stays(sales, name, values, code, missing):
    cells = planted(sales, name, values, code)
    screened = prepare(cells, PRICE)
    wanted = None if missing else code
    assert screened.table[name][0] == screened.schema.read(cells.head(1))[name][0] == wanted
    assert any(f"In {name}, {code} counts" in note for note in screened.notes) == missing


def test_keep_says_that_a_figure_is_real(sales):
    cells = planted(sales, "bedrooms", range(1, 6), 99)
    assert prepare(cells, Config(target="price", keep=["bedrooms"])).table["bedrooms"][0] == 99


def test_no_bathroom_is_unknown_for_a_house_and_real_for_bare_land(sales):
    row = pl.int_range(pl.len())
    cells = sales.drop("living_area").with_columns(
        type=pl.when(row < 50).then(pl.lit("Land")).otherwise(pl.lit("House")),
        bathrooms=pl.when(row < 55).then(0).otherwise(1 + row % 3),
        bedrooms=pl.when((row < 54) | (row == 55)).then(0).otherwise("bedrooms"),
    )
    read = prepare(cells, PRICE).schema.read(cells[[0, 50, 54, 55]])
    rooms = [(0, 0), (None, None), (None, sales["bedrooms"][54]), (2, 0)]
    assert read["bathrooms", "bedrooms"].rows() == rooms


def test_a_later_house_without_a_bathroom_is_unknown_though_none_sold(sales):
    schema = prepare(sales.with_columns(bathrooms=1 + pl.col("bedrooms") // 2), PRICE).schema
    later = sales.head(2).with_columns(bathrooms=0, bedrooms=0, living_area=pl.Series([1500, 0]))
    assert schema.read(later)["bathrooms"].to_list() == [None, 0]
