"""Unknown means typical: blanks are filled from all else that is known about the property."""

from dataclasses import dataclass, replace

import numpy as np

from parcelworth.dataset.dataset import (
    Array,
    Dataset,
    Feature,
    learned,
    sample,
)
from parcelworth.features.blanks import Blanks, blank_in
from parcelworth.features.regression_imputation import filled, fit_equations
from parcelworth.features.standardizer import Standardizer

MOST_ROWS = 50_000
MOST_GROUPINGS = 6
PRIOR = 5.0
FIGURES = 200


@dataclass
class Imputer:
    """No estimator sees a blank. Where the sales show what one means, an indicator carries that.

    A number becomes the figure on record that is nearest its expected score, given the row's
    categories and its other numbers. A category becomes an unseen level, which has no effect.
    """

    sweeps: int = 20
    blanks_: Blanks = learned()
    standardizer_: Standardizer = learned()
    offsets_: dict[str, Array] = learned()  # for each category: (levels, numbers)
    equations_: Array = learned()
    figures_: list[Array] = learned()  # for each number, (2, figures): scores, and their values

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        some = rows.take(sample(len(rows), MOST_ROWS))
        self.blanks_ = Blanks.fit(some)
        self.standardizer_ = Standardizer().fit(some)
        if names := self.standardizer_.names_:
            scores = self.standardizer_.scores(some)
            self.figures_ = list(map(_figures, scores.T, some.matrix(names).T))
            self.offsets_ = {}
            for name in _groupings(some):
                feature = some.features[name]
                self.offsets_[name] = _level_means(feature, scores)
                scores = scores - self.offsets_[name][feature.values]
            self.equations_ = fit_equations(scores, rows.directions(names))
        return self.transform(rows)

    def transform(self, rows: Dataset) -> Dataset:
        made = self.blanks_.indicators(rows)
        for name in rows.categories:
            if (blank := blank_in(feature := rows.features[name])).any():
                made[name] = replace(
                    feature, values=np.where(blank, feature.levels - 1, feature.values)
                )
        return rows.with_features(made | self._numbers(rows))

    def _numbers(self, rows: Dataset) -> dict[str, Feature]:
        names = self.standardizer_.names_
        blank = np.isnan(rows.matrix(names))
        if not len(holed := np.flatnonzero(blank.any(axis=1))):
            return {}
        some = rows.take(holed)
        offset = sum(means[some.features[name].values] for name, means in self.offsets_.items())
        scores = self.standardizer_.scores(some) - offset
        scores = filled(scores, self.equations_, self.sweeps) + offset
        made = {}
        for j in np.flatnonzero(blank.any(axis=0)):
            known, figures = self.figures_[j]
            nearest = np.searchsorted((known[1:] + known[:-1]) / 2, scores[blank[holed, j], j])
            values = rows.features[names[j]].values.copy()
            values[blank[:, j]] = figures[nearest]
            made[names[j]] = replace(rows.features[names[j]], values=values)
        return made


def _groupings(rows: Dataset) -> list[str]:
    """The categories that help to fill numbers: the coarsest few, and a place."""
    plain = [name for name in rows.categories if not rows.features[name].is_place]
    plain.sort(key=lambda name: rows.features[name].levels)
    return plain[:MOST_GROUPINGS] + list(filter(None, [rows.telling_place]))


def _level_means(category: Feature, scores: Array) -> Array:
    """Shrunken means. A blank level, like an unseen one, has none."""
    means = [
        np.bincount(category.values, np.nan_to_num(column), category.levels)
        / (np.bincount(category.values, ~np.isnan(column), category.levels) + PRIOR)
        for column in scores.T
    ]
    return np.array(means).T * (np.arange(category.levels) > 0)[:, None]


def _figures(scores: Array, values: Array) -> Array:
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    spaced = order[np.linspace(0, len(order) - 1, FIGURES).astype(int)]
    spaced = spaced[np.unique(scores[spaced], return_index=True)[1]]
    return np.array([scores[spaced], values[spaced]])
