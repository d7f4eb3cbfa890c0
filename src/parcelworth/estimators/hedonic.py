"""The hedonic model: log price as a sum of splines, levels, a smooth map and a market index.

It comes first, since it finds the smooth structure that trees and neighbours would only blur.
"""

from dataclasses import dataclass, replace

import numpy as np

from parcelworth.dataset.dataset import (
    MARKET,
    TIME,
    Array,
    Dataset,
    Reasons,
    batches,
    learned,
    number,
    sample,
)
from parcelworth.estimators.base import Estimator, outlier_weights
from parcelworth.estimators.hedonic_basis import Basis, Block
from parcelworth.estimators.market_index import MarketIndex, fit_index
from parcelworth.features.monotone import constrained

BATCH = 4096
LEVEL = "(trend value)"


@dataclass
class HedonicModel(Estimator):
    """Ridge regression with an empirical Bayes penalty for each block of columns.

    It also tells later steps what it found: each feature gets a weight, and each category a
    score, which is its effect on value.
    """

    basis_: Basis = learned()
    sources_: list[str] = learned()
    coefficients_: Array = learned()  # (design columns, sources): a source is a feature
    centres_: Array = learned()  # each source's mean effect
    spreads_: Array = learned()
    typical_: float = learned()
    index_: MarketIndex | None = learned()

    def fit_transform(self, rows: Dataset, y: Array) -> Dataset:
        left_out = self.fit(rows, y - rows.estimate(self.on))
        return self._described(rows, self._effects(rows), left_out)

    def transform(self, rows: Dataset) -> Dataset:
        effects = self._effects(rows)
        return self._described(rows, effects, self.typical_ + effects.sum(axis=1))

    def fit(self, rows: Dataset, residual: Array) -> Array:
        self.basis_ = Basis.fit(rows, residual)
        blocks = list(self.basis_.blocks(rows.take(slice(1))))
        block_of = np.repeat(np.arange(len(blocks)), [b.columns.shape[1] for b in blocks])
        kinds = np.array([block.kind for block in blocks], str)
        design = np.empty((len(rows), len(block_of)), np.float32)
        for part in batches(len(rows), BATCH):
            design[part] = self._design(rows.take(part))
        means = design.mean(axis=0, dtype=np.float64)
        design -= means.astype(np.float32)
        self.typical_ = float(residual.mean())
        target = residual - self.typical_

        # A first fit on a sample finds the outliers, which then count for less.
        some = sample(len(rows), 20_000)
        first_fit = _fit_ridge(design[some], target[some], np.ones(len(some)), block_of, kinds)[0]
        weight = np.minimum(outlier_weights(target - design @ first_fit.astype(np.float32), 8), 1)
        shift = np.average(target - design @ first_fit.astype(np.float32), weights=weight)
        self.typical_ += float(shift)
        target -= shift
        beta, root = _fit_ridge(design, target, weight, block_of, kinds)
        beta = constrained(beta, root.astype(np.float64), self._constraints(rows, blocks, block_of))
        error = target - design @ beta.astype(np.float32)
        leverage = weight * np.concatenate(
            [((design[part] @ root) ** 2).sum(axis=1) for part in batches(len(rows), BATCH)]
        )
        left_out = residual - error / (1 - np.minimum(leverage, 0.9))

        self.index_ = None
        if rows.time is not None and (timed := kinds[block_of] == "index").any():
            stepped_index = design[:, timed] @ beta[timed]
            index = fit_index(rows.time, error + stepped_index, weight)
            self.index_ = replace(index, levels=index.levels - index(rows.time).mean())
            left_out += self.index_(rows.time) - stepped_index
            beta[timed] = 0

        self.sources_ = list(dict.fromkeys(block.source for block in blocks))
        source_of = np.array([self.sources_.index(block.source) for block in blocks], int)[block_of]
        self.coefficients_ = beta[:, None] * (source_of[:, None] == np.arange(len(self.sources_)))
        self.centres_ = means @ self.coefficients_
        self.spreads_ = (design[some] @ self.coefficients_).std(axis=0)
        return left_out

    def predict(self, rows: Dataset) -> Array:
        return self.typical_ + self._effects(rows).sum(axis=1)

    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        return rows.credit(self.sources_, self._effects(rows))

    def _constraints(self, rows: Dataset, blocks: list[Block], block_of: Array) -> Array:
        """A row for each slope that must follow its feature's direction."""
        constraints = [np.empty((0, len(block_of)))]
        for name in self.basis_.knots:
            if direction := rows.features[name].direction:
                own = np.array([b.source == name and b.kind != "level" for b in blocks])[block_of]
                constraints.append(direction * self.basis_.slopes(name) @ np.eye(len(own))[own])
        return np.vstack(constraints)

    def _design(self, rows: Dataset) -> Array:
        blocks = (block.columns for block in self.basis_.blocks(rows))
        return np.concatenate([np.empty((len(rows), 0)), *blocks], axis=1, dtype=np.float32)

    def _effects(self, rows: Dataset) -> Array:
        parts = [rows] if len(rows) <= BATCH else map(rows.take, batches(len(rows), BATCH))
        effects = np.concatenate([self._design(part) @ self.coefficients_ for part in parts])
        if self.index_ and rows.time is not None:
            effects[:, self.sources_.index(TIME)] += self.index_(rows.time)
        return effects - self.centres_

    def _described(self, rows: Dataset, effects: Array, correction: Array) -> Dataset:
        features = {}
        for name, effect, spread in zip(self.sources_, effects.T, self.spreads_, strict=True):
            if feature := rows.features.get(name):
                own = (effect / (spread + 1e-9)).astype(np.float32)
                score = own if feature.levels else feature.score
                features[name] = replace(
                    feature,
                    score=score,
                    weight=float(spread),
                    effect=effect if feature.direction else None,
                )
        market = self.index_(rows.time) if self.index_ and rows.time is not None else np.zeros(1)
        rises = int(any(feature.direction for feature in features.values()))
        # Not the leave-one-out level: set against a row's columns, that gives away its price.
        level = effects.sum(axis=1) - market
        features[LEVEL] = number(level, direction=rises)
        if rises:  # apart, since only the first of these must raise an estimate
            worth = improved(rows.with_features(features))
            features["(improvements)"] = number(worth, direction=1)
            features["(all but improvements)"] = number(level - worth)
        rows = self.corrected(rows, correction).with_features(features)
        return rows.with_estimate(MARKET, market + np.zeros(len(rows)))


def _fit_ridge(
    design: Array, target: Array, weight: Array, block_of: Array, kinds: Array
) -> tuple[Array, Array]:
    """Coefficients, and a square root of the inverse of the penalised Gram matrix.

    Each block's prior variance follows MacKay's evidence updates. Blocks of one kind lend each
    other a little strength, so that few sales still give steady penalties.
    """
    size = len(block_of)
    gram, moment = np.zeros((size, size)), np.zeros(size)
    for part in batches(len(target), BATCH):
        root = np.sqrt(weight[part])
        scaled = design[part] * root[:, None].astype(np.float32)
        gram += scaled.T @ scaled
        moment += (target[part] * root) @ scaled
    total = weight @ target**2 + 1e-12
    kind_of = np.unique(kinds, return_inverse=True)[1]
    penalty, lent = np.full(len(kinds), 10.0), 0.3 + 400 / len(target)
    for _ in range(8):
        inverse = np.linalg.inv(gram + np.diag(penalty[block_of]))
        beta = inverse @ moment
        freedom = np.bincount(block_of, 1 - penalty[block_of] * np.diag(inverse), len(kinds))
        energy = np.bincount(block_of, beta**2, len(kinds))
        unexplained = max(total - 2 * beta @ moment + beta @ gram @ beta, total * 1e-6)
        noise = unexplained / max(weight.sum() - freedom.sum(), 1)
        pooled = np.bincount(kind_of, energy) / (np.bincount(kind_of, freedom) + 1e-9)
        variance = (energy + lent * pooled[kind_of]) / (freedom + lent)
        penalty = np.clip(noise / (variance + 1e-15), 0.01 + len(target) * 1e-6, 1e7)
    root = np.linalg.inv(np.linalg.cholesky(gram + np.diag(penalty[block_of]))).T
    return root @ (root.T @ moment), root.astype(np.float32)


def improved(rows: Dataset) -> Array:
    """What the trend gives for all the improvements together."""
    return sum(rows.effects.values(), np.zeros(len(rows)))


@dataclass
class Slack(Estimator):
    """Takes back a share of what the trend gave for improvements.

    A monotone estimator can only add to a slope. On top of this one it can also lessen it.
    """

    share: float = 0.2

    def fit(self, rows: Dataset, residual: Array) -> Array:
        return self.predict(rows)

    def predict(self, rows: Dataset) -> Array:
        return -self.share * improved(rows)

    def reasons(self, rows: Dataset, exact: bool) -> Reasons:
        effects = rows.effects
        return rows.credit(list(effects), -self.share * np.array(list(effects.values())).T)
