import numpy as np
import polars as pl
import pytest

from parcelworth.io import read_cells
from parcelworth.schema import Config, Meaning, Reason, Role
from parcelworth.schema.long_form import find_long_form

from helpers import prepare


@pytest.mark.parametrize(
    ("case", "target", "parcel", "area"),
    [
        ("ames", "SalePrice", "Id", "GrLivArea"),
        ("roai", "Price", "ID", "Square_Footage"),
        ("king_county", "price", "id", "sqft_living"),
        ("lucas", "price", None, "TLA"),
        ("singapore", "resale_price", None, "floor_area_sqm"),
    ],
)
def test_clean_files_lose_no_column_and_hardly_a_sale(data, case, target, parcel, area):
    screened = prepare(read_cells(data / "cases" / case / "train.csv*"), Config(target=target))
    assert screened.usable.mean() >= 0.995
    assert screened.schema.named(Role.UNUSED) == []
    assert (screened.schema.one(Role.ID), screened.schema.meaning(Meaning.AREA)) == (parcel, area)


def test_planted_faults_are_caught(data):
    cells = read_cells(data / "cases/king_county/train.csv")
    rng = np.random.default_rng(3)
    price, dates = cells["price"].cast(pl.Float64).to_numpy().copy(), cells["date"].to_numpy()
    tokens, slips, pairs, clean = np.split(rng.permutation(cells.height), [880, 1056, 1356])
    price[tokens] = rng.choice([0, 1, 10, 100, 1000], len(tokens))
    price[slips] *= rng.choice([0.01, 0.1, 10, 100], len(slips))
    for pair in pairs.reshape(-1, 2):
        price[pair], dates[pair] = price[pair].sum(), dates[pair[0]]
    cells = cells.with_columns(price=price, date=pl.Series(dates.tolist()))
    usable = prepare(cells, Config(target="price")).usable
    assert not usable[tokens].any()
    assert usable[slips].mean() < 0.05
    assert usable[pairs].mean() < 0.1
    assert usable[clean].mean() > 0.999


def test_a_house_sold_with_the_lot_next_door(data):
    cells = read_cells(data / "files/nyc_bronx.xlsx")
    ledger = prepare(cells, Config(target="SALE PRICE")).ledger
    bundled = cells[ledger.filter(reason=Reason.MULTI_PARCEL.value)["row"] - 1]["ADDRESS"]
    assert {"2471 ROHR PLACE", "N/A ROHR PLACE"} <= set(bundled)
    assert "3933 SECOR AVE" not in bundled  # one of four like houses, each at its own price


def test_a_real_long_roll(data):
    cells = read_cells(data / "files/calgary_long.csv.gz")
    form = find_long_form(cells, Config(target="ASSESSED_VALUE"))
    screened = prepare(form.widen(cells), Config(target=form.target))
    assert screened.table.height == cells["ROLL_NUMBER"].n_unique()
    assert screened.schema.meaning(Meaning.LAST_VALUE) == "ASSESSED_VALUE_2021"
