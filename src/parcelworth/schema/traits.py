"""Meanings from values alone, for columns whose names say nothing.

Values are made to rise with some meanings, so each test asks for the usual magnitudes, the usual
tie to the size of the home, and a price that does not fall. In doubt, a column gets no meaning.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parcelworth.schema.association import (
    correlation,
    explained,
    level_codes,
    market_prices,
    partial_correlation,
    ranks,
)
from parcelworth.schema.columns import Meaning
from parcelworth.schema.names import is_money
from parcelworth.schema.profile import Profile, best, rank_correlation

_FEWEST_ROWS = 50
_MOST_COUNTS = 12


@dataclass(frozen=True)
class Evidence:
    """What is settled so far, to judge another column by."""

    target: Profile
    found: dict[Meaning, Profile]
    places: list[Profile]

    @cached_property
    def price(self) -> np.ndarray:
        return ranks(market_prices(self.target))

    @property
    def size(self) -> Profile | None:
        """The best measure of the home's size."""
        sizes = (Meaning.AREA, Meaning.ROOMS, Meaning.BEDROOMS)
        return next(filter(None, map(self.found.get, sizes)), None)

    def with_size(self, column: Profile) -> float:
        return rank_correlation(column, self.size) if self.size else 0.0

    def with_price(self, values: np.ndarray, *also: Meaning) -> float:
        """Rank correlation with price, among homes alike in size and in these other ways."""
        held = filter(None, (self.size, *map(self.found.get, also)))
        terms = [_positive_ranks(column) for column in held]
        sized = np.where(np.isnan(terms[0]), np.nan, self.price) if self.size else self.price
        return partial_correlation(ranks(values), sized, terms)

    def describes_places(self, column: Profile) -> bool:
        """Whether it is a fact about the district, such as its population."""
        values = ranks(column.numbers)
        return any(explained(values, level_codes(place)) > 0.97 for place in self.places)


def _positive_ranks(column: Profile) -> np.ndarray:
    return ranks(np.where(column.numbers > 0, column.numbers, np.nan))


def _zeros(column: Profile) -> float:
    return float(np.mean(column.known == 0))


def _tail(column: Profile) -> float:
    """How many times the usual value the largest are."""
    return float(np.quantile(column.known[column.known > 0], 0.99)) / column.median


def _is_count(column: Profile, least: float, most: float, step: float = 1) -> bool:
    """Whether it is a small count, with a median in this range."""
    if not column.is_number or not 3 <= column.levels <= 40 or not least <= column.median <= most:
        return False
    return bool(np.mean(column.known % step == 0) > 0.98 and np.mean(column.known < 0) < 0.1)


def _is_size_like(column: Profile) -> bool:
    """Whether the values could be the floor areas of homes, in square metres or feet."""
    if not column.is_number or column.levels < 15 or is_money(column.words):
        return False
    if not (40 <= column.median <= 300 or 500 <= column.median <= 4000):
        return False
    low, high = np.quantile(column.known[column.known > 0], [0.1, 0.9])
    is_score = column.known.max() <= 100
    return bool(_zeros(column) < 0.1 and 1.3 < high / low < 10 and not is_score)


def find_area(columns: list[Profile], others: list[Profile], target: Profile) -> Profile | None:
    """Of the columns with a floor area's magnitudes, the one most tied to price and to rooms."""
    rooms = [column for column in others if _is_count(column, 2, 9, step=0.25)]
    counts = [ranks(column.numbers) for column in rooms[:_MOST_COUNTS]]
    price = ranks(market_prices(target))

    def score(column: Profile) -> float:
        if not _is_size_like(column) or is_land_like(column, target):
            return 0
        size = _positive_ranks(column)
        with_price = correlation(size, price)
        if with_price > 0.8 and 0.5 < column.median / target.median < 2:
            return 0  # another estimate of the price
        if with_price < 0.15:
            return 0
        with_rooms = max((correlation(size, count) for count in counts), default=0)
        if with_price < 0.3 and with_rooms < 0.55:
            return 0
        computed = np.mean(np.abs(column.known - column.known.round(2)) > 1e-6) > 0.5
        return (1 + with_price + max(with_rooms, 0) - 0.3 * computed) * column.filled**0.25

    return best(columns, score)


def is_land_like(column: Profile, target: Profile) -> bool:
    """Whether a size is that of lots: some are vast, and the price hardly follows."""
    if column.levels < 15 or column.median <= 0 or _tail(column) < 4:
        return False
    return correlation(_positive_ranks(column), ranks(market_prices(target))) < 0.28


def _year_built(column: Profile, evidence: Evidence) -> float:
    """Of several years, the earliest."""
    if not column.holds_past_years or column.levels < 15 or _zeros(column) > 0.5:
        return 0
    years = column.known[column.known > 0]
    return 3000 - float(years.mean()) if np.ptp(np.quantile(years, [0.02, 0.98])) > 25 else 0


def _year_remodeled(column: Profile, evidence: Evidence) -> float:
    if not (built := evidence.found.get(Meaning.YEAR_BUILT)) or not column.holds_past_years:
        return 0
    both = (column.numbers > 0) & (built.numbers > 0)
    later = column.numbers[both] - built.numbers[both]
    fits = column.levels >= 15 and both.any() and np.mean(later >= 0) > 0.98
    return column.filled if fits and np.mean(later > 10) > 0.1 else 0


def _rooms(column: Profile, evidence: Evidence) -> float:
    """More of them in the same space add little to the price, unlike a better grade."""
    if Meaning.AREA not in evidence.found or not _is_count(column, 5, 9):
        return 0
    tie = evidence.with_size(column)
    return tie if tie > 0.55 and evidence.with_price(column.numbers) < 0.15 else 0


def _bedrooms(column: Profile, evidence: Evidence) -> float:
    if not _is_count(column, 2, 4) or column.levels < 4 or _zeros(column) > 0.3:
        return 0
    if (rooms := evidence.found.get(Meaning.ROOMS)) and rooms.median <= 4:
        return 0  # in many countries, those are the bedrooms
    if evidence.size is None:
        fits = column.median >= 3 and evidence.with_price(column.numbers) > 0.25
        return float(column.known.clip(0, 6).mean()) if fits else 0
    tie = evidence.with_size(column)
    premium = evidence.with_price(column.numbers)
    return column.median + tie - premium if tie > 0.45 and premium < 0.2 else 0


def _bathrooms(column: Profile, evidence: Evidence) -> float:
    """Every home has one, which sets them apart from garage spaces and fireplaces."""
    if not _is_count(column, 1, 3, step=0.25) or _zeros(column) > 0.03:
        return 0
    if not np.isin([1, 2, 3], column.known).all():
        return 0
    if rooms := evidence.found.get(Meaning.BEDROOMS) or evidence.found.get(Meaning.ROOMS):
        more = column.numbers - rooms.numbers
        if np.mean(more > 2) > 0.05 or np.sum(more == 0) > 0.8 * np.isfinite(more).sum():
            return 0
    tie, premium = evidence.with_size(column), evidence.with_price(column.numbers)
    return tie + premium if tie > 0.35 and premium > -0.05 and tie + premium > 0.55 else 0


def _grade(column: Profile, evidence: Evidence) -> float:
    """A rating that peaks in the middle, and adds much to the price of a home of any size."""
    if Meaning.AREA not in evidence.found or not _is_count(column, 3, 12) or column.levels > 20:
        return 0
    values, counts = np.unique(column.known, return_counts=True)
    peaked = values[0] < values[counts.argmax()] < values[-1]
    premium = evidence.with_price(column.numbers)
    fits = peaked and premium > 0.3 and evidence.with_size(column) > 0.3
    return premium if fits and not evidence.describes_places(column) else 0


def _lot(column: Profile, evidence: Evidence) -> float:
    """Larger than the home, or in acres; skewed; and only loosely tied to the home's size."""
    if evidence.size is None or column.levels < 30 or column.median <= 0 or _zeros(column) > 0.4:
        return 0
    area = evidence.found.get(Meaning.AREA)
    least = 1.5 * area.median if area else 150
    in_acres = 0.05 <= column.median <= 2 and _tail(column) > 4
    if not (in_acres or least <= column.median <= (15_000 if column.is_round else 50_000)):
        return 0
    tie, chance = evidence.with_size(column), 4 / np.sqrt(len(column.known))
    if _tail(column) < 1.8 or not max(0.2, chance) < tie < 0.6 or evidence.describes_places(column):
        return 0
    # Large lots lie far out, so the price may well fall a little with them.
    premium = evidence.with_price(np.where(column.numbers > 0, column.numbers, np.nan))
    is_money_like = premium > 0.4 and _tail(column) < 8
    return tie if premium > -0.25 and not is_money_like else 0


def _basement(column: Profile, evidence: Evidence) -> float:
    """Space that some homes lack, of about a storey's size, and not counted in the floor area."""
    area = evidence.found.get(Meaning.AREA)
    if not area or column.levels < 30 or not 0.01 < _zeros(column) < 0.7:
        return 0
    if not 0.5 < column.median / area.median < 1 or evidence.with_size(column) < 0.25:
        return 0
    premium = evidence.with_price(column.numbers)
    return premium if premium > 0.25 and _tail(column) < 3 else 0


# In order: each test may lean on the meanings found before it.
TESTS: dict[Meaning, Callable[[Profile, Evidence], float]] = {
    Meaning.YEAR_BUILT: _year_built,
    Meaning.YEAR_REMODELED: _year_remodeled,
    Meaning.GRADE: _grade,
    Meaning.ROOMS: _rooms,
    Meaning.BEDROOMS: _bedrooms,
    Meaning.BATHROOMS: _bathrooms,
    Meaning.LOT: _lot,
    Meaning.BASEMENT: _basement,
}


def find_trait(meaning: Meaning, columns: list[Profile], evidence: Evidence) -> Profile | None:
    """The column whose values best fit a meaning, if any does."""
    usable = (c for c in columns if c.is_number and c.says_nothing and len(c.known) >= _FEWEST_ROWS)
    return best(usable, lambda column: TESTS[meaning](column, evidence))


def runs_backwards(rating: np.ndarray, evidence: Evidence) -> bool:
    """Whether prices fall as a rating rises. Old homes are kept up best, so age is held equal."""
    premium = evidence.with_price(rating, Meaning.YEAR_BUILT, Meaning.LOT, Meaning.GRADE)
    rows = np.sum(np.isfinite(rating) & np.isfinite(evidence.price))
    return bool(premium < -max(0.02, 2 / np.sqrt(max(rows, 1))))
