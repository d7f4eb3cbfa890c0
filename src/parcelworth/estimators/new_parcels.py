"""Parcels whose last value says nothing: blank, zero, or a placeholder such as 100."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset
from parcelworth.estimators.trees import BoostedTrees
from parcelworth.features.history import TOTAL, last

NOMINAL = 0.01  # of the median value
TREES = {"learning_rate": 0.5, "num_leaves": 6, "min_data_in_leaf": 5, "min_data_in_bin": 1}


@dataclass(frozen=True)
class NewParcels:
    """Some of them come onto the roll at a real value. Others, exempt or common land, never do."""

    placeholder: float  # last values up to this one count as none
    arrivals: BoostedTrees | None  # the chance of a real value, where both kinds were seen
    usually_arrive: bool

    @classmethod
    def fit(cls, rows: Dataset, value: Array) -> "NewParcels":
        before = np.nan_to_num(rows.features[last(TOTAL)].values)
        nominal = NOMINAL * float(np.median(value[value > 0])) if (value > 0).any() else 0.0
        arrived = (value > nominal) & (value > 10 * before)
        # The placeholder is the figure below which most parcels jumped.
        small = (before > 0) & (before < nominal)
        figures, which = np.unique(before[small], return_inverse=True)
        lead = np.cumsum(np.bincount(which, 2 * arrived[small] - 1))
        placeholder = float(figures[lead.argmax()]) if lead.max(initial=0) > 0 else 0.0

        blank = before <= placeholder
        real = value[blank] > before[blank] * 2
        arrivals = None
        if min(real.sum(), (~real).sum()) >= 5:
            arrivals = BoostedTrees("arrivals", params=TREES, rounds=12, patience=None)
            # Were improvements to decide it, one could move a parcel from one kind to the other.
            plain = rows.without(name for name, f in rows.features.items() if f.direction)
            arrivals.fit(plain.take(blank), real.astype(float))
        return cls(placeholder, arrivals, bool(real.sum() >= (~real).sum()))

    def __call__(self, rows: Dataset) -> Array:
        """Which parcels need a value from their description."""
        before = rows.features[last(TOTAL)].values
        new = ~(before > self.placeholder)
        if self.arrivals and new.any():
            new[new] = self.arrivals.predict(rows.take(new)) > 0.5
        elif not self.usually_arrive:
            new = np.isnan(before)
        return new
