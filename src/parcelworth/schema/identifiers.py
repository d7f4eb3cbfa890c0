"""The columns that say which property a row is: its id, and its address."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from parcelworth.schema.places import PLACE_WORDS
from parcelworth.schema.profile import Profile, best, rank_correlation

ID_WORDS = "id number code parcel property tax roll row sale deed unit record"
_LONG_NUMBER = 1e6
_NUMBER_FIRST = r"^\d+\S*,?\s+((?:\S+\s+)?\S*\pL{2}.*)"
_NUMBER_LAST = r"^(\pL{2}\D*?),? \d{1,4} ?\pL?(?:,.*)?$"
_LONGEST_ADDRESS = 100


def find_id(columns: Iterable[Profile], target: Profile | None = None) -> Profile | None:
    """The parcel's id. Between equal names, one that repeats is no serial number of sales."""

    def score(column: Profile) -> float:
        points = id_score(column, target)
        if points == 1 and target and _repeats_with_price(column, target):
            return 0  # a deed's number
        return points and points + (column.uniqueness < 1) / 2

    return best(columns, score)


def id_score(column: Profile, target: Profile | None = None) -> float:
    """How surely a column names the parcel. Zero if it cannot."""
    name = column.words
    if not (column.is_text or column.whole) or column.levels < min(2, len(column.sample)):
        return 0
    if name.only(ID_WORDS):
        if name.has("parcel") or name.has("tax roll", "id number"):
            # A roll in long form repeats each parcel once a year.
            return 5 if column.uniqueness > 0.03 and not _is_count(column) else 0
        if name.has("id", "property") and not name.has("sale deed"):
            return 4 if column.uniqueness > 0.03 else 0
        if name == {"id"}:
            return 3 if column.uniqueness > 0.03 else 0
        if name.has("id row") or name.has("sale deed record", "number"):
            return 2 if column.near_unique else 0
    if name.has("id") and column.near_unique and not name.has(f"{PLACE_WORDS} person"):
        return 2
    anonymous = name.unknown or name.only("number ratio code")  # "No", "index"
    return 1 if anonymous and column.near_unique and _looks_like_keys(column, target) else 0


def _is_count(column: Profile) -> bool:
    return column.is_number and column.median < 5 and column.uniqueness < 0.5


def _looks_like_keys(column: Profile, target: Profile | None) -> bool:
    if column.filled < 0.99:
        return False
    if column.is_text:
        cells = column.sample.drop_nulls()
        one_word = cells.str.contains(r"^\S*\d\S*$")
        wordless = cells.str.contains(r"^\d") & ~cells.str.contains(r"\pL{2}")
        return bool((one_word | wordless).sum() >= 0.99 * len(cells))
    # Measurements this close together would repeat.
    rows = len(column.full)
    if column.uniqueness == 1 and np.ptp(column.known) < rows * max(2, rows / 100):
        return True
    # Long numbers are ids, unless they are money: that is round, or follows the price.
    if target is None or column.median < _LONG_NUMBER:
        return False
    if column.median > 1000 * target.median and column.median > 100 * _LONG_NUMBER:
        return column.uniqueness > 0.9 and rank_correlation(column, target) < 0.6
    if column.is_round:
        return False
    return rank_correlation(column, target) < 0.4


def _repeats_with_price(column: Profile, target: Profile) -> bool:
    """Whether rows that share a key mostly share a price. A parcel's resales do not."""
    rows = pl.DataFrame({"key": column.full, "price": target.full}).drop_nulls()
    rows = rows.filter(pl.col("price") > 0)
    repeats = len(rows) - rows["key"].n_unique()
    return repeats >= 10 and len(rows) - rows.n_unique() > 0.7 * repeats


def address_score(column: Profile) -> float:
    """How surely a column is the property's street address."""
    if not column.is_text or column.words.has("mail mailing email type"):
        return 0
    if column.words.has("address") and not column.words.has("place"):
        return 2 + column.levels / (len(column.sample) + 1)
    # The flats of one block share an address, so a named place may look like one.
    if not column.near_unique and (column.words.has(PLACE_WORDS) or column.levels < 100):
        return 0
    lines = column.keys.drop_nulls()
    lines = lines.set(lines.str.len_chars() > _LONGEST_ADDRESS, None)
    for pattern in (_NUMBER_FIRST, _NUMBER_LAST):
        streets = lines.str.extract(pattern)
        if streets.count() <= 0.7 * len(lines):
            continue
        # "60 years 8 months" and "lot 12" have too few streets, and "10th Avenue" no numbers.
        names = streets.str.replace_all(r"\d+", "").n_unique()
        if (column.near_unique and pattern == _NUMBER_FIRST) or 20 <= names < column.levels / 1.5:
            return 1
    return 0
