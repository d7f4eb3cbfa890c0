"""A place code stands in for missing coordinates, and coordinates for a missing place code."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from parcelworth.dataset.dataset import LOCATION, Array, Dataset, learned, number, sample
from parcelworth.features.standardizer import Standardizer

if TYPE_CHECKING:
    from scipy.spatial import KDTree

STAND_IN = "(stand-in coordinates)"
MOST_SITES = 50_000


@dataclass
class Locator:
    """A row without coordinates is put at the most central sale of its finest known place."""

    middle_: Array = learned()  # for a row that has no known place either
    centres_: dict[str, Array] = learned()  # for each place column, coarsest first: (levels, 2)
    sites_: Array = learned()
    places_: Array = learned()  # (sites, place columns)

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        assert rows.xy is not None
        located = rows.located
        xy, codes = rows.xy[located], rows.matrix(rows.places, np.int32)[located]
        self.middle_ = _typical_site(rows.take(located), y[located])
        self.centres_ = {
            name: _medoids(xy, column, rows.features[name].levels)
            for name, column in zip(rows.places, codes.T, strict=True)
        }
        coded = np.flatnonzero((codes > 0).all(axis=1))
        coded = coded[sample(len(coded), MOST_SITES if rows.places else 0)]
        self.sites_, self.places_ = xy[coded].astype(np.float32), codes[coded]
        return self.transform(rows)

    def transform(self, rows: Dataset) -> Dataset:
        assert rows.xy is not None
        xy, placed = rows.xy.copy(), rows.located
        made = {STAND_IN: number(~placed, LOCATION)}
        for name, centres in reversed(self.centres_.items()):
            if not placed.all():
                xy[~placed] = centres[rows.features[name].values[~placed]]
                placed = ~np.isnan(xy[:, 0])
        for j, name in enumerate(self.centres_ if len(self.sites_) else ()):
            place = rows.features[name]
            if (lacking := placed & (place.values == 0)).any():
                codes = place.values.copy()
                codes[lacking] = self.places_[self._tree.query(xy[lacking])[1], j]
                made[name] = replace(place, values=codes)
        xy[~placed] = self.middle_
        return replace(rows, xy=xy).with_features(made)

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self.sites_)


def _typical_site(rows: Dataset, y: Array) -> Array:
    """Where prices are at their usual level, both as they are and for the homes' size and age."""
    from scipy.spatial import KDTree

    some = sample(len(rows), 5000)
    rows, y = rows.take(some), y[some]
    assert rows.xy is not None
    traits = np.nan_to_num(Standardizer().fit(rows).scores(rows))
    design = np.column_stack([np.ones(len(y)), traits])
    levels = np.column_stack([y, y - design @ np.linalg.lstsq(design, y)[0]])
    nearest = KDTree(rows.xy).query(rows.xy, min(30, len(y)))[1]
    gaps = np.abs(np.median(levels[nearest], axis=1) - np.median(levels, axis=0)).sum(axis=1)
    return rows.xy[np.argmin(gaps[nearest[:, :10]].mean(axis=1))]


def _medoids(xy: Array, codes: Array, levels: int) -> Array:
    """The sale nearest to the mean of each level's sales. NaN for blanks and for empty levels."""
    count = np.maximum(np.bincount(codes, minlength=levels), 1)
    means = np.column_stack([np.bincount(codes, axis, levels) / count for axis in xy.T])
    order = np.lexsort((np.hypot(*(xy - means[codes]).T), codes))
    present, first = np.unique(codes[order], return_index=True)
    centres = np.full((levels, 2), np.nan)
    centres[present] = xy[order[first]]
    centres[0] = np.nan
    return centres
