"""How a parcel's neighbours changed in the year being valued, and in the years before."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import LOCATION, Array, Dataset, Feature, learned, number
from parcelworth.dataset.target_transform import TargetTransform
from parcelworth.features.hierarchical_means import HierarchicalMeans
from parcelworth.features.history import BUILDING, LAND, MEANINGS, TOTAL, growth, last, log_change

PRIOR = 2.0


def local(part: str) -> str:
    return f"(local {part} growth)"


def parts_of(rows: Dataset) -> list[str]:
    """The values whose growth can be learned: the total, and land and building if both are."""
    known = all(
        MEANINGS[part] in rows.answers and last(part) in rows.features for part in (LAND, BUILDING)
    )
    return [TOTAL, LAND, BUILDING] if known else [TOTAL]


def this_year(rows: Dataset, part: str, total: Array) -> Array:
    return log_change(
        total if part == TOTAL else rows.answers[MEANINGS[part]], rows.features[last(part)].values
    )


def _winsorized(values: Array) -> Array:
    known = values[~np.isnan(values)]
    return np.clip(values, *np.quantile(known, [0.02, 0.98])) if len(known) else values


@dataclass
class LocalGrowth:
    """This year's growth, averaged down the place hierarchy, out of fold."""

    scale: TargetTransform
    means_: dict[str, HierarchicalMeans] = learned()

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        self.means_ = {part: HierarchicalMeans(rows.places, PRIOR) for part in parts_of(rows)}
        total = self.scale.back(y)
        found = {
            part: means.fit_effects(rows, _winsorized(this_year(rows, part, total)))
            for part, means in self.means_.items()
        }
        return self._described(rows, found)

    def transform(self, rows: Dataset) -> Dataset:
        return self._described(rows, {k: means.effects(rows) for k, means in self.means_.items()})

    def _described(self, rows: Dataset, found: dict[str, tuple[Array, Array]]) -> Dataset:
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
class NeighbourContrasts:
    """A parcel's past against its neighbours': one that fell behind tends to catch up."""

    means_: dict[str, HierarchicalMeans] = learned()

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        wanted = [growth(part) for part in (TOTAL, LAND, BUILDING)]
        wanted += ["(building growth in all)", "(building rate)", "(land rate)", last(TOTAL)]
        names = [name for name in wanted if name in rows.features and rows.places]
        self.means_ = {name: HierarchicalMeans(rows.places, PRIOR) for name in names}
        for name, means in self.means_.items():
            means.fit(rows, _winsorized(self._own(rows, name)))
        return self.transform(rows)

    def transform(self, rows: Dataset) -> Dataset:
        made: dict[str, Feature] = {}
        for name, means in self.means_.items():
            around = means.centre_ + means.effects(rows)[0].sum(axis=1)
            made[f"(neighbours' {name[1:]}"] = number(around, LOCATION)
            gap = self._own(rows, name) - around
            own = rows.features[name]
            made[f"{name[:-1]} against neighbours)"] = number(
                gap, *own.sources, direction=own.direction
            )
        return rows.with_features(made)

    def _own(self, rows: Dataset, name: str) -> Array:
        values = rows.features[name].values
        return values if "growth" in name else log_change(values, np.ones(1))
