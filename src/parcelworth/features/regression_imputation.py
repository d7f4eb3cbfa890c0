"""Regression imputation: each blank's expected score, given the other scores of its row."""

import numpy as np

from parcelworth.dataset.dataset import Array, batches
from parcelworth.features.monotone import constrained

RIDGE = 0.05


def fit_equations(scores: Array, directions: Array) -> Array:
    """Row j is proportional to column j less its regression on the others. Shape (columns,) * 2.

    To keep values monotone, a column without a direction is regressed on its own kind alone, and
    one with a direction never moves against another.
    """
    known, zeroed = (~np.isnan(scores)).astype(float), np.nan_to_num(scores)
    eigenvalues, vectors = np.linalg.eigh(zeroed.T @ zeroed / (known.T @ known + 10))
    covariance = (vectors * (np.maximum(eigenvalues, 0) + RIDGE)) @ vectors.T
    equations, free = np.zeros_like(covariance), np.ix_(directions == 0, directions == 0)
    equations[free] = np.linalg.inv(covariance[free])
    for j in np.flatnonzero(directions):
        others = np.arange(len(directions)) != j
        root = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(others, others)])).T
        signs = directions[others] * directions[j]
        slopes = root @ (root.T @ covariance[j, others])
        equations[j, others] = -constrained(slopes, root, np.diag(signs)[signs != 0])
        equations[j, j] = 1
    return equations


def filled(scores: Array, equations: Array, sweeps: int) -> Array:
    """The scores without blanks, by Gauss-Seidel sweeps."""
    blanks, scores = np.isnan(scores), np.nan_to_num(scores)
    holed = np.flatnonzero(blanks.any(axis=1))
    for part in batches(len(holed), 2048) if len(holed) else []:
        some, blank = scores[holed[part]], blanks[holed[part]]
        for j in np.tile(np.flatnonzero(blank.any(axis=0)), sweeps):
            some[:, j] -= np.where(blank[:, j], some @ equations[j] / equations[j, j], 0.0)
        scores[holed[part]] = some
    return scores
