"""Statistics that pass over blanks, and the base of the steps that learn only those."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from parcelworth.dataset.dataset import Array, Dataset


class Fitted:
    """A step that treats training rows and new rows alike, once it has learned."""

    def fit(self, rows: Dataset) -> None:
        raise NotImplementedError

    def transform(self, rows: Dataset) -> Dataset:
        raise NotImplementedError

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        self.fit(rows)
        return self.transform(rows)


def known(values: Array) -> Array:
    return values[~np.isnan(values)].astype(np.float64)


def median(values: Array) -> float:
    """Of the figures that are there; zero if there are none."""
    return float(np.median(there)) if len(there := known(values)) else 0.0


def counts(rows: Dataset, name: str) -> Array:
    """How many rows have each code of a category."""
    return np.bincount(rows.features[name].values, minlength=rows.features[name].levels)


def quantiles_by(rows: Dataset, group: str, columns: Sequence[Array], share: float) -> Array:
    """A row for each column, with its quantile in each group. A blank group has none."""
    found = np.full((len(columns), rows.features[group].levels), np.nan)
    figures = [pl.Series(f"c{j}", values, nan_to_null=True) for j, values in enumerate(columns)]
    table = pl.DataFrame([pl.Series("code", rows.features[group].values), *figures])
    table = table.group_by("code").agg(pl.all().quantile(share, "linear"))
    for row, figure in zip(found, figures, strict=True):
        row[table["code"].to_numpy()] = table[figure.name].to_numpy()
    found[:, 0] = np.nan
    return found


def or_else(values: Array, fallback: Array | float) -> Array:
    return np.where(np.isnan(values), fallback, values).astype(values.dtype)
