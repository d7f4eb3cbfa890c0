"""Choosing comparable sales, and adjusting their prices to the subject."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from parcelworth.dataset.dataset import LOCATION, MARKET, ORDER, Array, Dataset
from parcelworth.dataset.encoder import reason_of
from parcelworth.evidence.reasons import Attribution
from parcelworth.features.history import PARTS
from parcelworth.schema import Meaning, Schema

COUNT = 6
TRAITS = 10
# Unlikeness is a squared gap in log value. These say what a year, and a neighbourhood's
# breadth, weigh against a difference in the properties themselves.
A_YEAR, A_NEIGHBOURHOOD, NEIGHBOURS = 0.05, 0.07, 30
AFTERWARDS = 0.5  # a sale after the valuation date serves only if there are too few before it
LAST_VALUE = "last value"
_SIZE = "area other_area lot bedrooms bathrooms half_bathrooms rooms floors basement garage porch"
_QUALITY = "quality grade condition year_built year_remodeled"


@dataclass(frozen=True)
class ComparablePool:
    """The sales that may serve as comparables, measured by what matters to value."""

    rows: Dataset
    numbers: list[str]
    stretch: Array  # from a squashed number to its effect on log value
    points: Array
    blank_costs: Array
    codes: dict[str, float]  # the cost of a mismatch in each category or place

    @classmethod
    def of(
        cls, rows: Dataset, names: list[str], importance: Mapping[str, float]
    ) -> "ComparablePool":
        weight = {name: importance.get(rows.features[name].sources[0], 0.0) for name in names}
        traits = [name for name in names if not rows.features[name].is_place]
        traits = sorted(traits, key=lambda name: -weight[name])[:TRAITS]
        numbers = [name for name in traits if name in rows.numbers]
        numbers = [name for name in numbers if not np.isnan(rows.features[name].values).all()]
        squashed = np.arcsinh(rows.matrix(numbers))
        weights = np.array([weight[name] for name in numbers], np.float32)
        stretch = weights / (np.nanstd(squashed, axis=0) + 1e-9)
        codes = {name: 2 * weight[name] ** 2 for name in traits if name in rows.categories}
        by_place = 0.003 if rows.xy is not None else max(importance.get(LOCATION, 0), 0.1) ** 2
        codes |= {name: by_place / len(rows.places) for name in rows.places}
        return cls(rows, numbers, stretch, (squashed * stretch).T, weights**2, codes)

    def most_similar(self, subject: Dataset, parcel: int) -> tuple[Array, Array]:
        """Positions of the comparables, none of them the subject's own sale, and their weights."""
        rows, unlike = self.rows, np.zeros(len(self.rows), np.float32)
        own = np.arcsinh(subject.matrix(self.numbers)[0]) * self.stretch
        for column, figure, cost in zip(self.points, own, self.blank_costs, strict=True):
            if not np.isnan(figure):
                unlike += np.where(np.isnan(column), cost, (column - figure) ** 2)
        for name, cost in self.codes.items():
            unlike += np.float32(cost) * (
                rows.features[name].values != subject.features[name].values
            )
        if rows.time is not None and subject.time is not None:
            unlike += (A_YEAR * (rows.time - min(subject.time[0], rows.time.max()))) ** 2
            unlike += AFTERWARDS * (rows.time > subject.time[0])
        if (distance := self._distances(subject)) is not None:
            distance[np.isnan(distance)] = np.nanmax(distance)
            nth = min(NEIGHBOURS, len(rows) - 1)
            breadth = max(np.partition(distance, nth)[nth], distance.mean() / 100, 1e-9)
            unlike += A_NEIGHBOURHOOD**2 * distance / breadth
        unlike[rows.parcel == parcel] = np.inf

        shortlist = np.argpartition(unlike, min(5 * COUNT, len(rows) - 1))[: 5 * COUNT]
        shortlist = shortlist[np.lexsort((shortlist, unlike[shortlist]))]
        shortlist = shortlist[np.isfinite(unlike[shortlist])]
        chosen = shortlist[np.sort(np.unique(rows.parcel[shortlist], return_index=True)[1])][:COUNT]
        weight = 1 / (unlike[chosen].astype(np.float64) + 0.05**2)
        return chosen, weight / weight.sum()

    def _distances(self, subject: Dataset) -> Array | None:
        if self.rows.xy is not None and subject.xy is not None and not np.isnan(subject.xy).any():
            east, north = (self.rows.xy - subject.xy).T
            return np.sqrt(east * east + north * north)
        if ORDER in subject.features and not np.isnan(own := subject.features[ORDER].values[0]):
            return np.abs(self.rows.features[ORDER].values - own)
        return None


def _lines(schema: Schema) -> dict[str, str]:
    """The line of the grid that each reason belongs to. The rest go to "other"."""
    lines: dict[Meaning | None, str] = dict.fromkeys(map(Meaning, _SIZE.split()), "size")
    lines |= dict.fromkeys(map(Meaning, _QUALITY.split()), "quality")
    found = {MARKET: "time", LOCATION: "location"}
    for column in schema.columns:
        if column.meaning in PARTS:
            found[reason_of(column)] = LAST_VALUE
        elif column.meaning in lines or column.levels:
            found[reason_of(column)] = lines.get(column.meaning, "quality")
    return found


def line_names(first: str) -> tuple[str, ...]:
    return (first, "location", "size", "quality", "other")


def adjust(
    attribution: Attribution,
    subjects: Array,
    sales: Array,
    price: Array,
    schema: Schema,
    names: tuple[str, ...],
) -> Array:
    """For each pair of rows of the breakdown, the sale's adjustment in money on each line.

    The price moves by the ratio of the subject's value to the sale's own out-of-fold value, and
    that move is divided among the lines as the two properties' reasons differ.
    """
    value = attribution.value + 1e-9 * (1 + attribution.value.max())
    lines = _lines(schema)
    belongs = np.array([[lines.get(column) == k for k in names] for column in attribution.columns])
    gaps = (attribution.effects[subjects] - attribution.effects[sales]) @ belongs
    total = np.log(value[subjects] / value[sales])
    gaps[:, -1] = total - gaps.sum(axis=1)
    rate = np.divide(np.expm1(total), total, out=np.ones(len(total)), where=np.abs(total) > 1e-9)
    return gaps * (price * rate)[:, None]
