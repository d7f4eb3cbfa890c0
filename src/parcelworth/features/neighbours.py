"""How a parcel's neighbours changed in the year being valued, and in the years before."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from parcelworth.features.groups import NestedMeans
from parcelworth.features.history import BUILDING, LAND, ORDER, TOTAL, growth, last, log_change
from parcelworth.features.rows import LOCATION, Array, Feature, Rows, learned, number
from parcelworth.features.scale import Scale

if TYPE_CHECKING:
    from scipy.spatial import KDTree

PRIOR = 2.0
PEERS = 8
TUNE = dict(order=40, growth=0.3, older=0.6, value=1.0)


def local(part: str) -> str:
    return f"(local {part} growth)"


def parts_of(rows: Rows) -> list[str]:
    """The values whose growth can be learned: the total, and land and building if both are."""
    known = all(part in rows.answers and last(part) in rows.features for part in (LAND, BUILDING))
    return [TOTAL, LAND, BUILDING] if known else [TOTAL]


def this_year(rows: Rows, part: str, total: Array) -> Array:
    return log_change(
        total if part == TOTAL else rows.answers[part], rows.features[last(part)].values
    )


def _tamed(values: Array) -> Array:
    known = values[~np.isnan(values)]
    return np.clip(values, *np.quantile(known, [0.02, 0.98])) if len(known) else values


@dataclass
class LocalGrowth:
    """This year's growth, averaged down the place hierarchy, out of fold."""

    scale: Scale
    means_: dict[str, NestedMeans] = learned()

    def fit_transform(self, rows: Rows, y: Array) -> Rows:
        self.means_ = {part: NestedMeans(rows.places, PRIOR) for part in parts_of(rows)}
        total = self.scale.back(y)
        found = {
            part: means.fit_effects(rows, _tamed(this_year(rows, part, total)))
            for part, means in self.means_.items()
        }
        return self._described(rows, found)

    def transform(self, rows: Rows) -> Rows:
        return self._described(rows, {k: means.effects(rows) for k, means in self.means_.items()})

    def _described(self, rows: Rows, found: dict[str, tuple[Array, Array]]) -> Rows:
        made: dict[str, Feature] = {}
        for part, (effects, counts) in found.items():
            means = self.means_[part]
            made[local(part)] = number(means.centre_ + effects.sum(axis=1), LOCATION)
            for j, place in enumerate(means.columns):
                made[f"({part} growth in {place})"] = number(effects[:, j], LOCATION)
                if part == TOTAL:
                    made[f"(parcels in {place})"] = number(counts[:, j], LOCATION)
        return rows.with_features(made)


@dataclass
class AgainstNeighbours:
    """A parcel's past against its neighbours': one that fell behind tends to catch up."""

    means_: dict[str, NestedMeans] = learned()

    def fit_transform(self, rows: Rows, y: Array) -> Rows:
        wanted = [growth(part) for part in (TOTAL, LAND, BUILDING)]
        wanted += ["(building growth in all)", "(building rate)", "(land rate)", last(TOTAL)]
        names = [name for name in wanted if name in rows.features and rows.places]
        self.means_ = {name: NestedMeans(rows.places, PRIOR) for name in names}
        for name, means in self.means_.items():
            means.fit(rows, _tamed(self._own(rows, name)))
        return self.transform(rows)

    def transform(self, rows: Rows) -> Rows:
        made: dict[str, Feature] = {}
        for name, means in self.means_.items():
            around = means.centre_ + means.effects(rows)[0].sum(axis=1)
            made[f"(neighbours' {name[1:]}"] = number(around, LOCATION)
            gap = self._own(rows, name) - around
            made[f"{name[:-1]} against neighbours)"] = number(gap, *rows.features[name].sources)
        return rows.with_features(made)

    def _own(self, rows: Rows, name: str) -> Array:
        values = rows.features[name].values
        return values if "growth" in name else log_change(values, np.ones(1))


@dataclass
class Peers:
    """This year's growth among the parcels most like this one: nearby, with the same past.

    Assessors revalue alike parcels by one factor, so those that moved together move together.
    """

    part: str
    scale: Scale
    spreads_: Array = learned()
    points_: Array = learned()
    growth_: Array = learned()
    parcels_: Array = learned()

    def fit_transform(self, rows: Rows, y: Array) -> Rows:
        change = this_year(rows, self.part, self.scale.back(y))
        known = ~np.isnan(change)
        past = self._past(rows)[known]
        self.spreads_ = np.abs(past - np.median(past, axis=0)).mean(axis=0) + 1e-6
        self.points_ = self._points(rows)[known]
        self.growth_, self.parcels_ = change[known].astype(np.float32), rows.parcel[known]
        return self.transform(rows)

    def transform(self, rows: Rows) -> Rows:
        distance, nearest = self._tree.query(self._points(rows), PEERS + 1)
        # Drop the parcel itself if it is there, and the farthest if not.
        distance[self.parcels_[nearest] == rows.parcel[:, None]] = np.inf
        order = np.argsort(distance, axis=1, kind="stable")[:, :PEERS]
        distance = np.take_along_axis(distance, order, axis=1)
        change = self.growth_[np.take_along_axis(nearest, order, axis=1)]
        weight = 1 / (distance + 0.05) ** 2
        weight /= weight.sum(axis=1, keepdims=True)
        ranked = np.argsort(change, axis=1, kind="stable")
        middle = (np.take_along_axis(weight, ranked, axis=1).cumsum(axis=1) < 0.5).sum(axis=1)
        median = change[np.arange(len(rows)), ranked[np.arange(len(rows)), middle]]
        found = {
            "growth": median,
            "mean growth": (
                weight * np.clip(change, median[:, None] - 0.3, median[:, None] + 0.3)
            ).sum(axis=1),
            "nearest growth": change[:, 0],
            "scatter": (weight * np.abs(change - median[:, None])).sum(axis=1),
            "distance": distance[:, 0],
        }
        return rows.with_features(
            {f"({self.part} peers' {k})": number(v, LOCATION) for k, v in found.items()}
        )

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self.points_, balanced_tree=False)

    def _past(self, rows: Rows) -> Array:
        names = [growth(self.part, back) for back in (1, 2)]
        past = rows.matrix([name for name in names if name in rows.features], np.float64)
        value = np.log1p(np.maximum(rows.features[last(self.part)].values, 0))
        return np.nan_to_num(np.column_stack([value, past]))

    def _points(self, rows: Rows) -> Array:
        past = self._past(rows) / self.spreads_
        past /= [TUNE["value"], TUNE["growth"], TUNE["older"]][: past.shape[1]]
        if ORDER in rows.features:
            where = np.nan_to_num(rows.matrix([ORDER])) / TUNE["order"]
        else:
            where = rows.matrix(rows.places[-1:]) * 3
        return np.column_stack([past, where]).astype(np.float32)
