"""Hierarchical target encoding: group means, shrunk toward the level above, made out of fold."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, learned

INNER_FOLDS = 10


def inner_folds(rows: Dataset, count: int = INNER_FOLDS) -> Array:
    """A fold for each row that keeps a parcel's sales together."""
    parcels, position = np.unique(rows.parcel, return_inverse=True)
    return (np.random.default_rng(1).permutation(len(parcels)) % count)[position]


@dataclass
class HierarchicalMeans:
    """Each column in turn explains what the ones before it left over.

    `prior` is the number of imaginary rows at zero that every group starts with. Without one, it
    is estimated for each column from the variance between its groups.
    """

    columns: list[str]
    prior: float | None = None
    centre_: float = learned()
    effects_: list[Array] = learned()
    counts_: list[Array] = learned()

    def fit(self, rows: Dataset, values: Array) -> None:
        self._fit(rows, values, np.full(len(rows), -1), 0)

    def fit_effects(self, rows: Dataset, values: Array) -> tuple[Array, Array]:
        """Out-of-fold effects, and the rows behind each: a column for each grouping."""
        return self._fit(rows, values, inner_folds(rows), INNER_FOLDS)

    def _fit(self, rows: Dataset, values: Array, fold: Array, folds: int) -> tuple[Array, Array]:
        known = ~np.isnan(values)
        self.centre_ = float(values[known].mean()) if known.any() else 0.0
        # One row of `left` for each fold left out, and a last one that leaves nothing out.
        used = known & (fold != np.arange(folds + 1)[:, None])
        left = np.where(used, (values - self.centre_).astype(np.float32), 0)
        effects, counts = np.zeros((2, len(self.columns), len(rows)))
        self.effects_, self.counts_ = [], []
        for j, name in enumerate(self.columns):
            codes, levels = rows.features[name].values.astype(np.intp), rows.features[name].levels
            count = np.array([np.bincount(codes, mask, levels) for mask in used])
            total = np.array([np.bincount(codes, part, levels) for part in left])
            prior = self.prior or _prior(count[-1], total[-1], float(left[-1] @ left[-1]))
            effect = (total / (count + prior)).astype(np.float32)
            effect[:, -1] = 0  # an unknown level is typical
            effects[j], counts[j] = effect[fold, codes], count[fold, codes]
            left -= effect[:, codes] * used
            self.effects_.append(effect[-1])
            self.counts_.append(count[-1].astype(np.float32))
        return effects.T, counts.T

    def effects(self, rows: Dataset) -> tuple[Array, Array]:
        effects, counts = np.zeros((2, len(self.columns), len(rows)))
        for j, name in enumerate(self.columns):
            codes = rows.features[name].values
            effects[j], counts[j] = self.effects_[j][codes], self.counts_[j][codes]
        return effects.T, counts.T


def _prior(count: Array, total: Array, squares: float) -> float:
    """Variance within groups over variance between them, by one-way analysis of variance."""
    rows, groups = count.sum(), np.count_nonzero(count)
    if rows <= groups + 5 or groups < 2:
        return 1e6
    explained = (total**2 / np.maximum(count, 1)).sum()
    within = max(squares - explained, 1e-12) / (rows - groups)
    between = (explained - groups * within) / (rows - (count**2).sum() / rows)
    return float(max(within / between, 0.2)) if between > 0 else 1e6
