"""Boosted trees on the residuals of rolling a roll forward."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset
from parcelworth.estimators.roll_forward import WORK
from parcelworth.estimators.trees import BoostedTrees

MOST_ROWS = 120_000
UNUSUAL = 8  # how much likelier a new or rebuilt parcel is to be kept in a sample


@dataclass
class GrowthTrees(BoostedTrees):
    """They correct growth and never a level, so very dear parcels are not pulled toward the mean.

    With `by_value`, a parcel counts in proportion to its value, as it does in an error measured
    in money. Under a Poisson objective they aim at the mean in money, though they work in logs.
    """

    by_value: bool = False

    def fit(self, rows: Dataset, residual: Array) -> None:
        level = rows.estimate(self.on)
        weight = np.exp(self.by_value * (level.clip(max=np.quantile(level, 0.998)) - level.mean()))
        if len(rows) > MOST_ROWS:
            # Keep the parcels that matter most; the others that are drawn stand for the rest.
            need = weight * np.where(rows.features[WORK].values != 0, UNUSUAL, 1)
            chance = np.minimum(need * MOST_ROWS / need.sum(), 1)
            kept = np.random.default_rng(0).random(len(rows)) < chance
            rows, residual, weight = rows.take(kept), residual[kept], (weight / chance)[kept]
        if self.params.get("objective") == "poisson":
            residual = np.exp(np.minimum(residual, 2.0))
        self.grow(rows, residual, weight / weight.mean())
