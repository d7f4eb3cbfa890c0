"""The simplest estimators: one figure for everything, and tables of means."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, Reasons, learned, sample
from parcelworth.estimators.base import Estimator
from parcelworth.features.naming import find_all
from parcelworth.features.statistics import known

FEW_VALUES = 30  # a number with more is cut into tenths


@dataclass
class Constant(Estimator):
    statistic: Literal["mean", "median"] = "mean"
    value_: float = learned()

    def fit(self, rows: Dataset, residual: Array) -> Array:
        self.value_ = float(np.mean(residual) if self.statistic == "mean" else np.median(residual))
        return self.predict(rows)

    def predict(self, rows: Dataset) -> Array:
        return np.full(len(rows), self.value_)

    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        return {}


@dataclass(frozen=True)
class Strata:
    """One column's part in a table: its levels, its few values, or its tenths."""

    name: str
    edges: Array | None
    count: int

    @classmethod
    def of(cls, rows: Dataset, name: str) -> "Strata":
        feature = rows.features[name]
        if feature.levels:
            return cls(name, None, feature.levels)
        figures = known(feature.values[sample(len(rows), 20_000)])
        if len(values := np.unique(figures)) > FEW_VALUES:
            edges = np.unique(np.quantile(figures, np.arange(1, 10) / 10))
        else:
            edges = (values[1:] + values[:-1]) / 2
        return cls(name, edges, len(edges) + 2)

    def __call__(self, rows: Dataset) -> Array:
        values = rows.features[self.name].values
        if self.edges is None:
            return values.astype(np.int64)
        return np.where(np.isnan(values), 0, 1 + np.searchsorted(self.edges, values))


@dataclass
class Lookup(Estimator):
    """The mean of the rows that match in all these columns, or failing that, in the first few."""

    columns: list[str] = field(default_factory=list)
    classes_: list[Strata] = learned()
    overall_: float = learned()
    tables_: list[tuple[Array, Array]] = learned()  # the cells that have rows, and their means

    def fit(self, rows: Dataset, residual: Array) -> Array:
        self.learn(rows, residual)
        return self.predict(rows)

    def learn(self, rows: Dataset, residual: Array) -> None:
        self.classes_ = [Strata.of(rows, name) for name in find_all(rows, self.columns)]
        self.overall_, self.tables_ = float(residual.mean()), []
        for cell in self._cells(rows):
            cells, position = np.unique(cell, return_inverse=True)
            self.tables_.append((cells, np.bincount(position, residual) / np.bincount(position)))

    def predict(self, rows: Dataset) -> Array:
        return self._means(rows)[-1]

    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        names = [classes.name for classes in self.classes_]
        return rows.credit(names, np.diff(self._means(rows), axis=0).T)

    def _cells(self, rows: Dataset) -> list[Array]:
        cells = [np.zeros(len(rows), np.int64)]
        for classes in self.classes_:
            cells.append(cells[-1] * classes.count + classes(rows))
        return cells[1:]

    def _means(self, rows: Dataset) -> list[Array]:
        """Each row's figure with no column, with the first, with the first two, and so on."""
        found = [np.full(len(rows), self.overall_)]
        for cell, (cells, means) in zip(self._cells(rows), self.tables_, strict=True):
            at = np.searchsorted(cells, cell).clip(max=len(cells) - 1)
            found.append(np.where(cells[at] == cell, means[at], found[-1]))
        return found
