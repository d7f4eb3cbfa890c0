"""A multilayer perceptron, for smooth interactions that trees reach only in steps."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, Reasons, learned, recent_sample
from parcelworth.estimators.base import Estimator, path_reasons
from parcelworth.estimators.perceptron import fit_perceptron


@dataclass
class NeuralNet(Estimator):
    widths: tuple[int, ...] = (128, 64)
    epochs: int = 16
    most_rows: int = 60_000
    seed: int = 0
    decay: float = 5000  # of the weights; it matters less as rows grow
    scored_: list[str] = learned()
    plain_: list[str] = learned()  # numbers that earlier steps made
    centre_: Array = learned()
    spread_: Array = learned()
    layers_: list[tuple[Array, Array]] = learned()

    def fit(self, rows: Dataset, residual: Array) -> None:
        some = recent_sample(rows, self.most_rows, self.seed)
        rows, residual = rows.steady.take(some), residual[some]
        self.scored_ = rows.scored
        unscored = (name for name in rows.numbers if name not in self.scored_)
        self.plain_ = [k for k in unscored if not np.isnan(rows.features[k].values).all()]
        raw = self._raw(rows)
        self.centre_, self.spread_ = np.nanmean(raw, axis=0), np.nanstd(raw, axis=0) + 1e-9
        scale = 1.4826 * np.median(np.abs(residual)) + 1e-9
        inputs = self._inputs(rows).astype(np.float32)
        target = (4 * np.arcsinh(residual / scale / 4)).astype(np.float32)
        directions = rows.directions(self.scored_ + self.plain_)
        *hidden, (weights, bias) = fit_perceptron(
            inputs, target, directions, self.widths, self.epochs, self.decay / len(rows), self.seed
        )
        self.layers_ = [*hidden, (weights * scale, bias * scale)]

    def predict(self, rows: Dataset) -> Array:
        return self._value(self._inputs(rows))

    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        parts = path_reasons(self._value, self._slope, self._inputs(rows), 0 * self.centre_, exact)
        return rows.credit(self.scored_ + self.plain_, parts)

    def _raw(self, rows: Dataset) -> Array:
        return np.hstack([rows.scores(self.scored_), rows.matrix(self.plain_, np.float64)])

    def _inputs(self, rows: Dataset) -> Array:
        return np.clip(np.nan_to_num((self._raw(rows) - self.centre_) / self.spread_), -5, 5)

    def _activations(self, inputs: Array) -> list[Array]:
        activations = [inputs]
        for weights, bias in self.layers_[:-1]:
            activations.append(np.maximum(activations[-1] @ weights + bias, 0))
        return activations

    def _value(self, inputs: Array) -> Array:
        weights, bias = self.layers_[-1]
        return (self._activations(inputs)[-1] @ weights + bias)[:, 0]

    def _slope(self, inputs: Array) -> Array:
        slope = self.layers_[-1][0].T
        hidden = zip(self.layers_[:-1], self._activations(inputs)[1:], strict=True)
        for (weights, _), active in reversed(list(hidden)):
            slope = (slope * (active > 0)) @ weights.T
        return slope
