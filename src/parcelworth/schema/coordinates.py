"""Finding the two columns that put a property on the map.

Prices on a map are spatially autocorrelated: near neighbours are alike, far beyond any smooth
trend. Two sizes, two amounts of money or two serial numbers show no such thing.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from parcelworth.schema.association import correlation, market_prices, ranks, residuals
from parcelworth.schema.geography import is_swapped
from parcelworth.schema.names import split_year, tokens
from parcelworth.schema.profile import Profile

Pair = tuple[Profile, Profile]  # north, then east

_NEUTRAL = "coordinate property parcel address"
_OTHER_THINGS = (
    "id number price value assessed tax fee area acres measure ratio date year dist nearby "
    "population rating"
)
_FEWEST_POINTS = 10
_MOST_AXES = 8
_MOST_POINTS = 2000
_NEIGHBOURS = 5
_TIGHT = 0.03  # spread over size: a town is a speck on the globe
_LEAST_AUTOCORRELATION = 0.15
_STANDARD_ERRORS = 4


@dataclass(frozen=True)
class _Axis:
    """A column whose cells could be one coordinate."""

    column: Profile
    centre: float
    spread: float
    in_degrees: bool

    @property
    def looseness(self) -> float:
        return self.spread / max(abs(self.centre), 1e-9)

    @property
    def hint(self) -> int:
        """1 if the name hints at a latitude, however misspelt, and -1 at a longitude."""
        said = [*self.column.words, *tokens(self.column.name)]
        north = any(word == "y" or word.startswith(("lat", "north")) for word in said)
        east = any(word == "x" or word.startswith(("lon", "lng", "east")) for word in said)
        return north - east


def named_coordinate(column: Profile, idea: str, axis: str) -> float:
    """How plainly a column's name says that it is this coordinate."""
    name = column.words
    if not column.is_number or not name.only(f"{idea} {axis} {_NEUTRAL}"):
        return 0
    return 2 if name.has(idea) else 1 if name.has(axis) and column.levels > _FEWEST_POINTS else 0


def oriented(north: Profile, east: Profile) -> Pair:
    """The pair as given, unless its values are degrees that make sense only the other way."""
    return (east, north) if is_swapped(_centre(north), _centre(east)) else (north, east)


def find_coordinates(columns: Iterable[Profile], target: Profile | None) -> Pair | None:
    """The pair whose values are most surely coordinates, under any names."""
    axes = sorted(filter(None, map(_axis, columns)), key=lambda a: (not a.hint, a.looseness))
    pairs = [pair for pair in combinations(axes[:_MOST_AXES], 2) if _match(*pair)]
    for a, b in sorted(pairs, key=lambda pair: _promise(*pair), reverse=True):
        plain = a.in_degrees and max(a.looseness, b.looseness) < _TIGHT
        if plain or a.hint * b.hint < 0 or (target and _maps_prices(a, b, target)):
            # With nothing else to go by: northings mostly exceed eastings.
            east, north = sorted((a, b), key=lambda axis: (axis.hint, abs(axis.centre)))
            return oriented(north.column, east.column)
    return None


def _centre(column: Profile) -> float:
    values = column.known[column.known != 0]
    return float(np.median(values)) if len(values) else 0.0


def _axis(column: Profile) -> _Axis | None:
    if not column.is_number or column.words.has(_OTHER_THINGS) or split_year(column.name)[1]:
        return None
    values = column.known[column.known != 0]
    if len(values) < 0.3 * len(column.sample) or column.levels < _FEWEST_POINTS:
        return None
    low, centre, high = np.quantile(values, [0.1, 0.5, 0.9])
    spread, largest = high - low, max(-low, high)
    in_degrees = largest <= 360
    if in_degrees:
        precise = np.mean(np.abs(values - values.round(1)) > 1e-5) > 0.7
    else:
        precise = largest > 3000 and np.mean(values % 100 != 0) > 0.7  # no years, and no money
    # Sizes and distances start near zero, and coordinates do so only by chance.
    from_zero = values.min() > 0 and low < 0.3 * spread and largest > 1
    if not precise or from_zero or spread == 0:
        return None
    return _Axis(column, centre, spread, in_degrees)


def _match(a: _Axis, b: _Axis) -> bool:
    """Whether two axes have one unit, and span an area rather than a line."""
    if a.in_degrees != b.in_degrees or a.hint * b.hint > 0 or not 0.1 < a.spread / b.spread < 10:
        return False
    if a.in_degrees and (min(abs(a.centre), abs(b.centre)) > 90 or a.looseness > 1 < b.looseness):
        return False
    levels = a.column.levels / b.column.levels
    alike = correlation(ranks(a.column.numbers), ranks(b.column.numbers))
    return 0.1 < levels < 10 and abs(alike) < 0.95


def _promise(a: _Axis, b: _Axis) -> tuple[bool, int, bool, int]:
    """Of several pairs, prefer the one that places each home to one that places its district."""
    tight = (a.looseness < _TIGHT) + (b.looseness < _TIGHT)
    return a.hint * b.hint < 0, tight, a.in_degrees, min(a.column.levels, b.column.levels)


def _maps_prices(a: _Axis, b: _Axis, target: Profile) -> bool:
    """Whether neighbours in the plane have alike prices, and more so than along either axis."""
    rows = np.column_stack([a.column.numbers, b.column.numbers, ranks(market_prices(target))])
    rows = rows[np.isfinite(rows).all(axis=1) & (rows[:, :2] != 0).all(axis=1)]
    # Each point counts once: any two facts about a district tell which district it is.
    points, at = np.unique(rows[:, :2], axis=0, return_inverse=True)
    if len(points) < 4 * _NEIGHBOURS:
        return False
    price = np.bincount(at.ravel(), rows[:, 2]) / np.bincount(at.ravel())
    step = 1 + len(points) // _MOST_POINTS
    points, price = points[::step], price[::step]
    u, v = ranks(points[:, 0]), ranks(points[:, 1])
    local = residuals(price, [u**i * v**j for i in range(4) for j in range(4 - i) if i + j])
    if local.var() < 0.2 * price.var():  # they set the price, as land and building values do
        return False
    along = max(0, *(_autocorrelation(points[:, [axis]], local) for axis in (0, 1)))
    needed = max(_LEAST_AUTOCORRELATION, _STANDARD_ERRORS / np.sqrt(len(points)))
    return bool(_autocorrelation(points, local) - along > needed)


def _autocorrelation(points: np.ndarray, values: np.ndarray) -> float:
    """The correlation of each value with the mean of its nearest neighbours'."""
    from scipy.spatial import KDTree

    nearest = KDTree(points).query(points, _NEIGHBOURS + 1)[1]
    others = nearest != np.arange(len(points))[:, None]
    return correlation(values, (values[nearest] * others).sum(axis=1) / others.sum(axis=1))
