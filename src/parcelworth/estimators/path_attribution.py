"""Quick reasons from LightGBM's trees: each split is credited with the change that it makes.

This is Saabas's method. It costs little more than a prediction, far less than TreeSHAP.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from parcelworth.dataset.dataset import Array


@dataclass(frozen=True)
class PathAttribution:
    first_leaves: Array  # where each tree's leaves start
    by_leaf: Array  # for every leaf, each feature's credit on the way to it

    @classmethod
    def of(cls, model: str, width: int) -> "PathAttribution":
        trees = [_credits(text, width) for text in model.split("\nTree=")[1:]]
        return cls(np.cumsum([0, *map(len, trees[:-1])]), np.concatenate(trees))

    def credits(self, reached: Any) -> Array:
        """Each row's credits, given the leaf that it reached in each tree."""
        from scipy.sparse import csr_array

        leaves = np.reshape(reached, (-1, len(self.first_leaves))) + self.first_leaves
        starts = np.arange(0, leaves.size + 1, leaves.shape[1])
        ones, shape = np.ones(leaves.size, np.float32), (len(leaves), len(self.by_leaf))
        return csr_array((ones, leaves.ravel(), starts), shape) @ self.by_leaf


def _credits(tree: str, width: int) -> Array:
    fields = dict(line.split("=", 1) for line in tree.split("\n\n")[0].splitlines()[1:])
    left, right, feature, counts = (
        list(map(int, fields[key].split()))
        for key in ("left_child", "right_child", "split_feature", "leaf_count")
    )
    # Splits first, then the leaves backwards, so that LightGBM's negative numbers index them.
    value = [0.0] * len(left) + list(map(float, fields["leaf_value"].split()))[::-1]
    count = [0] * len(left) + counts[::-1]
    for node in reversed(range(len(left))):
        a, b = left[node], right[node]
        count[node] = count[a] + count[b]
        value[node] = (value[a] * count[a] + value[b] * count[b]) / max(count[node], 1)
    credits = np.zeros((len(value), max(width, 1)), np.float32)
    for node in range(len(left)):
        for child in (left[node], right[node]):
            credits[child] = credits[node]
            credits[child, feature[node]] += value[child] - value[node]
    return credits[len(left) :][::-1]
