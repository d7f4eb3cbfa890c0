"""Stacking: combining the members' out-of-fold estimates into one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array
from parcelworth.dataset.target_transform import TargetTransform

NEGLIGIBLE = 0.03  # a lighter member is not worth its time in every later valuation
SHRINKAGE = 25.0  # the pull toward the usual weights, which fades as rows grow
GROSS = 6.0  # robust deviations
MOST_ROWS = 60_000


@dataclass(frozen=True)
class Blend:
    """A weighted sum, on the recipe's scale."""

    weights: dict[str, float]
    intercept: float = 0.0

    def __call__(self, estimates: Mapping[str, Array]) -> Array:
        parts = (weight * estimates[name] for name, weight in self.weights.items())
        return sum(parts, np.full(1, self.intercept))


@dataclass(frozen=True)
class HeldOut:
    """Members' estimates of rows that they were not fitted on."""

    estimates: dict[str, Array]
    price: Array
    later: Array  # true where the estimate was a forecast from earlier sales

    def take(self, index: Array) -> "HeldOut":
        estimates = {name: values[index] for name, values in self.estimates.items()}
        return HeldOut(estimates, self.price[index], self.later[index])


Blender = Callable[[HeldOut, TargetTransform, str], Blend]


def stack(
    held: HeldOut, scale: TargetTransform, metric: str, prior: Mapping[str, float] | None = None
) -> Blend:
    """Weights that are not negative and sum to one, and a shift, that minimise the metric.

    Few rows cannot settle them, so they are drawn toward `prior`, or else toward even weights.
    """
    usual = {name: prior.get(name, 1e-9) if prior else 1.0 for name in held.estimates}
    blend = _best_blend(held, usual, scale, metric)
    kept = {name: usual[name] for name, weight in blend.weights.items() if weight > NEGLIGIBLE}
    return blend if len(kept) == len(usual) else _best_blend(held, kept, scale, metric)


def robust_stack(
    held: HeldOut, scale: TargetTransform, metric: str, prior: Mapping[str, float] | None = None
) -> Blend:
    """`stack`, without the few sales that no member comes near: they would set the weights."""
    middle = scale.back(np.median(list(held.estimates.values()), axis=0))
    size = np.abs(scale.log(held.price) - scale.log(middle))
    limit = max(GROSS * 1.4826 * np.median(size), np.quantile(size, 0.99))
    return stack(held.take(size <= limit), scale, metric, prior)


def evenly(held: HeldOut, scale: TargetTransform, metric: str) -> Blend:
    return Blend(dict.fromkeys(held.estimates, 1 / len(held.estimates)))


def _best_blend(
    held: HeldOut, usual: dict[str, float], scale: TargetTransform, metric: str
) -> Blend:
    from scipy.optimize import minimize

    names = list(usual)
    members, count = np.column_stack([held.estimates[name] for name in names]), len(names)
    # Later sales have a shift of their own: one surprise in the market says nothing of the next.
    unit = np.abs(members - scale.forward(held.price)[:, None]).mean(axis=0).min() + 1e-12
    inputs = np.column_stack([members, unit * ~held.later, unit * held.later])
    weight = np.where(held.later, 2.0, 1.0)
    weight /= weight.sum()
    loss = _loss(metric, scale, held.price, weight)
    start = np.array([*usual.values(), 0, 0]) / sum(usual.values())
    alone = [loss(member)[0] for member in members.T]
    best = min(alone) + 1e-300

    def objective(point: Array) -> tuple[float, Array]:
        value, slope = loss(inputs @ point)
        pull = SHRINKAGE / len(weight) * (point - start)
        return value / best + pull @ (point - start), slope @ inputs / best + 2 * pull

    on_weights = np.append(np.ones(count), [0, 0])
    point = minimize(
        objective,
        np.eye(count + 2)[np.argmin(alone)],
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * count + [(-1, 1)] * 2,
        constraints={
            "type": "eq",
            "fun": lambda p: p @ on_weights - 1,
            "jac": lambda _: on_weights,
        },
        options={"ftol": 1e-7, "maxiter": 60},
    ).x
    weights = point[:count] / point[:count].sum()
    return Blend(dict(zip(names, weights.tolist(), strict=True)), float(point[count] * unit))


def _loss(
    metric: str, scale: TargetTransform, price: Array, weight: Array
) -> Callable[[Array], tuple[float, Array]]:
    """The metric's square, or for MAE the metric, and its slope in each estimate."""
    log_price, rounding = scale.log(price), 1e-5 * np.median(price) + 1e-9

    def loss(estimate: Array) -> tuple[float, Array]:
        if metric == "rmsle" and scale.logged:
            residual, rise = estimate - log_price, np.ones(1)
        else:
            value = scale.back(estimate)
            residual, rise = value - price, scale.slope(value)
            if metric == "rmsle":
                residual, rise = scale.log(value) - log_price, (value > 0) / (value + scale.unit)
        if metric == "mae":
            size = np.hypot(residual, rounding)
            return float(weight @ size), weight * residual / size * rise
        return float(weight @ residual**2), 2 * weight * residual * rise

    return loss
