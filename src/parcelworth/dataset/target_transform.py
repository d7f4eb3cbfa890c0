"""The scale on which a recipe works: money, or its logarithm."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array


@dataclass(frozen=True)
class TargetTransform:
    """`unit` keeps log1p close to a true log when prices are given in thousands or millions."""

    logged: bool = True
    unit: float = 1.0

    @classmethod
    def of(cls, prices: Array, logged: bool = True) -> "TargetTransform":
        positive = prices[prices > 0]
        typical = np.median(positive) if len(positive) else 1.0
        return cls(logged, float(min(1.0, 10 ** np.floor(np.log10(typical) - 3))))

    def log(self, money: Array) -> Array:
        return np.log1p(np.maximum(money, 0, dtype=np.float64) / self.unit)

    def exp(self, logs: Array) -> Array:
        return np.maximum(np.expm1(np.minimum(logs, 60)) * self.unit, 0)

    def forward(self, money: Array) -> Array:
        return self.log(money) if self.logged else money.astype(np.float64)

    def back(self, estimate: Array) -> Array:
        return self.exp(estimate) if self.logged else np.maximum(estimate, 0)

    def slope(self, money: Array) -> Array:
        """How much money one unit of the scale is worth, at this value."""
        return money + self.unit if self.logged else np.ones(len(money))

    def rounded(self, money: Array, cents: bool = True) -> Array:
        """To the cent, or as finely where prices are given in thousands or millions."""
        return np.round(money, 2 * cents - round(np.log10(self.unit)))
