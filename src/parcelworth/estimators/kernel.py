"""The kriging covariance, and its gradient under a leave-one-out Student-t likelihood."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parcelworth.dataset.dataset import Array

FREEDOM = 5.0  # of the Student-t errors
SILENCED = 1e6  # noise, relative to the signal, that gives a neighbour no weight


class Neighbourhood(NamedTuple):
    """For each of several properties: itself at position 0, then its nearest sales.

    Arrays are (properties, 1 + neighbours); `xy` and `traits` have a third axis.
    """

    xy: Array  # relative to the property
    time: Array
    traits: Array
    level: Array  # standardised trend value: cheap and dear homes differ in noise
    residual: Array
    allowed: Array


class Estimate(NamedTuple):
    mean: Array
    variance: Array


@dataclass(frozen=True)
class Kernel:
    """A sum of same-site, short and long ranges, each fading with distance, traits and time.

    Covariance is the sum over ranges of `size × exp(−fades · (distance, unlikeness, years))`.
    All parameters are logs but `noise_slope`, packed in one vector for the optimiser.
    """

    packed: Array

    @classmethod
    def start(cls, reach: float, traits: Array) -> "Kernel":
        sizes = np.log([0.1, 0.35, 0.4])
        fades = np.log([[5 / reach, 0.2, 0.1], [0.5 / reach, 0.3, 0.05], [0.07 / reach, 0.5, 0.05]])
        return cls(np.concatenate([sizes, fades.ravel(), [np.log(0.25), -0.3], np.log(traits)]))

    @property
    def sizes(self) -> Array:
        return np.exp(self.packed[:3]).astype(np.float32)

    @property
    def fades(self) -> Array:
        return np.exp(self.packed[3:12]).reshape(3, 3).astype(np.float32)

    @property
    def trait_scales(self) -> Array:
        return np.exp(self.packed[14:]).astype(np.float32)

    def noise(self, level: Array) -> Array:
        return np.exp(self.packed[12] + self.packed[13] * level) + 1e-3

    def estimate(self, neighbourhood: Neighbourhood) -> Estimate:
        covariance = self._covariance(neighbourhood, self._ranges(self._gaps(neighbourhood)))
        weights = np.linalg.solve(covariance[:, 1:, 1:], covariance[:, 1:, :1])[:, :, 0]
        return _estimate(covariance, weights, neighbourhood)

    def profile(self, neighbourhood: Neighbourhood, anchors: Array) -> Estimate:
        """The estimate if the first trait were each of `anchors`: (properties, anchors)."""
        gaps = self._gaps(neighbourhood)
        covariance = self._covariance(neighbourhood, self._ranges(gaps))
        weights, dual = _solved(covariance, neighbourhood)
        traits = neighbourhood.traits[:, 1:] * self.trait_scales
        along = traits[:, None, :, 0] - anchors[:, :, None] * self.trait_scales[0]
        moved = np.repeat(gaps[:, :, :1, 1:], anchors.shape[1], axis=2)
        moved[1] = np.sqrt(along**2 + (traits[:, None, :, 1:] ** 2).sum(axis=3))
        means = (self._ranges(moved).sum(axis=0) * dual[:, None]).sum(axis=2)
        return Estimate(means, _estimate(covariance, weights, neighbourhood).variance)

    def slope(self, neighbourhood: Neighbourhood) -> Array:
        """Gradient of the mean Student-t loss in predicting each property from its neighbours."""
        gaps = self._gaps(neighbourhood)
        ranges = self._ranges(gaps)
        covariance = self._covariance(neighbourhood, ranges)
        weights, dual = _solved(covariance, neighbourhood)
        mean, variance = _estimate(covariance, weights, neighbourhood)
        error = neighbourhood.residual[:, 0] - mean
        robust_weight = (FREEDOM + 1) / (FREEDOM * variance + error**2)
        by_mean, by_variance = (
            -robust_weight * error,
            (1 - robust_weight * error**2) / (2 * variance),
        )

        # With u = (1, −weights) and a = (0, pull): d mean = u'(dK)a and d variance = u'(dK)u.
        u = np.pad(-weights, ((0, 0), (1, 0)), constant_values=1)
        a = np.pad(dual, ((0, 0), (1, 0)))
        other = (by_mean[:, None] * a + by_variance[:, None] * u).astype(np.float32)
        by_entry = u[:, :, None] * other[:, None, :]
        by_range = (ranges * by_entry).reshape(3, -1)
        by_fade = -(by_range @ gaps.reshape(3, -1).T) * self.fades
        by_noise = u * other * self.noise(neighbourhood.level)

        by_square = -(self.fades[:, 1] @ by_range).reshape(by_entry.shape) / (gaps[1] + 1e-2)
        traits = neighbourhood.traits * self.trait_scales
        ends = by_square.sum(axis=1) + by_square.sum(axis=2)
        by_trait = (traits * (ends[:, :, None] * traits - 2 * by_square @ traits)).sum(axis=(0, 1))
        noise = [by_noise.sum(), (by_noise * neighbourhood.level).sum()]
        return np.concatenate([by_range.sum(axis=1), by_fade.ravel(), noise, by_trait]) / len(error)

    def _gaps(self, neighbourhood: Neighbourhood) -> Array:
        count, size = neighbourhood.time.shape
        gaps = np.empty((3, count, size, size), np.float32)
        _distances(neighbourhood.xy, out=gaps[0])
        _distances(neighbourhood.traits * self.trait_scales, out=gaps[1])
        np.abs(neighbourhood.time[:, :, None] - neighbourhood.time[:, None, :], out=gaps[2])
        return gaps

    def _ranges(self, gaps: Array) -> Array:
        count = gaps.shape[1]
        # One small product for each property, so that its result never depends on the batch.
        ranges = np.empty_like(gaps)
        flat, out = (x.reshape(3, count, -1).transpose(1, 0, 2) for x in (gaps, ranges))
        np.matmul(-self.fades, flat, out=out)
        np.exp(np.maximum(ranges, -30, out=ranges), out=ranges)
        ranges *= self.sizes[:, None, None, None]
        return ranges

    def _covariance(self, neighbourhood: Neighbourhood, ranges: Array) -> Array:
        covariance = ranges.sum(axis=0)
        diagonal = np.arange(covariance.shape[1])
        noise = np.where(neighbourhood.allowed, self.noise(neighbourhood.level), SILENCED)
        covariance[:, diagonal, diagonal] = self.sizes.sum() + noise
        return covariance


def _solved(covariance: Array, neighbourhood: Neighbourhood) -> Array:
    """The neighbours' kriging weights, and their dual coefficients."""
    sides = np.stack([covariance[:, 1:, 0], neighbourhood.residual[:, 1:]], axis=2)
    return np.linalg.solve(covariance[:, 1:, 1:], sides).transpose(2, 0, 1)


def _estimate(covariance: Array, weights: Array, neighbourhood: Neighbourhood) -> Estimate:
    weights *= neighbourhood.allowed[:, 1:]
    variance = covariance[:, 0, 0] - (weights * covariance[:, 0, 1:]).sum(axis=1)
    mean = (weights * neighbourhood.residual[:, 1:]).sum(axis=1)
    return Estimate(mean, np.maximum(variance, 1e-4))


def _distances(points: Array, out: Array) -> None:
    """All distances within each neighbourhood, from one matrix product."""
    squares = np.einsum("ijk,ijk->ij", points, points)[:, :, None]
    ones = np.ones_like(squares)
    left = np.concatenate([-2 * points, squares, ones], axis=2)
    right = np.concatenate([points, ones, squares], axis=2)
    np.matmul(left, right.transpose(0, 2, 1), out=out)
    np.sqrt(np.maximum(out, 0, out=out), out=out)
