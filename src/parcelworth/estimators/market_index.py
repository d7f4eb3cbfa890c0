"""The market index: the level of prices over time, with a damped forecast."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array

WEEK = 7 / 365.25
MOST_PERIODS = 120
FORECAST_YEARS = 15
# The index is a sum of these movements. Each has a usual size, in log price a year, which the
# sales overrule where there are enough of them.
WALK, SWING, DRIFT, SEASON, BLIP = 0.015, 0.04, 0.04, 0.01, 0.003
SWING_YEARS, DRIFT_YEARS = 2.0, 8.0


@dataclass(frozen=True)
class MarketIndex:
    """Log price level on a grid of times that runs on past the last sale."""

    times: Array
    levels: Array
    variances: Array  # variance of the change since the last sale; zero up to it
    last_sale: float

    def __call__(self, time: Array) -> Array:
        return np.interp(time, self.times, self.levels)

    def variance(self, time: Array) -> Array:
        return np.interp(time, self.times, self.variances)


def fit_index(time: Array, level: Array, weight: Array) -> MarketIndex:
    """Smooth quality-adjusted log prices by a Gaussian process whose growth rate fades."""
    from scipy.optimize import minimize

    first, last = float(time.min()), float(time.max())
    _, period = np.unique(
        (last - time) // max(WEEK, (last - first) / MOST_PERIODS), return_inverse=True
    )
    mass = np.bincount(period, weight)
    at = np.bincount(period, weight * (time - first)) / mass
    observed = np.bincount(period, weight * level) / mass
    scatter = np.sum((weight * (level - observed[period])) ** 2) + np.var(level)
    noise = np.diag(scatter / max(len(time) - len(at), 1) * np.bincount(period) / mass**2 + 1e-10)
    observed -= np.average(observed, weights=mass)

    shapes = np.array([*_movements(at, at), np.eye(len(at))])
    usual = np.log([WALK, SWING, DRIFT, SEASON, BLIP])

    def covariance(sizes: Array) -> Array:
        return np.tensordot(np.exp(2 * sizes), shapes, 1) + noise + 1.0

    def negative_log_posterior(sizes: Array) -> tuple[float, Array]:
        inverse = np.linalg.inv(covariance(sizes))
        dual = inverse @ observed
        loss = observed @ dual - np.linalg.slogdet(inverse)[1] + ((sizes - usual) ** 2).sum()
        slope = np.tensordot(shapes, inverse - np.outer(dual, dual), 2) * np.exp(2 * sizes)
        return loss / 2, slope + sizes - usual

    sizes = minimize(
        negative_log_posterior, usual, jac=True, method="L-BFGS-B", bounds=[(-9, 1)] * 5
    ).x
    variances, span = np.exp(2 * sizes[:-1]), last - first
    ahead = np.arange(0, FORECAST_YEARS, 1 / 24)
    grid = np.concatenate([np.linspace(0, span, 2 * MOST_PERIODS, endpoint=False), span + ahead])
    cross = np.tensordot(variances, _movements(grid, at), 1) + 1.0
    gain = np.linalg.solve(covariance(sizes), cross.T).T

    future = slice(2 * MOST_PERIODS, None)
    posterior = np.tensordot(variances, _movements(grid[future], grid[future]), 1) + 1.0
    posterior -= gain[future] @ cross[future].T
    variances = np.zeros(len(grid))
    variances[future] = np.maximum.accumulate(
        np.diag(posterior) + posterior[0, 0] - 2 * posterior[0]
    )
    return MarketIndex(grid + first, gain @ observed, variances, last)


def _movements(s: Array, t: Array) -> Array:
    """Covariances of a random walk, two fading growth rates and a yearly season."""
    s = s[:, None]
    earlier, gap = np.minimum(s, t), np.abs(s - t)

    def fading(years: float) -> Array:
        ends = np.exp(-s / years) + np.exp(-t / years) - np.exp(-gap / years) - 1
        return years**2 * (2 * earlier / years + ends)

    season = np.cos(2 * np.pi * gap) + 0.25 * np.cos(4 * np.pi * gap)
    return np.array([earlier, fading(SWING_YEARS), fading(DRIFT_YEARS), season])
