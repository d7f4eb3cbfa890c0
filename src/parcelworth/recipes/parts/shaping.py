"""Taming the shape of a number: bins, logs and clipping."""

from dataclasses import dataclass, replace

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, learned, number
from parcelworth.features.naming import find_all, label
from parcelworth.features.standardizer import skew
from parcelworth.features.statistics import Fitted, known
from parcelworth.recipes.parts.encoding import is_encoded

FEW_VALUES = 10


@dataclass
class Bins(Fitted):
    """Replaces a number by its quantile bin, from 0. Where quantiles tie, bins are equally wide."""

    columns: list[str] | None = None
    count: int = 4
    edges_: dict[str, Array] = learned()

    def fit(self, rows: Dataset) -> None:
        self.edges_ = {}
        for name in find_all(rows, self.columns, rows.numbers):
            if len(values := known(rows.features[name].values)):
                edges = np.quantile(values, np.linspace(0, 1, self.count + 1))
                if (np.diff(edges) == 0).any():
                    edges = np.linspace(edges[0], edges[-1], self.count + 1)
                self.edges_[name] = edges[1:-1]

    def transform(self, rows: Dataset) -> Dataset:
        made = {}
        for name, edges in self.edges_.items():
            feature = rows.features[name]
            bins = np.searchsorted(edges, feature.values)
            made[name] = replace(
                feature, values=np.where(np.isnan(feature.values), np.nan, bins).astype(np.float32)
            )
        return rows.with_features(made)


def _amounts(rows: Dataset, columns: list[str] | None) -> dict[str, Array]:
    """The known figures of each measured amount: not flags, ranks, bins or encodings."""
    names = (name for name in find_all(rows, columns, rows.numbers) if not is_encoded(name))
    figures = ((name, known(rows.features[name].values)) for name in names)
    return {name: values for name, values in figures if len(np.unique(values)) > FEW_VALUES}


@dataclass
class Logs(Fitted):
    """Adds log1p of each amount that is never negative and has a skew above `skew`.

    Columns that are named get their log whatever their skew.
    """

    columns: list[str] | None = None
    skew: float = 2.0
    names_: list[str] = learned()

    def fit(self, rows: Dataset) -> None:
        if self.columns is not None:
            self.names_ = find_all(rows, self.columns, rows.numbers)
            return
        amounts = _amounts(rows, None).items()
        self.names_ = [k for k, values in amounts if values.min() >= 0 and skew(values) > self.skew]

    def transform(self, rows: Dataset) -> Dataset:
        made = {}
        for name in self.names_:
            feature = rows.features[name]
            logs = np.log1p(np.maximum(feature.values, 0))
            made[label(f"log {name}")] = number(logs, *feature.sources)
        return rows.with_features(made)


@dataclass
class Clip(Fitted):
    """Clips `tail` off each end of an amount with a skew above `skew`; more if it is `wild`."""

    columns: list[str] | None = None
    skew: float = 2.0
    tail: float = 0.001
    wild: float = 100.0
    wild_tail: float = 0.005
    ends_: dict[str, Array] = learned()

    def fit(self, rows: Dataset) -> None:
        self.ends_ = {}
        for name, values in _amounts(rows, self.columns).items():
            if (size := abs(skew(values))) > self.skew:
                tail = self.wild_tail if size > self.wild else self.tail
                self.ends_[name] = np.quantile(values, [tail, 1 - tail])

    def transform(self, rows: Dataset) -> Dataset:
        made = {}
        for name, (low, high) in self.ends_.items():
            feature = rows.features[name]
            made[name] = replace(feature, values=feature.values.clip(float(low), float(high)))
        return rows.with_features(made)
