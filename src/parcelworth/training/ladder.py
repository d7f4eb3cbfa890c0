"""Simple baselines, scored on the same folds as the model."""

from typing import Any

import numpy as np

from parcelworth.features.rows import Array, Rows
from parcelworth.schema import Schema
from parcelworth.training.metrics import errors


def cheap_rungs(
    schema: Schema, rows: Rows, price: Array, fold: Array, scored: Array, metric: str
) -> list[dict[str, Any]]:
    """Each rung's `name` and errors, simplest first."""
    value = np.empty(len(price))
    for k in np.unique(fold):
        value[fold == k] = np.median(price[fold != k])
    return [{"name": "median", **errors(value[scored], price[scored])}]
