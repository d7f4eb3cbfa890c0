"""What prose says about value, beyond what the other columns do: a ridge on TF-IDF vectors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, Reasons, learned, number
from parcelworth.estimators.base import Estimator, outlier_weights
from parcelworth.features.hierarchical_means import inner_folds

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FOLDS = 5
CONVINCING = 3.0  # standard errors of the out-of-fold gain


@dataclass(kw_only=True)
class TextEffects(Estimator):
    """It stays silent unless it does better on sales that it left out."""

    column: str
    penalty: float = 2.0
    coefficients_: Array = learned()
    centre_: float = learned()

    def fit(self, rows: Dataset, residual: Array) -> Array:
        terms, fold = rows.texts[self.column], inner_folds(rows, FOLDS)
        target = residual * np.sqrt(np.minimum(outlier_weights(residual, 8), 1))
        self.coefficients_, left_out = np.zeros(terms.shape[1]), np.zeros(len(rows))
        for k in range(FOLDS):
            coefficients = self._ridge(terms[fold != k], target[fold != k])
            left_out[fold == k] = terms[fold == k] @ coefficients
            self.coefficients_ += coefficients / FOLDS
        self.centre_ = float(left_out.sum() / max(rows.written(self.column).sum(), 1))
        left_out -= self.centre_ * rows.written(self.column)
        agreement = left_out * target
        convincing = agreement.sum() > CONVINCING * np.linalg.norm(agreement)
        trust = agreement.sum() / (left_out @ left_out) if convincing else 0.0
        self.coefficients_, self.centre_ = self.coefficients_ * trust, self.centre_ * trust
        return left_out * trust

    def predict(self, rows: Dataset) -> Array:
        return rows.texts[self.column] @ self.coefficients_ - self.centre_ * rows.written(
            self.column
        )

    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        return {self.column: self.predict(rows)}

    def transform(self, rows: Dataset) -> Dataset:
        return self.corrected(rows, self.predict(rows))

    def corrected(self, rows: Dataset, correction: Array) -> Dataset:
        made = {f"(words of {self.column})": number(correction, self.column)}
        return super().corrected(rows, correction).with_features(made)

    def _ridge(self, terms: "csr_array", target: Array) -> Array:
        from scipy.sparse.linalg import lsqr

        return lsqr(terms, target, damp=self.penalty**0.5, atol=1e-3, btol=1e-3)[0]
