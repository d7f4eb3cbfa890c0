"""Place effects: location value for properties that have codes but no coordinates."""

from dataclasses import dataclass

import numpy as np

from parcelworth.features.groups import NestedMeans
from parcelworth.features.rows import Array, Reasons, Rows, learned, number
from parcelworth.learners.basis import MOST_LEVELS
from parcelworth.learners.learner import Learner, outlier_weights


@dataclass
class PlaceEffects(Learner):
    """Shrunken effects of the places, and other categories, that are too many for the trend."""

    means_: NestedMeans = learned()

    def fit(self, rows: Rows, residual: Array) -> Array:
        return self._fit(rows, residual)[0].sum(axis=1)

    def predict(self, rows: Rows) -> Array:
        return self.means_.effects(rows)[0].sum(axis=1)

    def reasons(self, rows: Rows, exact: bool) -> Reasons:
        return rows.credit(self.means_.columns, self.means_.effects(rows)[0])

    def fit_transform(self, rows: Rows, y: Array) -> Rows:
        return self._described(rows, *self._fit(rows, y - rows.estimate(self.on)))

    def transform(self, rows: Rows) -> Rows:
        return self._described(rows, *self.means_.effects(rows))

    def _fit(self, rows: Rows, residual: Array) -> tuple[Array, Array]:
        many = [name for name in rows.categories if rows.features[name].levels > MOST_LEVELS]
        self.means_ = NestedMeans(sorted(many, key=lambda name: rows.features[name].levels))
        tamed = residual * np.sqrt(np.minimum(outlier_weights(residual, 8), 1))
        return self.means_.fit_effects(rows, tamed)

    def _described(self, rows: Rows, effects: Array, counts: Array) -> Rows:
        features, so_far = {}, effects.cumsum(axis=1)
        for j, name in enumerate(self.means_.columns):
            sources = rows.features[name].sources
            features[f"(effect of {name})"] = number(so_far[:, j], *sources)
            features[f"(sales in {name})"] = number(counts[:, j], *sources)
        return self.corrected(rows, effects.sum(axis=1)).with_features(features)
