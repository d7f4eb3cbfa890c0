import zipfile

import numpy as np
import polars as pl
import pytest

from parcelworth import Valuer, load
from parcelworth.schema.prose import words_in

from helpers import listings


def fitted(sales):
    return Valuer(effort="quick").fit(sales, "price")


def test_words_that_tell_are_worth_what_was_planted_and_blank_remarks_widen_the_range():
    model = fitted(listings(600))
    usual = "bright quiet kitchen with new porch and tidy garden near sunny shops"
    homes = pl.DataFrame({"floor_area": 150, "remarks": [usual, f"{usual}, marble hall", None]})
    plain, marble, blank = model.appraise(homes).to_dicts()
    assert np.log(marble["value"] / plain["value"]) == pytest.approx(0.3, abs=0.12)
    assert blank["fsd"] > 1.3 * plain["fsd"]


def test_words_that_do_not_tell_move_no_value():
    sales = listings(600, worth=0)
    homes = pl.DataFrame({"floor_area": 150, "remarks": ["tidy porch", "marble hall"]})
    assert np.ptp(fitted(sales).predict(homes)) == 0


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Was $450,000 now 425k or 1.2 million", "was now or"),
        ("Only four hundred twenty thousand for 3 beds", "only for 3 beds"),
        ("Asking four fifty or half a mil, no section 8", "asking or no"),
        ("Ask for Zebulon Quartz. Garcia built it", "built it"),
        (
            "Ideal for a Christian couple, no children; big family room",
            "ideal for a no big familyroom",
        ),
    ],
)
def test_prices_names_and_protected_classes_are_struck_out(text, kept):
    assert [word for word in words_in(pl.Series([text]))[0] if word != "."] == kept.split()


def test_a_price_in_the_remarks_is_not_learned_and_names_are_not_stored(tmp_path):
    sales = listings(600, worth=0).with_columns(
        price=(pl.col("price") * (1 + pl.int_range(pl.len()) % 2)) // 100_000 * 100_000
    )
    said = pl.format("{}. Sold at ${}. Call Zebulon Quartz", "remarks", "price")
    model = fitted(sales.with_columns(remarks=said))
    assert model.metrics_["importance"].get("remarks", 0) < 0.02
    model.save(path := tmp_path / "model.pw")
    assert not load(path).model_.sales["remarks"].str.contains("(?i)zebulon").any()
    assert b"ebulon" not in zipfile.ZipFile(path).read("model.json")
