"""Properties gathered into the squares of a map."""

from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import Array
from parcelworth.evidence.effects import is_central

FEWEST_IN_SQUARE = 3
FEWEST_SQUARES = 8
MOST_ACROSS = 44


@dataclass(frozen=True)
class Squares:
    """The squares that hold enough properties to speak for."""

    corners: Array  # east and north of each one's lower left corner
    side: float
    members: list[Array]  # the positions of the rows in each

    @classmethod
    def of(cls, xy: Array) -> "Squares | None":
        placed = np.flatnonzero(~np.isnan(xy).any(axis=1))
        if not len(placed):
            return None
        placed = placed[is_central(xy[placed, 0]) & is_central(xy[placed, 1])]
        across = int(np.clip(np.sqrt(len(placed) / 6), 4, MOST_ACROSS))
        origin = xy[placed].min(axis=0)
        side = 1.001 * float(np.ptp(xy[placed], axis=0).max()) / across or 1.0
        square = ((xy[placed] - origin) // side).astype(np.int16) @ np.array([across, 1], np.int16)
        order = np.argsort(square, kind="stable")
        numbers, starts, counts = np.unique(square[order], return_index=True, return_counts=True)
        full = np.flatnonzero(counts >= FEWEST_IN_SQUARE)
        if len(full) < FEWEST_SQUARES:
            return None
        corners = origin + side * np.column_stack(np.divmod(numbers[full], across))
        return cls(corners, side, [placed[order[starts[i] :][: counts[i]]] for i in full])

    def medians(self, numbers: Array) -> Array:
        return np.array([np.median(numbers[rows]) for rows in self.members])

    def examples(self) -> Array:
        """The position of one row from each square."""
        return np.array([rows[len(rows) // 2] for rows in self.members])
