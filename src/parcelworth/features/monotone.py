"""Monotone constraints: which columns are improvements, and the algebra that estimators share."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array, Dataset
from parcelworth.features.property import Stateless


@dataclass
class Directions(Stateless):
    """Marks the columns that may never lower a value (1), or never raise it (-1)."""

    directions: dict[str, int]

    def transform(self, rows: Dataset) -> Dataset:
        return rows.with_directions(self.directions)


def constrained(coefficients: Array, root: Array, constraints: Array) -> Array:
    """The least-squares solution, under `constraints @ solution >= 0`.

    `coefficients` is the free solution, and `root @ root.T` the inverse of its Gram matrix. The
    dual problem is a non-negative least squares, with one unknown for each constraint.
    """
    from scipy.optimize import nnls

    if (constraints @ coefficients >= 0).all():
        return coefficients
    normals = (constraints @ root).T
    normals /= np.linalg.norm(normals, axis=0) + 1e-300
    pull = nnls(normals, -np.linalg.solve(root, coefficients), maxiter=100 * len(constraints))[0]
    return coefficients + root @ (normals @ pull)


def never_falling(anchors: Array, heights: Array, at: Array, steepest: float) -> Array:
    """Each row's curve through its sorted `anchors`, read `at` one point, level past the ends.

    Where the curve falls faster than `steepest`, it is flattened about the middle of the fall.
    Shapes: `anchors` and `heights` (rows, points); `at` (rows,).
    """
    tilted = heights + steepest * anchors
    above = np.maximum.accumulate(tilted, axis=1)
    below = np.minimum.accumulate(tilted[:, ::-1], axis=1)[:, ::-1]
    heights = (above + below) / 2 - steepest * anchors
    passed = np.clip((at[:, None] - anchors[:, :-1]) / (np.diff(anchors, axis=1) + 1e-9), 0, 1)
    return heights[:, 0] + (passed * np.diff(heights, axis=1)).sum(axis=1)
