"""Which columns name a place: by their names, or by levels that each keep to a part of the map."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from parcelworth.schema.association import (
    correlation,
    explained,
    level_codes,
    market_prices,
    ranks,
    residuals,
)
from parcelworth.schema.profile import Profile

PLACE_WORDS = "place tract street block"
_QUALIFIERS = (
    "code number id name area school dist census tax property assessed market group "
    "council police planning voting election local map prefixe post"
)
_NOT_PLACES = "type style class quality condition rating grade unit deed"
_COMPACT = 0.65  # the share of the variance in position that a place's levels explain
_MANY_LEVELS = 10  # evenly used ones: kinds of building come in fewer
_LEAST_CODE = 1000
_PRICED = 0.1  # the share of the variance in price, size being equal, that places explain


def is_named_place(column: Profile) -> bool:
    name = column.words
    if name.has("street block") and not name.has("place") and column.levels <= 3:
        return False  # paved or gravel
    if column.is_text:
        named = name.has(f"{PLACE_WORDS} dist") or (
            name.has("area location state school")
            and name.only("area location state school name code market")
        )
        return named and not name.has("type style class quality condition rating")
    named = name.has(PLACE_WORDS) or name.has("area location", "code id")
    district = name.has("school tax", "dist") and column.levels <= 100
    codes = column.whole or (column.is_number and name.has("tract"))
    return (named or district) and codes and name.only(f"{PLACE_WORDS} {_QUALIFIERS}")


def find_places(
    columns: Iterable[Profile],
    coordinates: list[Profile],
    target: Profile | None,
    area: Profile | None,
) -> list[str]:
    """The columns that their values alone show to be places."""
    columns = [column for column in columns if _could_be_places(column)]
    if coordinates:
        axes = [ranks(np.where(c.numbers != 0, c.numbers, np.nan)) for c in coordinates]
        return [
            column.name
            for column in columns
            if np.mean([explained(axis, level_codes(column)) for axis in axes]) > _COMPACT
            and (column.is_text or _is_postcode(column) or _is_numbering(column, target))
        ]
    if target is None:
        return []
    return [column.name for column in columns if _prices_like_places(column, target, area)]


def _could_be_places(column: Profile) -> bool:
    if column.levels < 3 or column.near_unique or column.words.has(_NOT_PLACES):
        return False
    name = column.words
    coded = column.says_nothing or (name.has("code id") and name.only(_QUALIFIERS))
    return column.is_text or (coded and column.whole and not column.holds_past_years)


def _is_postcode(column: Profile) -> bool:
    """Codes have one width and come in runs. Amounts, such as a district's income, do not."""
    codes = column.known[column.known > 0]
    if len(codes) < 0.9 * len(column.known) or column.is_round:
        return False
    low, high = np.quantile(codes, [0.02, 0.98])
    distinct = np.unique(codes)
    one_width = low >= 100 and int(np.log10(low)) == int(np.log10(high))
    runs = 0.25 if low >= _LEAST_CODE else 0.6  # short numbers lie close by chance
    return bool(one_width and len(distinct) > 2 and np.mean(np.diff(distinct) <= 2) > runs)


def _is_numbering(column: Profile, target: Profile | None) -> bool:
    """Districts numbered from 1 up. Unlike a rating's, their order says little about price."""
    if target is None or column.known.min() < 0 or column.levels < 0.8 * column.known.max():
        return False
    price, levels = ranks(market_prices(target)), level_codes(column)
    trend = correlation(ranks(column.numbers), price) ** 2
    counts = np.bincount(levels[np.isfinite(levels)].astype(int))
    # A distance or a height thins out as it rises.
    thins = correlation(np.arange(len(counts), dtype=float), ranks(counts.astype(float))) < -0.5
    return trend < 0.3 * explained(price, levels) and not (thins and len(counts) > _MANY_LEVELS)


def _prices_like_places(column: Profile, target: Profile, area: Profile | None) -> bool:
    """With no map: many levels, each with many sales, that differ in price but not for size."""
    if column.filled < 0.3 or (not column.is_text and column.median < _LEAST_CODE):
        return False
    levels = level_codes(column)
    counts = np.bincount(levels[np.isfinite(levels)].astype(int))
    variety = counts.sum() ** 2 / (counts @ counts)  # so many levels, if they were evenly used
    if np.sum(counts == 1) > 0.05 * counts.sum():
        return False
    if column.is_text:
        fewest, needed = _MANY_LEVELS, _PRICED
    elif _is_postcode(column):
        fewest, needed = _MANY_LEVELS // 2, _PRICED
    else:  # any other number must matter in a way that no curve through it does
        fewest, needed = 2 * _MANY_LEVELS, 3 * _PRICED
    if variety < fewest:
        return False
    prices, terms = market_prices(target), [ranks(area.numbers)] if area else []
    if not column.is_text and column.levels > _MANY_LEVELS:
        terms += [ranks(column.numbers) ** power for power in (1, 2, 3)]
    # One deed's total, on the rows of all its parcels, counts once.
    once = pl.DataFrame([levels, prices]).select(pl.struct(pl.all()).is_first_distinct())
    price = residuals(ranks(np.where(once.to_series().to_numpy(), prices, np.nan)), terms)
    by_size = explained(ranks(area.numbers), levels) if area else 0
    return explained(price, levels) > max(needed, by_size / 2)
