"""Where a property lies beyond what the training rows can vouch for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from parcelworth.features.rows import LOCATION, Array, Rows, sample
from parcelworth.learners.kriging import REACH
from parcelworth.schema import Schema

FEW_COMPARABLES = "few comparables"
OUTSIDE = "outside the training range"
UNSEEN = "unseen category"
MISSING = "key field missing"

KEY = 0.04  # a column that moves log value by this much is a key field
RARE = 0.01  # where blanks were commoner in training, the calibration has allowed for them
USUAL = 0.2  # blanks this common are normal for some kind of property, and are not flagged
MATTERS = 0.004
ROLL_LIMIT = 0.05
FAR = 0.3  # standard deviations past the smallest or largest training figure
FEWEST_IN_PLACE = 3
FARTHEST_FORECAST = 2.0  # years


def _squashed(values: Array) -> Array:
    return np.arcsinh(values.astype(np.float64))


@dataclass(frozen=True)
class Support:
    names: list[str]
    importance: Array  # for each name: the deviation of its effect on log value
    blank_shares: Array
    low: Array  # for numbers, on a squashed scale; NaN for categories
    high: Array
    spread: Array
    unseen: Array  # for categories, the code of a new level; NaN for numbers
    location: float  # its importance
    box: Array | None  # corners of the map
    unmapped: float  # the share of training rows without coordinates
    lonely: float  # a distance to the neighbours that few training sales exceed
    place: str | None  # the finest place that usually has several sales
    place_counts: Array
    period: tuple[float, float] | None

    @classmethod
    def fit(
        cls, rows: Rows, hinted: Rows, importance: dict[str, float], schema: Schema
    ) -> "Support":
        earlier = {name for years in schema.series.values() for name in list(years.values())[:-1]}
        names = [name for name in rows.features if name not in earlier]
        if schema.is_roll:  # growth, not level, is what a roll's model has to stretch
            importance = {source: min(size, ROLL_LIMIT) for source, size in importance.items()}
        features = [rows.features[name] for name in names]
        some = sample(len(rows), 20_000)
        ranges = np.full((len(names), 3), np.nan)
        for limits, feature in zip(ranges, features, strict=True):
            if not feature.levels and (known := ~np.isnan(feature.values[some])).any():
                ends = _squashed(np.array([np.nanmin(feature.values), np.nanmax(feature.values)]))
                limits[:] = *ends, _squashed(feature.values[some][known]).std() + 1e-9
        blank = [f.values == 0 if f.levels else np.isnan(f.values) for f in features]
        place = rows.telling_place
        counts = np.zeros(0, int)
        if place:
            counts = np.bincount(rows.features[place].values, minlength=rows.features[place].levels)
        reach = hinted.features[REACH].values if REACH in hinted.features else np.full(1, np.inf)
        return cls(
            names=names,
            importance=np.array([importance.get(f.sources[0], 0.0) for f in features]),
            blank_shares=np.array([mask.mean() for mask in blank]),
            low=ranges[:, 0],
            high=ranges[:, 1],
            spread=ranges[:, 2],
            unseen=np.array([f.levels - 1 if f.levels else np.nan for f in features]),
            location=importance.get(LOCATION, 0.0),
            box=None
            if rows.xy is None
            else np.array([np.nanmin(rows.xy, 0), np.nanmax(rows.xy, 0)]),
            unmapped=1.0 if rows.xy is None else float(np.isnan(rows.xy[:, 0]).mean()),
            lonely=float(np.nanquantile(reach, 0.99, method="lower")),
            place=place,
            place_counts=counts,
            period=None if rows.time is None else (float(rows.time.min()), float(rows.time.max())),
        )

    def check(
        self, rows: Rows, hinted: Rows, rename: Callable[[str], str]
    ) -> tuple[list[str | None], Array, Array]:
        """Each row's flags, the variance that they add, and whether it has nothing to go on."""
        values = rows.matrix(self.names, np.float64)
        blank = np.isnan(values) | ((values == 0) & (self.unseen > 0))
        located = np.zeros(len(rows), bool) if rows.xy is None else ~np.isnan(rows.xy[:, 0])
        variance, found = np.zeros(len(rows)), dict[int, dict[str, list[str]]]()
        for flag, name, where, added in self._doubts(rows, hinted, values, blank, located):
            variance += np.where(where, added, 0.0)
            for row in np.flatnonzero(where).tolist():
                found.setdefault(row, {}).setdefault(flag, []).extend(
                    [rename(name)] if name else []
                )
        flags: list[str | None] = [None] * len(rows)
        for row, kinds in found.items():
            flags[row] = "; ".join(f"{k}: {', '.join(v)}" if v else k for k, v in kinds.items())
        empty = blank.all(axis=1) & ~located & bool(self.names or self.box is not None)
        if empty.any():  # a roll's earlier years may yet say something
            empty &= np.isnan(rows.matrix(rows.numbers)).all(axis=1)
        return flags, np.minimum(variance, 1.0), empty

    def _doubts(
        self, rows: Rows, hinted: Rows, values: Array, blank: Array, located: Array
    ) -> Iterator[tuple[str, str, Array, Array | float]]:
        if REACH in hinted.features:
            yield FEW_COMPARABLES, "", hinted.features[REACH].values > self.lonely, 0.0
        elif self.place:
            count = self.place_counts[rows.features[self.place].values]
            yield FEW_COMPARABLES, "", count < FEWEST_IN_PLACE, 0.0

        squashed, matters = _squashed(values), self.importance > MATTERS
        excess = np.maximum(squashed - self.high, self.low - squashed) / self.spread
        outside = (excess > FAR) & (matters | (excess > 10 * FAR))
        for j in np.flatnonzero(outside.any(axis=0)):
            added = (excess[:, j] * max(self.importance[j], 0.01)) ** 2
            yield OUTSIDE, self.names[j], outside[:, j], added
        if self.box is not None and rows.xy is not None:
            beyond = np.maximum(rows.xy - self.box[1], self.box[0] - rows.xy).max(axis=1)
            beyond /= np.ptp(self.box, axis=0).max() + 1e-9
            yield OUTSIDE, LOCATION, beyond > 0.05, (self.location + 0.1) ** 2 * 5 * beyond
            yield (
                MISSING,
                "coordinates",
                ~located,
                (self.location / 2) ** 2 * (self.unmapped < RARE),
            )
        if self.period and rows.time is not None:
            early = self.period[0] - rows.time
            odd = (early > 0.25) | (rows.time > self.period[1] + FARTHEST_FORECAST)
            yield OUTSIDE, "date", odd, (0.05 * np.maximum(early, 0)) ** 2

        is_place = np.array([rows.features[name].is_place for name in self.names], bool)
        redundant = is_place & (located[:, None] | (np.array(self.names) != self.place))
        unseen = (values == self.unseen) & matters & ~redundant
        for column, name, counts in zip(unseen.T, self.names, matters, strict=True):
            if counts and (words := rows.features[name].unseen) is not None:
                column[:] = words
        for j in np.flatnonzero(unseen.any(axis=0)):
            yield UNSEEN, self.names[j], unseen[:, j], (self.importance[j] / (1 + is_place[j])) ** 2
        absent = blank & ~unseen & ~redundant & (self.blank_shares < USUAL)
        for j in np.flatnonzero(absent.any(axis=0)):
            added = self.importance[j] ** 2 * (self.blank_shares[j] < RARE)
            if self.importance[j] > KEY:
                yield MISSING, self.names[j], absent[:, j], added
