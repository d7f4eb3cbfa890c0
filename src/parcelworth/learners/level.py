"""The value of a parcel that has no history, from its description and its neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from parcelworth.features.history import ORDER, last
from parcelworth.features.rows import (
    Array,
    Reasons,
    Rows,
    Step,
    add_reasons,
    is_given,
    learned,
    sample,
)
from parcelworth.features.scores import Scores
from parcelworth.learners.learner import Learner
from parcelworth.learners.places import PlaceEffects
from parcelworth.learners.trees import Trees
from parcelworth.learners.trend import Trend

TREND_ROWS = 15_000
PLACE_ROWS = 150_000
TREES = {"learning_rate": 0.15, "num_leaves": 15, "feature_fraction": 0.5, "max_bin": 63}
SIBLINGS = 8
SIBLING_REACH = 3.0  # in parcel numbers
SIBLING_PRIOR = 0.3


@dataclass
class Level:
    """Log value last year, from a trend, place effects and trees, fitted on last year's roll."""

    part: str
    steps_: list[Step] = learned()

    def fit(self, rows: Rows) -> "Level":
        value = rows.features[last(self.part)].values
        known = np.flatnonzero(value > 0)
        known = known[sample(len(known), PLACE_ROWS)]
        rows, logs = _description(rows).take(known), np.log(value[known], dtype=np.float64)
        few = sample(len(rows), TREND_ROWS)
        scores, trend, places = Scores(), Trend("trend"), PlaceEffects("places", "trend")
        trend.fit(scores.fit_transform(rows.take(few), logs[few]), logs[few])
        rows = places.fit_transform(trend.transform(scores.transform(rows)), logs)
        trees = Trees("level", "places", TREES, rounds=80, patience=None, huber=2)
        trees.fit_transform(rows.take(few), logs[few])
        self.steps_ = [scores, trend, places, trees]
        return self

    def predict(self, rows: Rows) -> Array:
        return self._transform(rows).estimates["level"]

    def reasons(self, rows: Rows, exact: bool) -> Reasons:
        rows, total = self._transform(rows), Reasons()
        for learner in (step for step in self.steps_ if isinstance(step, Learner)):
            add_reasons(total, learner.reasons(rows, exact))
        return total

    def _transform(self, rows: Rows) -> Rows:
        rows = _description(rows)
        for step in self.steps_:
            rows = step.transform(rows)
        return rows


def _description(rows: Rows) -> Rows:
    return replace(rows.without(k for k in rows.features if not is_given(k)), time=None)


@dataclass
class Siblings:
    """New parcels come in runs of numbers, such as the flats of one building, and are alike."""

    order: Array  # sorted
    parcels: Array
    surprise: Array  # each one's log value, less its level

    @classmethod
    def of(cls, rows: Rows, surprise: Array) -> "Siblings":
        order = rows.features[ORDER].values
        ranked = np.argsort(order, kind="stable")
        return cls(order[ranked], rows.parcel[ranked], surprise[ranked])

    def __call__(self, rows: Rows) -> Array:
        order = np.nan_to_num(rows.features[ORDER].values, nan=-1e9)
        near = np.searchsorted(self.order, order)[:, None] + np.arange(-SIBLINGS, SIBLINGS + 1)
        exists = (near >= 0) & (near < len(self.order))
        near = near.clip(0, len(self.order) - 1)
        weight = np.exp(-np.abs(self.order[near] - order[:, None]) / SIBLING_REACH)
        weight *= exists & (self.parcels[near] != rows.parcel[:, None])
        return (weight * self.surprise[near]).sum(axis=1) / (weight.sum(axis=1) + SIBLING_PRIOR)
