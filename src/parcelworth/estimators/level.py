"""The value of a parcel that has no history, from its description and its neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from parcelworth.dataset.dataset import (
    ORDER,
    Array,
    Dataset,
    Reasons,
    Step,
    add_reasons,
    is_given,
    learned,
    sample,
)
from parcelworth.estimators.base import Estimator
from parcelworth.estimators.hedonic import HedonicModel
from parcelworth.estimators.place_effects import PlaceEffects
from parcelworth.estimators.trees import BoostedTrees
from parcelworth.features.history import last
from parcelworth.features.standardizer import Standardizer

TREND_ROWS = 15_000
PLACE_ROWS = 150_000
TREES = {"learning_rate": 0.15, "num_leaves": 15, "feature_fraction": 0.5, "max_bin": 63}


@dataclass
class LevelModel:
    """Log value last year, from a trend, place effects and trees, fitted on last year's roll."""

    part: str
    steps_: list[Step] = learned()

    def fit(self, rows: Dataset) -> "LevelModel":
        value = rows.features[last(self.part)].values
        known = np.flatnonzero(value > 0)
        known = known[sample(len(known), PLACE_ROWS)]
        rows, logs = _description(rows).take(known), np.log(value[known], dtype=np.float64)
        few = sample(len(rows), TREND_ROWS)
        scores, trend, places = (
            Standardizer(),
            HedonicModel("trend"),
            PlaceEffects("places", "trend"),
        )
        trend.fit(scores.fit_transform(rows.take(few), logs[few]), logs[few])
        rows = places.fit_transform(trend.transform(scores.transform(rows)), logs)
        trees = BoostedTrees("level", "places", TREES, rounds=80, patience=None, huber=2)
        trees.fit_transform(rows.take(few), logs[few])
        self.steps_ = [scores, trend, places, trees]
        return self

    def predict(self, rows: Dataset) -> Array:
        return self._transform(rows).estimates["level"]

    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        rows, total = self._transform(rows), Reasons()
        for estimator in (step for step in self.steps_ if isinstance(step, Estimator)):
            add_reasons(total, estimator.reasons(rows, exact))
        return total

    def _transform(self, rows: Dataset) -> Dataset:
        rows = _description(rows)
        for step in self.steps_:
            rows = step.transform(rows)
        return rows


def _description(rows: Dataset) -> Dataset:
    return replace(rows.without(k for k in rows.features if not is_given(k)), time=None)


@dataclass
class Siblings:
    """New parcels come in runs of numbers, such as the flats of one building, and are alike."""

    order: Array  # sorted
    parcels: Array
    residuals: Array  # each one's log value, less its level
    count: int = 8  # on each side
    reach: float = 3.0  # in parcel numbers
    prior: float = 0.3

    @classmethod
    def of(cls, rows: Dataset, residuals: Array) -> "Siblings":
        order = rows.features[ORDER].values
        ranked = np.argsort(order, kind="stable")
        return cls(order[ranked], rows.parcel[ranked], residuals[ranked])

    def __call__(self, rows: Dataset) -> Array:
        order = np.nan_to_num(rows.features[ORDER].values, nan=-1e9)
        near = np.searchsorted(self.order, order)[:, None] + np.arange(-self.count, self.count + 1)
        exists = (near >= 0) & (near < len(self.order))
        near = near.clip(0, len(self.order) - 1)
        weight = np.exp(-np.abs(self.order[near] - order[:, None]) / self.reach)
        weight *= exists & (self.parcels[near] != rows.parcel[:, None])
        return (weight * self.residuals[near]).sum(axis=1) / (weight.sum(axis=1) + self.prior)
