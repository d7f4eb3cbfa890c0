import polars as pl
import pytest

from parcelworth.schema import Config

from helpers import prepare

PRICE = Config(target="price")


@pytest.mark.parametrize("stand_in", ["UNKNOWN", "NO PIN", "999999999", "12345"])
def test_homes_that_share_a_stand_in_for_an_id_are_different_homes(sales, stand_in):
    some = pl.int_range(pl.len()) % 10 == 0
    cells = sales.with_columns(pl.col("price") // 10_000 * 10_000)
    marked, blank = (
        prepare(
            cells.with_columns(parcel=pl.when(some).then(pl.lit(id_)).otherwise("parcel")), PRICE
        )
        for id_ in (stand_in, None)
    )
    assert marked.usable.tolist() == blank.usable.tolist()
    assert "duplicate" not in marked.ledger["reason"]
    assert marked.table["parcel"][0] == stand_in


def test_a_home_that_sold_many_times_keeps_its_id(sales):
    resold = sales[[0] * 8].with_columns(price=pl.col("price") + pl.int_range(8) * 1000)
    assert not prepare(pl.concat([resold, sales[1:]]), PRICE).parcel_ids.has_nulls()
