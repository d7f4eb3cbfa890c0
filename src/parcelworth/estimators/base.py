"""What every estimator has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset, Reasons
from parcelworth.errors import InputError


@dataclass
class Estimator(ABC):
    """A step that adds an estimate under `name`: the estimate named `on`, plus a correction."""

    name: str
    on: str | None = None

    @abstractmethod
    def fit(self, rows: Dataset, residual: Array) -> Array | None:
        """Learn the correction. Return it for these rows if later estimators may build on it."""

    @abstractmethod
    def predict(self, rows: Dataset) -> Array:
        """The correction for new rows."""

    @abstractmethod
    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        """Each column's part in the correction, against a typical property's."""

    @property
    def feeds_others(self) -> bool:
        """Whether later steps may read features that this one adds."""
        return type(self).transform is not Estimator.transform

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        correction = self.fit(rows, y - rows.estimate(self.on))
        return rows if correction is None else self.corrected(rows, correction)

    def transform(self, rows: Dataset) -> Dataset:
        return self.corrected(rows, self.predict(rows))

    def corrected(self, rows: Dataset, correction: Array) -> Dataset:
        return rows.with_estimate(self.name, rows.estimate(self.on) + correction)


@contextmanager
def rejected_settings(estimator: Estimator, library_error: type[Exception]) -> Iterator[None]:
    """A boosting library refuses to fit when it cannot use its settings on these rows."""
    try:
        yield
    except library_error as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"The learner '{estimator.name}' cannot be fitted: {cause}") from error


def path_reasons(
    value: Callable[[Array], Array],
    slope: Callable[[Array], Array],
    points: Array,
    typical: Array,
    exact: bool,
) -> Array:
    """Each input's share of a smooth function's rise from `typical`: Aumann-Shapley values.

    The slope is integrated along the straight path by quadrature. The little that this misses is
    shared out, so that the parts add up.
    """
    nodes, weights = np.polynomial.legendre.leggauss(12 if exact else 2)
    way = points - typical
    parts = way * sum(
        weight / 2 * slope(typical + way * (node + 1) / 2)
        for node, weight in zip(nodes, weights, strict=True)
    )
    return apportion(parts, value(points) - value(typical[None]) - parts.sum(axis=1))


def apportion(parts: Array, amount: Array) -> Array:
    """Add each row's `amount` to its parts, in proportion to their size."""
    size = np.abs(parts) + 1e-300
    return parts + size / size.sum(axis=1, keepdims=True) * amount[:, None]


def outlier_weights(residual: Array, freedom: float = 4.0) -> Array:
    """How much to trust each row under Student-t errors; a typical row gets about 1."""
    scale = 1.4826 * np.median(np.abs(residual)) + 1e-9
    return (freedom + 1) / (freedom + (residual / scale) ** 2)


def adam(slope: Callable[[Array], Array], start: Array, steps: int, rate: float) -> Array:
    """Minimise by Adam, slowing toward the end, where `slope` may be a noisy gradient."""
    point, mean, square = start.copy(), np.zeros_like(start), np.zeros_like(start)
    for step in range(1, steps + 1):
        gradient = slope(point)
        mean += 0.2 * (gradient - mean)
        square += 0.05 * (gradient**2 - square)
        direction = mean / (1 - 0.8**step) / (np.sqrt(square / (1 - 0.95**step)) + 1e-8)
        point -= rate * min(1.0, 2.1 - 2 * step / steps) * direction
    return point
