"""Feature attribution: a typical property's value, plus an amount for each column."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from parcelworth.dataset.dataset import SHARED, Array, Dataset
from parcelworth.estimators.base import apportion
from parcelworth.training.ensemble import Ensemble


@dataclass(frozen=True)
class Attribution:
    """For each row, `base` plus its row of `amounts` is its `value`."""

    columns: list[str]  # the user's columns and yearly series, "location" and "market time"
    value: Array
    base: Array
    amounts: Array  # (rows, columns)
    effects: Array  # the same in log value, where they do not depend on the property's size

    def importance(self) -> dict[str, float]:
        """How far each column moves log value, most first."""
        spread = self.effects.std(axis=0)
        return {self.columns[j]: float(spread[j]) for j in np.argsort(-spread, kind="stable")}


def attribute(ensemble: Ensemble, rows: Dataset, exact: bool) -> Attribution:
    """With `exact`, trees give TreeSHAP values; without, a far quicker path attribution."""
    estimate, reasons = ensemble.reasons(rows, exact)
    shared = reasons.pop(SHARED, np.zeros(len(rows)))
    columns, scale = sorted(reasons), ensemble.scale
    parts = np.array([reasons[name] for name in columns]).reshape(len(columns), len(rows)).T
    parts = apportion(parts, shared)
    total = parts.sum(axis=1)
    value, base = scale.back(estimate), scale.back(estimate - total)
    # The logarithmic mean of base and value turns log effects into money, keeping sum and signs.
    rate = np.divide(value - base, total, out=scale.slope(value), where=np.abs(total) > 1e-9)
    effects = parts if scale.logged else parts / np.maximum((value + base) / 2, 1e-9)[:, None]
    return Attribution(columns, value, base, parts * rate[:, None], effects)


def top_reasons(ensemble: Ensemble, rows: Dataset, count: int) -> pl.DataFrame:
    """Each row's largest reasons, as the columns reason_1, amount_1 and so on."""
    found, top = attribute(ensemble, rows, exact=False), dict[str, pl.Series]()
    ranked = np.argsort(-np.abs(found.amounts), axis=1, kind="stable")[:, :count]
    for rank, column in enumerate(ranked.T, 1):
        amounts = found.amounts[np.arange(len(rows)), column]
        top[f"reason_{rank}"] = pl.Series(found.columns, dtype=pl.String).gather(column)
        top[f"amount_{rank}"] = pl.Series(ensemble.scale.rounded(amounts))
    return pl.DataFrame(top)
