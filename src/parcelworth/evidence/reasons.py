"""Reasons: a typical property's value, plus an amount of money for each of the user's columns."""

from dataclasses import dataclass

import numpy as np

from parcelworth.features.rows import SHARED, Array, Rows
from parcelworth.learners.learner import share_out
from parcelworth.training.ensemble import Ensemble


@dataclass(frozen=True)
class Breakdown:
    """For each row, `base` plus its row of `amounts` is its `value`."""

    columns: list[str]  # the user's columns and yearly series, "location" and "market time"
    value: Array
    base: Array
    amounts: Array
    effects: Array  # the same in log value, where they do not depend on the property's size

    def importance(self) -> dict[str, float]:
        """How far each column moves log value, most first."""
        spread = self.effects.std(axis=0)
        return {self.columns[j]: float(spread[j]) for j in np.argsort(-spread, kind="stable")}


def break_down(ensemble: Ensemble, rows: Rows, fold: Array, exact: bool) -> Breakdown:
    """With `exact`, trees give TreeSHAP values; without, a far quicker path attribution."""
    estimate, reasons = ensemble.reasons(rows, fold, exact)
    shared = reasons.pop(SHARED, np.zeros(len(rows)))
    columns, scale = sorted(reasons), ensemble.scale
    parts = np.array([reasons[name] for name in columns]).reshape(len(columns), len(rows)).T
    parts = share_out(parts, shared)
    total = parts.sum(axis=1)
    value, base = scale.back(estimate), scale.back(estimate - total)
    # The logarithmic mean of base and value turns log effects into money, keeping sum and signs.
    rate = np.divide(value - base, total, out=scale.slope(value), where=np.abs(total) > 1e-9)
    effects = parts if scale.logged else parts / np.maximum((value + base) / 2, 1e-9)[:, None]
    return Breakdown(columns, value, base, parts * rate[:, None], effects)
