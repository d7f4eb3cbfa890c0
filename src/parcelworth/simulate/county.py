"""The places and parcels of a simulated county, as they stand before any year passes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

PARCELS_PER_SUBNEIGHBORHOOD = 140
# Each level of place, finest first, and how many of the level before it holds on average.
NESTING = {"neighborhood": 4, "zone": 3, "region": 3, "school_dist": 8}
# How a difference between places is shared among the levels, as standard deviations.
PLACE_WEIGHTS = {"subneighborhood": 0.6, "neighborhood": 0.6, "zone": 0.4, "region": 0.35}
# First-year value of a finished home, by its standard score: a steep top over a narrow middle.
VALUE_BY_SCORE = {
    -5.0: 8_000,
    -2.5: 38_000,
    -1.28: 86_000,
    -0.674: 118_000,
    0.0: 159_000,
    0.674: 232_000,
    1.28: 390_000,
    1.645: 570_000,
    2.33: 1_420_000,
    3.09: 3_500_000,
    3.72: 6_800_000,
    4.9: 19_000_000,
}


@dataclass(frozen=True)
class Places:
    """Each parcel's code at every level of place. The levels nest."""

    codes: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.codes["region"])

    def effect(self, rng: np.random.Generator) -> np.ndarray:
        """A standard normal number for each parcel, more alike the more places two share."""
        return np.sum(
            [per_group(self.codes[level], weight, rng) for level, weight in PLACE_WEIGHTS.items()],
            axis=0,
        )

    def chosen(self, share: float, rng: np.random.Generator) -> np.ndarray:
        """Pick whole subneighbourhoods that hold about `share` of the parcels."""
        lots = self.effect(rng)
        return lots <= np.quantile(lots, share)

    def describe(self, rng: np.random.Generator) -> dict[str, pl.Series]:
        hashed = {
            level: hashes(self.codes[level].max() + 1, rng).gather(self.codes[level])
            for level in PLACE_WEIGHTS
        }
        return hashed | {"school_dist": pl.Series(self.codes["school_dist"] + 1)}


def per_group(codes: np.ndarray, deviation: float, rng: np.random.Generator) -> np.ndarray:
    """One normal draw for each group, handed to all its members."""
    return rng.normal(0, deviation, codes.max() + 1)[codes]


def hashes(count: int, rng: np.random.Generator) -> pl.Series:
    digits = np.frombuffer(rng.bytes(20 * count).hex().encode(), dtype="S40")
    return pl.Series(digits).cast(pl.String)


def draw_places(parcels: int, rng: np.random.Generator) -> Places:
    def deal(items: int, each: int) -> np.ndarray:
        sizes = rng.lognormal(0, 0.9, max(2, items // each))
        return rng.choice(len(sizes), items, p=sizes / sizes.sum())

    finer = deal(parcels, PARCELS_PER_SUBNEIGHBORHOOD)
    codes = {"subneighborhood": finer}
    for level, each in NESTING.items():
        finer = codes[level] = deal(finer.max() + 1, each)[finer]
    return Places(codes)


def draw_values(places: Places, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each parcel's value with a finished home on it, and its standard score in the county."""
    from scipy.special import ndtri

    standing = places.effect(rng) + rng.normal(0, 0.42, len(places))
    # Going through ranks keeps the spread of values the same in a small county as in a large one.
    score = ndtri((standing.argsort().argsort() + 0.5) / len(places))
    log_value = np.interp(score, list(VALUE_BY_SCORE), np.log(list(VALUE_BY_SCORE.values())))
    return np.exp(log_value), score
