from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parcelworth.io import id_keys, level_keys
from parcelworth.io.amounts import parse_number
from parcelworth.io.date_numbers import parse_known_date
from parcelworth.io.dates import parse_date

seeded = settings(derandomize=True, deadline=None, database=None)
days = st.dates(date(1950, 1, 1), date(2049, 12, 31))


@seeded
@given(
    cents=st.integers(0, 10**12),
    marks=st.sampled_from([",.", ".,", " ,", "\u202f,", "'.", " ."]),
    money=st.sampled_from(["{}", "${} ", "{} €", "EUR {}", "£{}"]),
    sign=st.sampled_from(["{}", "-{}", "({})", "−{}"]),
)
def test_an_amount_in_any_style_has_one_reading(cents, marks, money, sign):
    digits = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    expected = cents / 100 if sign == "{}" else -cents / 100
    assert set(parse_number(sign.format(money.format(digits)))) - {None} == {expected}


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_plain_numbers_agree_with_python(number):
    assert parse_number(repr(number))[0] == number


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("61 years 04 months", 61 + 1 / 3),
        ("61 years", 61),
        ("10 TO 12", 11),
        ("1,200 sq. ft.", 1200),
        ("85 m²", 85),
        ("12%", 12),
        ("$1.2M", 1_200_000),
        ("350k", 350_000),
        ("12,34,567", 1_234_567),
        ("$ (500)", -500),
        ("5+", 5),
        ("2 1/2", 2.5),
    ],
)
def test_numbers_with_units(cell, value):
    assert parse_number(cell)[0] == pytest.approx(value)


@pytest.mark.parametrize(
    "cell",
    [
        "4 ROOM",
        "01 ONE FAMILY",
        "1Fam",
        "2Story",
        "272A",
        "4M",
        "4K",
        "12 Elm St",
        "20-2466",
        "1.2.3",
    ],
)
def test_labels_are_not_numbers(cell):
    assert parse_number(cell) == (None, None)


@seeded
@given(
    days,
    st.sampled_from(
        ["%Y-%m-%d", "%Y%m%d", "%Y%m%dT000000", "%Y/%m/%d", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y"]
    ),
)
def test_unmistakable_dates(day, style):
    assert parse_date(day.strftime(style)) == (day, day)


@seeded
@given(
    days,
    st.sampled_from("/.-"),
    st.sampled_from(["%y", "%Y"]),
    st.sampled_from(["", " 0:00", " 11:59:00 PM"]),
)
def test_dates_in_either_order(day, mark, year, time):
    assert parse_date(day.strftime(mark.join(["%m", "%d", year])) + time)[0] == day
    assert parse_date(day.strftime(mark.join(["%d", "%m", year])) + time)[1] == day


@pytest.mark.parametrize(
    ("cell", "day"),
    [("43831", date(2020, 1, 1)), ("201701", date(2017, 1, 1)), ("2017", date(2017, 7, 1))],
)
def test_bare_numbers_are_dates_only_in_a_date_column(cell, day):
    assert parse_known_date(cell) == (day, day)
    assert parse_date(cell) == (None, None)


@seeded
@given(st.text("0123456789.,-/ ()$+eEkTt:", max_size=14) | st.text())
def test_any_cell_gives_values_or_none(cell):
    assert all(value is None or isinstance(value, float) for value in parse_number(cell))
    assert all(value is None or isinstance(value, date) for value in parse_known_date(cell))


def keys(function, *cells):
    return pl.DataFrame({"cell": cells}).select(function(pl.col("cell"))).to_series().to_list()


def test_spellings_of_a_level_share_a_key():
    assert keys(level_keys, "020", "20", "20.0", "200", "0") == ["20", "20", "20", "200", "0"]
    assert keys(level_keys, "Very  Gd", "very\xa0gd ") == ["very gd"] * 2
    assert keys(level_keys, " ", "NA", "None", "NULL", "n/a", None) == [None] * 6


def test_ids_match_without_their_zeros_but_lots_stay_apart():
    assert keys(id_keys, "007", "7.0", "12.1", "12.10") == ["7", "7", "12.1", "12.10"]


@pytest.mark.parametrize("rest", [" 1/2", " years 1 month"])
def test_absurdly_long_digits_are_unreadable(rest):
    assert parse_number("9" * 5000 + rest) == (None, None)
