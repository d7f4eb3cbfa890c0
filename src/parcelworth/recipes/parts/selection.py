"""Keeping only the features that boosted trees find a use for."""

from dataclasses import dataclass, replace

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, learned, sample
from parcelworth.estimators.trees import BoostedTrees

MOST_ROWS = 60_000
EXPLAINED_ROWS = 1000


@dataclass
class Selection:
    """Keeps the features that make up `share` of the mean absolute SHAP value, or of the gain."""

    share: float = 0.95
    dropped_: list[str] = learned()

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        some = sample(len(rows), MOST_ROWS)
        judge = BoostedTrees("judge", params={"feature_fraction": 0.7}, rounds=100, patience=None)
        judge.fit(rows.take(some), y[some])
        shown = rows.take(sample(len(rows), EXPLAINED_ROWS))
        # With each feature as its own source, the reasons come feature by feature.
        apart = {name: replace(old, sources=(name,)) for name, old in shown.features.items()}
        reasons = judge.reasons(shown.with_features(apart), exact=True)
        shap = np.array([np.abs(reasons[name]).mean() for name in judge.inputs])
        gain = judge.booster.feature_importance("gain")[: len(shap)]
        kept = _leading(shap, self.share) | _leading(gain, self.share)
        self.dropped_ = [name for name, keep in zip(judge.inputs, kept, strict=True) if not keep]
        return self.transform(rows)

    def transform(self, rows: Dataset) -> Dataset:
        return rows.without(self.dropped_)


def _leading(importance: Array, share: float) -> Array:
    """The fewest features that reach the share; all of them, if none matters."""
    order = np.argsort(-importance, kind="stable")
    before = np.empty(len(order))
    before[order] = np.cumsum(importance[order]) - importance[order]
    return before <= share * importance.sum()
