"""Nearest-neighbour growth: this year's, among nearby parcels with the same past.

Assessors revalue alike parcels by one factor, so those that moved together move together again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from parcelworth.dataset.dataset import LOCATION, ORDER, Array, Dataset, batches, learned, number
from parcelworth.dataset.target_transform import TargetTransform
from parcelworth.features.history import growth, last
from parcelworth.features.neighbours import local, this_year

if TYPE_CHECKING:
    from scipy.spatial import KDTree

SUMMARIES = ("growth", "mean growth", "nearest growth", "scatter", "distance")


def by_peers(part: str) -> str:
    return f"({part} growth, going by peers)"


@dataclass
class Peers:
    part: str
    scale: TargetTransform
    count: int = 8
    # One unit of unlikeness: this many parcels along the street, or this much of the usual spread
    # in last year's value, in last year's growth and in the growth before that.
    street: int = 40
    units: Sequence[float] = (1.0, 0.3, 0.6)
    twin: float = 0.2  # a peer nearer than this is trusted over the place's average
    spreads_: Array = learned()
    street_: float = learned()  # the distance on the map that holds a street's worth of parcels
    points_: Array = learned()
    growth_: Array = learned()
    parcels_: Array = learned()

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        change = this_year(rows, self.part, self.scale.back(y))
        known = ~np.isnan(change)
        if known.sum() <= self.count:
            return rows
        past = self._past(rows)[known]
        self.spreads_ = np.abs(past - np.median(past, axis=0)).mean(axis=0) + 1e-6
        if rows.xy is not None:
            self.street_ = float(np.nanstd(rows.xy) * np.sqrt(self.street / len(rows))) + 1e-9
        self.points_ = self._points(rows)[known]
        self.growth_, self.parcels_ = change[known].astype(np.float32), rows.parcel[known]
        return self.transform(rows)

    def transform(self, rows: Dataset) -> Dataset:
        if self.points_ is None:
            return rows
        points = self._points(rows)
        parts = (
            self._summaries(points[part], rows.parcel[part]) for part in batches(len(rows), 20_000)
        )
        found = dict(zip(SUMMARIES, np.concatenate(list(parts)).T, strict=True))
        made = {f"({self.part} peers' {k})": number(v, LOCATION) for k, v in found.items()}
        around = rows.features[local(self.part)].values
        trust = 1 / (1 + (found["distance"] / self.twin) ** 2)
        made[by_peers(self.part)] = number(around + trust * (found["growth"] - around), LOCATION)
        return rows.with_features(made)

    def _summaries(self, points: Array, parcels: Array) -> Array:
        distance, nearest = self._tree.query(points, self.count + 1)
        # Drop the parcel itself if it is there, and the farthest if not.
        distance[self.parcels_[nearest] == parcels[:, None]] = np.inf
        order = np.argsort(distance, axis=1, kind="stable")[:, : self.count]
        distance = np.take_along_axis(distance, order, axis=1)
        change = self.growth_[np.take_along_axis(nearest, order, axis=1)]
        weight = 1 / (distance + self.twin / 4) ** 2
        weight /= weight.sum(axis=1, keepdims=True)
        ranked = np.argsort(change, axis=1, kind="stable")
        middle = (np.take_along_axis(weight, ranked, axis=1).cumsum(axis=1) < 0.5).sum(axis=1)
        median = np.take_along_axis(np.sort(change, axis=1), middle[:, None], axis=1)
        mean = (weight * np.clip(change, median - 0.3, median + 0.3)).sum(axis=1)
        scatter = (weight * np.abs(change - median)).sum(axis=1)
        return np.column_stack([median, mean, change[:, 0], scatter, distance[:, 0]])

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self.points_, balanced_tree=False)

    def _past(self, rows: Dataset) -> Array:
        names = [growth(self.part, back) for back in (1, 2)]
        past = rows.matrix([name for name in names if name in rows.features], np.float64)
        value = np.log1p(np.maximum(rows.features[last(self.part)].values, 0))
        return np.nan_to_num(np.column_stack([value, past]))

    def _points(self, rows: Dataset) -> Array:
        past = self._past(rows) / self.spreads_
        past /= self.units[: past.shape[1]]
        if rows.xy is not None:
            where = rows.xy / self.street_
        elif ORDER in rows.features:
            where = rows.matrix([ORDER]) / self.street
        else:
            where = rows.matrix(rows.places[-1:]) * 3
        return np.column_stack([past, np.nan_to_num(where)]).astype(np.float32)
