"""A roll's last total against its parts: where one figure is a slip, the others overrule it."""

from dataclasses import dataclass, replace

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, learned, number
from parcelworth.features.history import log_change

RECONCILED = "(total reconciled)"
AGREEING = 0.95  # the share of parcels that shows that a roll's parts add up to its total


@dataclass
class Reconciliation:
    total: str
    parts: list[str]  # land and building, of the same year
    earlier: str | None  # the total of the year before
    slip: float = 2.0  # a total this many times more, or less, than its parts
    adds_up_: bool = learned()

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        gap = np.abs(log_change(rows.features[self.total].values, self._summed(rows)))
        self.adds_up_ = bool(np.sum(gap < 0.1) > AGREEING * np.sum(gap >= 0))
        return self.transform(rows)

    def transform(self, rows: Dataset) -> Dataset:
        if not self.adds_up_:
            return rows
        total, summed = rows.features[self.total], self._summed(rows)
        disagree = np.abs(log_change(total.values, summed)) > np.log(self.slip)
        before = rows.features[self.earlier].values if self.earlier else np.full(len(rows), np.nan)
        # The year before decides. Without it, two figures outvote one.
        vouched = np.abs(log_change(total.values, before)) < np.abs(log_change(summed, before))
        values = np.where(disagree & ~vouched, summed, total.values)
        made = {
            self.total: replace(total, values=values),
            RECONCILED: number(disagree, *total.sources),
        }
        return rows.with_features(made)

    def _summed(self, rows: Dataset) -> Array:
        return rows.matrix(self.parts).sum(axis=1)
