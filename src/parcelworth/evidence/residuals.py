"""Residual analysis: by value, by place, and one by one."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from parcelworth.dataset.dataset import Array, sample
from parcelworth.evidence.ratios import RatioStudy, ratio_study

BANDS = 5
FEWEST_IN_BAND = 10
MOST_PLACES = 40
MOST_STUDIED = 200_000
WORST = 12
OTHER_PLACES = "(other places)"


@dataclass(frozen=True)
class Band:
    """The rows whose key runs from `low` to `high`. `bias` is their median ratio, less one."""

    low: float
    high: float
    n: int
    bias: float
    error: float


@dataclass(frozen=True)
class Residuals:
    """Values from fits that never saw the row, beside their prices. All are above zero."""

    value: Array
    price: Array

    @property
    def relative_error(self) -> Array:
        return self.value / self.price - 1

    def by(self, key: Array) -> list[Band]:
        """In bands of about equal size; none if the key does not divide the rows."""
        relative_error = self.relative_error
        found = [
            Band(
                key[i].min(),
                key[i].max(),
                len(i),
                np.median(relative_error[i]),
                np.median(np.abs(relative_error[i])),
            )
            for i in bands(key, BANDS)
        ]
        return found if len(found) > 1 else []

    def worst(self) -> Array:
        """Positions of the largest misses. Half the price is as wrong as double."""
        return np.argsort(-np.abs(np.log(self.value / self.price)), kind="stable")[:WORST]

    def study(self, places: pl.Series | None) -> RatioStudy:
        """With a group for each of the largest places, and one for all the others."""
        some = sample(len(self.value), MOST_STUDIED)
        if places is not None:
            places = places.gather(some).alias("place")
            counts = places.drop_nulls().value_counts().filter(pl.col("count") >= FEWEST_IN_BAND)
            largest = counts.sort("count", "place", descending=[True, False])["place"][:MOST_PLACES]
            named = pl.Enum([*largest.sort().cast(pl.String), OTHER_PLACES])
            places = places.cast(pl.String).cast(named, strict=False).fill_null(OTHER_PLACES)
            places = places if len(largest) > 1 else None
        return ratio_study(self.value[some], self.price[some], by=places)


def bands(key: Array, count: int) -> list[Array]:
    """Positions in up to `count` bands of rising key. Equal keys stay together."""
    known = np.flatnonzero(np.isfinite(key))
    edges = np.unique(key[known])
    if len(edges) > count:
        edges = np.quantile(key[known], np.arange(1, count) / count, method="lower")
    band = np.searchsorted(edges, key[known])
    found = (known[band == number] for number in range(count))
    return [positions for positions in found if len(positions) >= FEWEST_IN_BAND]
