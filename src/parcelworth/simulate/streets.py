"""The map of a simulated town: neighbourhoods of parallel streets around a centre and a lake."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

STREETS_PER_NEIGHBORHOOD = 6
LOTS_PER_STREET = 40
NEIGHBORHOOD_METRES = 540.0
SHARE_BUILT = 0.8
CENTRE_LAT, CENTRE_LON = 41.6, -97.4
METRES_PER_DEGREE = 111_320.0

STEMS = (
    "Alder Aspen Birch Brook Cedar Cherry Clover Elm Fern Forest Garden Harbor Hawthorn Hazel "
    "Heron Hickory Holly Juniper Larch Laurel Linden Maple Meadow Mill Oak Orchard Pine Poplar "
    "Prairie Quarry Rowan Spring Spruce Summit Sycamore Walnut Willow"
)
STREET_ENDINGS = "St Ave Rd Ln Dr Way Ct Ter"
NEIGHBORHOOD_ENDINGS = "Park Heights Hill Grove Commons Green Village Fields"


@dataclass(frozen=True)
class Lots:
    """Where each parcel lies. Distances are in metres; x runs east and y north of the centre."""

    x: np.ndarray
    y: np.ndarray
    neighborhood: np.ndarray
    street: np.ndarray
    house_number: np.ndarray
    to_shore: np.ndarray
    remoteness: np.ndarray  # 0 at the centre, about 1 at the edge of town

    def describe(self, rng: np.random.Generator) -> pl.DataFrame:
        """The columns an assessor would hold: address, neighbourhood and coordinates."""
        street = _names(self.street, STREET_ENDINGS, rng)
        # Street names recur in a large town, so each recurrence gets its own house numbers.
        number = self.house_number + 100 * (self.street // len(_pairs(STREET_ENDINGS)))
        metres_per_degree_east = METRES_PER_DEGREE * np.cos(np.radians(CENTRE_LAT))
        return pl.DataFrame(
            {
                "address": pl.Series(number).cast(pl.String) + " " + street,
                "neighborhood": _neighborhood_names(self.neighborhood, rng),
                "lat": np.round(CENTRE_LAT + self.y / METRES_PER_DEGREE, 6),
                "lon": np.round(CENTRE_LON + self.x / metres_per_degree_east, 6),
            }
        )


def lay_out(parcels: int, rng: np.random.Generator) -> Lots:
    """Place `parcels` lots. The density is fixed, so the town's area grows with their number."""
    lots_each = STREETS_PER_NEIGHBORHOOD * LOTS_PER_STREET
    count = max(4, int(np.ceil(parcels / lots_each / SHARE_BUILT)))
    radius = NEIGHBORHOOD_METRES * np.sqrt(count / np.pi)

    street, lot = np.divmod(np.arange(count * lots_each), LOTS_PER_STREET)
    neighborhood = street // STREETS_PER_NEIGHBORHOOD
    along = (lot // 2 + 0.5) / (LOTS_PER_STREET / 2) - 0.5
    across = (street % STREETS_PER_NEIGHBORHOOD + 0.3 + 0.4 * (lot % 2)) / STREETS_PER_NEIGHBORHOOD
    bend = rng.normal(0, 0.025, count)[neighborhood] * np.cos(2 * np.pi * along)
    within = 0.94 * (along + 1j * (across - 0.5 + bend))
    turned = np.where(rng.random(count) < 0.5, 1, 1j)[neighborhood]
    point = NEIGHBORHOOD_METRES * (_tiles(count, rng)[neighborhood] + within * turned)
    point += 90 * (np.sin(point.imag / 520) + 1j * np.sin(point.real / 680))
    point += rng.normal(0, 1.5, len(point)) + 1j * rng.normal(0, 1.5, len(point))

    from_lake = point - radius * (0.42 + 0.3j)
    shore = 0.26 * radius * (1 + 0.22 * np.sin(2 * np.angle(from_lake) + 1))
    to_shore = np.abs(from_lake) - shore
    built = np.sort(rng.choice(np.flatnonzero(to_shore > 0), parcels, replace=False))
    return Lots(
        x=point.real[built],
        y=point.imag[built],
        neighborhood=neighborhood[built],
        street=street[built],
        house_number=101 + lot[built],
        to_shore=to_shore[built],
        remoteness=np.abs(point[built]) / radius,
    )


def _tiles(count: int, rng: np.random.Generator) -> np.ndarray:
    """The grid squares nearest the centre, as complex numbers, with a ragged edge."""
    reach = int(np.sqrt(count)) + 1
    steps = np.arange(-reach, reach + 1)
    squares = (steps[:, None] + 1j * steps).ravel()
    return squares[np.argsort(np.abs(squares) + rng.uniform(0, 0.9, len(squares)))[:count]]


def _pairs(endings: str) -> list[str]:
    return [" ".join(pair) for pair in product(STEMS.split(), endings.split())]


def _names(codes: np.ndarray, endings: str, rng: np.random.Generator) -> pl.Series:
    names = pl.Series(rng.permutation(_pairs(endings)).tolist())
    return names.gather(codes % len(names))


def _neighborhood_names(codes: np.ndarray, rng: np.random.Generator) -> pl.Series:
    recurrence = codes // len(_pairs(NEIGHBORHOOD_ENDINGS))
    suffixes = pl.Series(["", *(f" {n + 2}" for n in range(recurrence.max()))])
    return _names(codes, NEIGHBORHOOD_ENDINGS, rng) + suffixes.gather(recurrence)
