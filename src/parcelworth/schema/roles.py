"""Each column's role, from its name and its values."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from parcelworth.schema.cells import month_numbers
from parcelworth.schema.columns import SALE_TIME, Column, Role, unused
from parcelworth.schema.coordinates import find_coordinates, named_coordinate, oriented
from parcelworth.schema.names import split_year, tokens, words
from parcelworth.schema.profile import Profile, Profiles
from parcelworth.schema.scales import find_scale

_ID_WORDS = "id number code parcel property tax roll row sale deed unit record"
_PLACE_WORDS = "place tract street block"
_PLACE_QUALIFIERS = (
    "code number id name area school dist census tax property assessed market group "
    "council police planning voting election local map prefixe post"
)
_MOST_SCALE_LEVELS = 40
_STRAYS = 0.001


def id_score(column: Profile) -> float:
    """How surely a column names the parcel. Zero if it cannot."""
    name = column.words
    if not (column.is_text or column.whole) or column.levels < min(2, len(column.sample)):
        return 0
    if name.only(_ID_WORDS):
        if name.has("parcel") or name.has("tax roll", "id number"):
            # A roll in long form repeats each parcel once a year.
            return 5 if column.uniqueness > 0.03 and not _is_count(column) else 0
        if name.has("id", "property") and not name.has("sale deed"):
            return 4 if column.uniqueness > 0.03 else 0
        if name == {"id"}:
            return 3 if column.uniqueness > 0.03 else 0
        if name.has("id row") or name.has("sale deed record", "number"):
            return 2 if column.near_unique else 0
    if name.has("id") and column.near_unique and not name.has(f"{_PLACE_WORDS} person"):
        return 2
    anonymous = name.unknown or name.only("number ratio code")  # "No", "index"
    return 1 if anonymous and column.near_unique and _looks_like_keys(column) else 0


def _is_count(column: Profile) -> bool:
    return column.is_number and column.median < 5 and column.uniqueness < 0.5


def _looks_like_keys(column: Profile) -> bool:
    if column.uniqueness < 1 or column.filled < 1:
        return False
    if column.is_text:
        return bool(column.sample.str.contains(r"^\S*\d\S*$").all())
    return bool(np.ptp(column.known) < 2 * len(column.full))


def sale_date_score(column: Profile, target: Profile | None) -> float:
    """How surely a column is the date of the sale."""
    name = column.words
    of_another_sale = name.has("last") and not (target and target.words.has("last"))
    if not column.is_date or of_another_sale or name.has("built remodeled event protest person"):
        return 0
    if split_year(column.name)[1] is not None:
        return 0
    rank = 3 if name.has("sale") else 2 if name.only("date month year deed") else 1
    return rank + min(column.levels, 999) / 1000 if column.filled > 0.5 or rank == 3 else 0


def is_named_sale_date(name: str) -> bool:
    """Whether a name leaves no doubt. `time`, `period` or `data` alone may be anything."""
    said = words(name)
    dated = said.has("date", "sale deed") and said.only("sale date deed")
    return (dated or tokens(name) in (["date"], ["datum"], ["fecha"])) and not split_year(name)[1]


def _sale_year_score(column: Profile) -> float:
    name = column.words
    named = name.has("year date") and name.only("sale year date deed")
    yearly = split_year(column.name)[1] is not None
    return len(name) if named and column.holds_years and not yearly else 0


def _sale_month_score(column: Profile) -> float:
    name = column.words
    if not (name.has("month") and name.only("sale month deed number name")):
        return 0
    return len(name) if month_numbers(column.keys).count() > 0.9 * column.keys.count() else 0


def _address_score(column: Profile) -> float:
    if not column.is_text or column.words.has("mail mailing email type"):
        return 0
    if column.words.has("address") and not column.words.has("place"):
        return 2 + column.levels / (len(column.sample) + 1)
    if not column.near_unique:
        return 0
    return float(
        column.keys.str.contains(r"^\d+\S*\s+\S*\s*\pL{2}").drop_nulls().to_numpy().mean() > 0.7
    )


def best(columns: Iterable[Profile], score: Callable[[Profile], float]) -> Profile | None:
    """The column that scores highest, if any scores above zero. The first wins a tie."""
    scored = [(score(column), column) for column in columns]
    points, column = max(scored, key=lambda pair: pair[0], default=(0, None))
    return column if points > 0 else None


def find_id(columns: Iterable[Profile]) -> Profile | None:
    """The parcel's id. Between equal names, one that repeats is no serial number of sales."""
    return best(columns, lambda c: (score := id_score(c)) and score + (c.uniqueness < 1) / 2)


def guess_roles(
    free: Profiles, given: set[Role], target: Profile | None, seek_date: bool
) -> dict[str, Column]:
    """Roles for the `free` columns. Those in `given` already have their one column."""
    found: dict[Role, Profile] = {}

    def left() -> list[Profile]:
        taken = {column.name for column in found.values()}
        return [c for c in free.values() if c.name not in taken and c.emptiness != "empty"]

    def claim(role: Role, column: Profile | None) -> None:
        if column and role not in given:
            found[role] = column

    def has(role: Role) -> bool:
        return role in given or role in found

    lat = best(left(), lambda column: named_coordinate(column, "lat", "y"))
    lon = best(left(), lambda column: named_coordinate(column, "lon", "x"))
    if not (has(Role.LAT) or has(Role.LON)):
        pair = oriented(lat, lon) if lat and lon else find_coordinates(left(), target)
        lat, lon = pair or (None, None)
    if (lat or has(Role.LAT)) and (lon or has(Role.LON)):
        claim(Role.LAT, lat)
        claim(Role.LON, lon)
    claim(Role.ID, find_id(left()))
    if seek_date and Role.SALE_YEAR not in given:
        claim(Role.DATE, best(left(), lambda column: sale_date_score(column, target)))
    if seek_date and not has(Role.DATE):
        claim(Role.SALE_YEAR, best(left(), _sale_year_score))
        if has(Role.SALE_YEAR):
            claim(Role.SALE_MONTH, best(left(), _sale_month_score))
    claim(Role.ADDRESS, best(left(), _address_score))

    dated = any(has(role) for role in SALE_TIME)
    columns = {name: ordinary_role(column, dated) for name, column in free.items()}
    return columns | {column.name: Column(column.name, role) for role, column in found.items()}


def ordinary_role(column: Profile, dated: bool) -> Column:
    """The role of a column that is not the id, the sale date, a coordinate or the address."""
    if why := column.emptiness or _why_useless(column, dated):
        return unused(column.name, why)
    return feature_role(column)


def _why_useless(column: Profile, dated: bool) -> str:
    name = column.words
    repeats_date = _sale_year_score(column) or _sale_month_score(column)
    if dated and (repeats_date or sale_date_score(column, None) >= 2):
        return "repeats the sale date"
    year = split_year(column.name)[1]
    if year and column.levels == 1 and column.median == year:
        return "only repeats the year in its name"
    if id_score(column) or (name.has("deed") and name.only(f"{_ID_WORDS} book page")):
        return "an identifier"
    labels = name.has("lot plan street unit property", "number") and name.only(
        "lot plan street unit property number"
    )
    lot_number = name == {"lot"} and column.whole and column.levels > 50 and column.median < 100
    if lot_number or (labels and (column.is_text or column.median > 10)) or _address_score(column):
        return "part of an address"
    if column.is_text and column.near_unique and not _is_place(column):
        return "free text, different in nearly every row"
    return ""


def feature_role(column: Profile) -> Column:
    """The way to use a column as a feature."""
    name = column.words
    few_words = column.is_text and column.levels <= _MOST_SCALE_LEVELS
    if few_words and (levels := _scale(column)):
        return Column(column.name, Role.SCALE, levels=levels)
    if _is_place(column):
        return Column(column.name, Role.PLACE)
    coded = name.has("class code type style id") and not name.has(
        "quality grade condition rating area value ratio year"
    )
    if column.is_text or (coded and column.whole and column.levels > 2):
        return Column(column.name, Role.CATEGORY)
    return Column(column.name, Role.NUMBER)


def _scale(column: Profile) -> tuple[str, ...]:
    """The order of a column's levels. One slip of the pen in a thousand rows is forgiven."""
    if levels := find_scale(column.words, column.distinct):
        return levels
    common = column.keys.drop_nulls().value_counts(name="rows").filter(pl.col("rows") > 2)
    if not (levels := find_scale(column.words, common.to_series())):
        return ()
    strays = ~column.as_keys(column.full).drop_nulls().is_in(levels)
    return levels if strays.sum() <= _STRAYS * len(strays) else ()


def _is_place(column: Profile) -> bool:
    name = column.words
    if name.has("street block") and not name.has("place") and column.levels <= 3:
        return False  # paved or gravel
    if column.is_text:
        named = name.has(f"{_PLACE_WORDS} dist") or (
            name.has("area location state school")
            and name.only("area location state school name code market")
        )
        return named and not name.has("type style class quality condition rating")
    named = name.has(_PLACE_WORDS) or name.has("area location", "code id")
    district = name.has("school tax", "dist") and column.levels <= 100
    codes = column.whole or (column.is_number and name.has("tract"))
    return (named or district) and codes and name.only(f"{_PLACE_WORDS} {_PLACE_QUALIFIERS}")
