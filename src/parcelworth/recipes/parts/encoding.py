"""Ordered scales and categories as numbers."""

from dataclasses import dataclass, field, replace

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, learned, number
from parcelworth.features.hierarchical_means import HierarchicalMeans
from parcelworth.features.naming import find_all, find_number
from parcelworth.features.statistics import Fitted, counts, known, or_else

UNKNOWN = -1.0


@dataclass
class Ranks(Fitted):
    """Merges the `rare` share at each end of a scale with its neighbour. Unknown is −1."""

    columns: list[str] = field(default_factory=lambda: ["quality", "grade", "condition"])
    rare: float = 0.001
    ends_: dict[str, Array] = learned()

    def fit(self, rows: Dataset) -> None:
        ranks = {
            k: known(rows.features[k].values) for k in find_all(rows, self.columns, rows.numbers)
        }
        self.ends_ = {
            name: np.quantile(values, [self.rare, 1 - self.rare], method="inverted_cdf")
            for name, values in ranks.items()
            if len(values)
        }

    def transform(self, rows: Dataset) -> Dataset:
        made = {}
        for name, (low, high) in self.ends_.items():
            feature = rows.features[name]
            merged = feature.values.clip(float(low), float(high))
            made[name] = replace(feature, values=or_else(merged, UNKNOWN))
        return rows.with_features(made)


@dataclass
class TargetEncoding:
    """Replaces each level by its mean of the target, or of the column `against`.

    A training row gets the mean of the other folds. `smoothing` imaginary rows pull each mean
    toward the overall one. Levels below the `rare` share are pooled, with those never seen.
    """

    columns: list[str] | None = None  # by default, every category
    against: str | None = None
    smoothing: float = 10.0
    rare: float = 0.001
    pooled_: dict[str, Array] = learned()  # for each code, the one that stands for it
    means_: dict[str, HierarchicalMeans] = learned()

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        against = find_number(rows, self.against)
        values = rows.features[against].values.astype(np.float64) if against else y
        self.pooled_ = {}
        for name in find_all(rows, self.columns, rows.categories):
            count = counts(rows, name)
            is_rare = count < max(self.rare * len(rows), 1)
            self.pooled_[name] = np.where(is_rare, len(count) - 1, np.arange(len(count)))
        self.means_ = {k: HierarchicalMeans([k], max(self.smoothing, 1e-6)) for k in self.pooled_}
        rows = self._pool(rows)
        return self._encoded(rows, [m.fit_effects(rows, values) for m in self.means_.values()])

    def transform(self, rows: Dataset) -> Dataset:
        rows = self._pool(rows)
        return self._encoded(rows, [means.effects(rows) for means in self.means_.values()])

    def _pool(self, rows: Dataset) -> Dataset:
        features = ((name, rows.features[name], codes) for name, codes in self.pooled_.items())
        return rows.with_features(
            {name: replace(old, values=codes[old.values]) for name, old, codes in features}
        )

    def _encoded(self, rows: Dataset, found: list[tuple[Array, Array]]) -> Dataset:
        made = {}
        for (name, means), (effects, _) in zip(self.means_.items(), found, strict=True):
            encoded = number(means.centre_ + effects[:, 0], *rows.features[name].sources)
            made[encoded_name(name)] = encoded
        return rows.without(self.means_).with_features(made)


def encoded_name(column: str) -> str:
    return f"({column} encoded)"


def is_encoded(name: str) -> bool:
    return name.startswith("(share of ") or name.endswith(" encoded)")
