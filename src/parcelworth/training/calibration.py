"""Intervals and confidence: conformal, and scaled by each property's predicted error."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from parcelworth.features.groups import inner_folds
from parcelworth.features.rows import Array, Rows
from parcelworth.learners.trees import Trees
from parcelworth.training.workers import Workers

COVERAGE = 0.9
CLOSE = 0.1  # `confidence` is the chance of a value within this share of the price
NORMAL_REACH = 1.645  # half the width of a 90% interval, in standard deviations
GRID = np.linspace(0, 1, 201)
PARTS = 3
STEADY_ROWS = 30_000  # with this many, one part's trees are as good as the average of all
ROWS_A_TIER = 600


class Spread(NamedTuple):
    """`low` and `high` are added to the log value."""

    low: Array
    high: Array
    confidence: Array
    fsd: Array


@dataclass(frozen=True)
class Shapes:
    """The distribution of error over predicted error, for easy properties up to hard ones."""

    centres: Array  # log predicted error of each tier
    quantiles: Array
    low: Array
    high: Array
    deviation: Array

    @classmethod
    def fit(cls, miss: Array, size: Array) -> "Shapes":
        count = int(np.clip(len(miss) // ROWS_A_TIER, 1, 6)) if np.ptp(size) > 0 else 1
        tiers = np.array_split(np.argsort(size, kind="stable"), count)
        ratios = [np.sort(miss[tier] / size[tier]) for tier in tiers]
        low, high = np.array([_conformal(ratio) for ratio in ratios]).T
        quantiles = np.array([np.quantile(ratio, GRID) for ratio in ratios])
        deviation = np.sqrt(np.mean(quantiles[:, 1:-1] ** 2, axis=1))
        centres = np.array([np.log(size[tier]).mean() for tier in tiers])
        return cls(centres, quantiles, low, high, deviation)

    def spread(self, size: Array, variance: Array | float) -> Spread:
        """`variance` is doubt that validation could not see, such as a forecast's."""
        tier = np.interp(np.log(size), self.centres, np.arange(len(self.centres)))
        share = np.maximum(1 - np.abs(tier[:, None] - np.arange(len(self.centres))), 0)
        low, high = share @ self.low, share @ self.high
        size = np.sqrt(size**2 + variance * (2 * NORMAL_REACH / (high - low)) ** 2)
        above, below = -np.log(1 - CLOSE) / size, -np.log(1 + CLOSE) / size
        chance = [np.interp(above, q, GRID) - np.interp(below, q, GRID) for q in self.quantiles]
        confidence = (share.T * chance).sum(axis=0)
        return Spread(low * size, high * size, confidence, share @ self.deviation * size)


def _conformal(ratios: Array) -> tuple[float, float]:
    """Order statistics that cover a new row with at least the promised chance."""
    count = len(ratios)
    if count < 200:  # too few to tell the two tails apart
        reach = np.sort(np.abs(ratios))[min(int(np.ceil((count + 1) * COVERAGE)), count) - 1]
        return -reach - 1e-9, reach + 1e-9
    tail = int((count + 1) * (1 - COVERAGE) / 2)
    return min(ratios[tail - 1], -1e-9), max(ratios[-tail], 1e-9)


@dataclass(frozen=True)
class Calibration:
    sizers: list[Trees]  # each predicts the log size of an error, relative to `usual`
    usual: float
    shapes: Shapes
    drift: float = 0.0  # variance that each year past the last sale adds, besides the index's

    @classmethod
    def fit(cls, rows: Rows, miss: Array, workers: Workers) -> tuple["Calibration", Spread]:
        """Also the spread of each row, from a calibration that did not see it."""
        part = inner_folds(rows, PARTS)
        usual = float(np.abs(miss).mean()) + 1e-9
        relative = np.clip(np.abs(miss) / usual, 0.02, 40)
        sizers = workers.run("Calibrating", _fit_sizer, (rows, relative, part), list(range(PARTS)))
        size = np.empty(len(rows))
        for k, sizer in enumerate(sizers):
            size[part == k] = usual * np.exp(sizer.predict(rows.take(part == k)))
        unseen = np.empty((len(Spread._fields), len(rows)))
        for k in range(PARTS):
            others = Shapes.fit(miss[part != k], size[part != k])
            unseen[:, part == k] = others.spread(size[part == k], 0.0)
        sizers = sizers[: 1 if len(rows) > STEADY_ROWS else None]
        return cls(sizers, usual, Shapes.fit(miss, size)), Spread(*unseen)

    def size(self, rows: Rows) -> Array:
        return self.usual * np.exp(np.mean([sizer.predict(rows) for sizer in self.sizers], axis=0))

    def spread(self, rows: Rows, variance: Array, years_ahead: Array) -> Spread:
        return self.shapes.spread(self.size(rows), variance + self.drift * years_ahead)

    def with_drift(self, rows: Rows, miss: Array, variance: Array, ahead: Array) -> "Calibration":
        """Widen forecasts until they cover the later sales, if they plainly fall short.

        A few hard weeks say little about a year, so the shorter the test, the less it may add.
        """
        size = self.size(rows)
        enough = COVERAGE - np.sqrt(COVERAGE * (1 - COVERAGE) / len(miss))
        for drift in np.geomspace(0.005, 0.04 + 0.25 * ahead.mean(), 30) ** 2:
            spread = self.shapes.spread(size, variance + drift * ahead)
            if np.mean((spread.low <= miss) & (miss <= spread.high)) >= enough:
                break
        return replace(self, drift=float(drift))


def _fit_sizer(data: tuple[Rows, Array, Array], left_out: int) -> Trees:
    rows, relative, part = data
    used = part != left_out
    params = {
        "objective": "gamma",
        "learning_rate": 0.08,
        "num_leaves": int(np.clip(len(rows) / 1000, 4, 16)),
        "min_data_in_leaf": int(np.clip(len(rows) / 25, 30, 80)),
        "feature_fraction": 0.4,
        "max_bin": 31,
        "max_cat_threshold": 8,
        "cat_smooth": 100,
        "extra_trees": True,
    }
    sizer = Trees("error size", params=params, rounds=150, patience=15)
    sizer.fit(rows.take(used), relative[used])
    return sizer
