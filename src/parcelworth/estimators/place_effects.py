"""Random effects of places: location value for properties that have codes but no coordinates."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, Reasons, learned, number
from parcelworth.estimators.base import Estimator, outlier_weights
from parcelworth.estimators.hedonic_basis import MOST_LEVELS
from parcelworth.features.hierarchical_means import HierarchicalMeans


@dataclass
class PlaceEffects(Estimator):
    """Shrunken effects of places and categories that are too many for the hedonic model."""

    means_: HierarchicalMeans = learned()

    def fit(self, rows: Dataset, residual: Array) -> Array:
        return self._fit(rows, residual)[0].sum(axis=1)

    def predict(self, rows: Dataset) -> Array:
        return self.means_.effects(rows)[0].sum(axis=1)

    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        return rows.credit(self.means_.columns, self.means_.effects(rows)[0])

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        return self._described(rows, *self._fit(rows, y - rows.estimate(self.on)))

    def transform(self, rows: Dataset) -> Dataset:
        return self._described(rows, *self.means_.effects(rows))

    def _fit(self, rows: Dataset, residual: Array) -> tuple[Array, Array]:
        many = [name for name in rows.categories if rows.features[name].levels > MOST_LEVELS]
        self.means_ = HierarchicalMeans(sorted(many, key=lambda name: rows.features[name].levels))
        downweighted = residual * np.sqrt(np.minimum(outlier_weights(residual, 8), 1))
        return self.means_.fit_effects(rows, downweighted)

    def _described(self, rows: Dataset, effects: Array, counts: Array) -> Dataset:
        features, so_far = {}, effects.cumsum(axis=1)
        for j, name in enumerate(self.means_.columns):
            sources = rows.features[name].sources
            features[f"(effect of {name})"] = number(so_far[:, j], *sources)
            features[f"(sales in {name})"] = number(counts[:, j], *sources)
        return self.corrected(rows, effects.sum(axis=1)).with_features(features)
